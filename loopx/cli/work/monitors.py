"""Commands about monitors."""

from enum import StrEnum, auto
from typing import Annotated

from typer import Option

from loopx.cli.framework import options, output
from loopx.cli.framework.calls import Call, Commands, Reply
from loopx.cli.framework.options import TodoId
from loopx.kernel.liveness import monitors, polling
from loopx.kernel.model.reasons import format_list
from loopx.kernel.model.records import Monitor, Policy, Todo
from loopx.kernel.model.state import State
from loopx.kernel.model.times import parse_duration, relative
from loopx.kernel.team import agents
from loopx.kernel.todos import creation
from loopx.operations import waiting
from loopx.views import listings, serializers

commands = Commands({"monitor": "Things that an agent checks from time to time."})


class Result(StrEnum):
    CHANGED = auto()
    UNCHANGED = auto()


@commands.add("monitor add")
def add(
    call: Call,
    title: str,
    goal: options.HomeGoal = None,
    cadence: Annotated[str | None, Option(metavar="DURATION", help="By default 30m.")] = None,
    needs: options.Needs = None,
) -> Reply:
    """Add a monitor for --agent. It is first due after one cadence."""
    with call.transaction() as tx:
        new = creation.NewTodo(
            title, goal_id=goal, capabilities=needs or (), agent=agents.current(tx).name
        )
        return _reply(tx, monitors.ensure(tx, new, f"monitor:{title}", options.duration(cadence)))


@commands.add("monitor arm")
def arm(
    call: Call,
    todo_id: TodoId,
    wait: Annotated[str, Option("--in", metavar="DURATION", help="When to look again.")],
    max_attempts: Annotated[
        int | None, Option(metavar="N", help="How often it may be armed.")
    ] = None,
    timeout: Annotated[str | None, Option(metavar="DURATION", help="For how long, in all.")] = None,
    on_exhausted: Annotated[Policy | None, Option(help="By default, escalate_to_board.")] = None,
) -> Reply:
    """Let a todo go until one check is due. Exit 4 once its bounds have run out."""
    bounds = polling.Bounds(max_attempts, options.duration(timeout), on_exhausted)
    todo = waiting.arm(call, todo_id, parse_duration(wait), bounds)
    with call.read() as state:
        return _reply(state, todo)


@commands.add("monitor poll")
def poll(
    call: Call, todo_id: TodoId, result: Annotated[Result, Option(help="What the check found.")]
) -> Reply:
    """Report a check, which arms the monitor again. Quiet monitors slow down."""
    with call.transaction() as tx:
        polling.poll(tx, todo_id, result is Result.CHANGED)
        return _reply(tx, tx.require(Todo, todo_id))


@commands.add("monitor list")
def list_(
    call: Call,
    goal: options.Goal = None,
    status: options.Statuses = None,
    limit: options.Limit = options.LIMIT,
) -> Reply:
    """List monitors and the work that waits for one, the soonest due first."""
    with call.read() as state:
        found, total = listings.monitored(state, goal, status or (), limit)
        clocks = [state.require(Monitor, todo.todo_id) for todo in found]
    pairs = list(zip(found, clocks, strict=True))
    rows = [
        (
            t.todo_id,
            t.status,
            t.claimed_by,
            m.due_at and relative(m.due_at, state.now),
            _watching(t),
        )
        for t, m in pairs
    ]
    lines = output.table(("ID", "STATUS", "OWNER", "DUE", "TITLE"), rows, total, "No monitors")
    return Reply({"todos": [serializers.monitor(*pair) for pair in pairs], "total": total}, lines)


@commands.add("monitor retire")
def retire(
    call: Call, todo_id: TodoId, reason: Annotated[str, Option(metavar="TEXT", help="Why.")] = ""
) -> Reply:
    """Stop a monitor for good."""
    with call.transaction() as tx:
        return _reply(tx, monitors.retire(tx, todo_id, reason))


def _watching(todo: Todo) -> str:
    return f"{todo.title} ({format_list(todo.subjects)})" if todo.subjects else todo.title


def _reply(state: State, todo: Todo) -> Reply:
    monitor = state.require(Monitor, todo.todo_id)
    idle = "retired" if not todo.is_open else "exhausted" if monitor.exhausted else "free to go on"
    when = f"due {relative(monitor.due_at, state.now)}" if monitor.due_at else idle
    return Reply(
        {"todo": serializers.monitor(todo, monitor)},
        [f"{todo.todo_id} is {when}: {_watching(todo)}"],
    )
