"""Replies that commands of several groups give."""

from loopx.cli.framework import output
from loopx.cli.framework.calls import Call, Reply
from loopx.kernel.model.records import Run, Todo
from loopx.kernel.model.times import format_duration
from loopx.kernel.todos import readiness
from loopx.views import serializers


def headline(verb: str, todo: Todo) -> str:
    return f"{verb} {todo.todo_id}: {todo.title}"


def todo_reply(call: Call, todo: Todo, verb: str, otherwise: str = "No change to") -> Reply:
    """What happened to a todo, and what it now waits for."""
    lines = [headline(output.outcome(call, verb, otherwise), todo)]
    if todo.is_open and todo.is_work and not call.as_json:
        with call.read() as state:
            waits = readiness.obstacles(state, todo, None)
            lines += [f"  {reason.detail}" for reason in waits if reason.code != "owned"]
    return Reply({"todo": serializers.todo(todo)}, lines)


def deadline(run: Run) -> str:
    alive = f", or while process {run.process.pid} lives" if run.process else ""
    until = f"{output.local(run.expires_at)} ({format_duration(run.ttl)})"
    return f"Run {run.run_id} lasts until {until}{alive}"
