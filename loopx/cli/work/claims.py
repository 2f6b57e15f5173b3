"""Commands that take a todo, keep it and give it back."""

from pathlib import Path
from shlex import quote
from typing import Annotated

from typer import Argument, Option

from loopx.cli.framework import options, output
from loopx.cli.framework.calls import Call, Commands, Reply
from loopx.cli.framework.replies import deadline, headline
from loopx.kernel.model.errors import BadInput
from loopx.kernel.model.records import Run, Todo
from loopx.kernel.runs import runs
from loopx.kernel.work import claims
from loopx.operations import claiming
from loopx.views import serializers
from loopx.views.text import encodable

commands = Commands()


@commands.add("claim")
def claim(
    call: Call,
    todo_id: Annotated[
        str | None,
        Argument(metavar="[TODO]", help="The todo's id. By default, the best ready one."),
    ] = None,
    goal: options.OnlyGoal = None,
    ttl: options.Ttl = None,
    pid: options.Pid = None,
    directory: options.Directory = ".",
) -> Reply:
    """Take a todo, so that nobody else works on it. Exit 1 if none is ready.

    In a registered repository it gets a checkout of its own, and the answer says where. With --run,
    that run is created if it is new, so a call whose answer was lost can be repeated. With --user,
    the todo becomes that person's, and no agent is given it.

    Example:
      loopx claim --agent ada
    """
    if call.actor.is_person:
        return _claim_as_person(call, todo_id, goal)
    claimed = claiming.claim(call, Path(directory), todo_id, goal, options.duration(ttl), pid)
    if claimed is None:
        with call.read() as state:
            return _nothing(f"loopx quota should-run --agent {state.actor.agent}")
    todo, run, place, behind = claimed
    lines = [
        deadline(run),
        *(behind.in_words() if behind else ()),
        *([f"  work in:    {encodable(str(place))}"] if place else ()),
        f"  read it:    loopx context {todo.todo_id}",
        f"  keep it:    loopx renew --run {run.run_id}",
        f"  finish it:  loopx done {todo.todo_id} --run {run.run_id} --evidence TEXT",
    ]
    fields = _run_fields(run)
    if behind and behind.is_merging:
        fields["conflicts"] = [encodable(path) for path in behind.conflicts]
    return _claimed(call, todo, place, fields, lines)


def _claim_as_person(call: Call, todo_id: str | None, goal: str | None) -> Reply:
    todo, place = claiming.claim_as_person(call, todo_id, goal)
    if todo is None:
        return _nothing("loopx status")
    as_them = f"{todo.todo_id} --user {quote(call.actor.user or '')}"
    lines = [
        *([f"  work in:       {encodable(str(place))}"] if place else ()),
        f"  finish it:     loopx done {as_them}",
        f"  give it back:  loopx release {as_them}",
    ]
    return _claimed(call, todo, place, _run_fields(None), lines)


def _nothing(why: str) -> Reply:
    return Reply({"todo": None, **_run_fields(None)}, ["Nothing is ready", f"Why: {why}"], 1)


def _claimed(
    call: Call, todo: Todo, place: Path | None, fields: dict[str, object], lines: list[str]
) -> Reply:
    checkout = {"directory": encodable(str(place)), "branch": todo.branch} if place else {}
    heading = headline(output.outcome(call, "Claimed", "Already holding"), todo)
    return Reply({"todo": serializers.todo(todo), **fields, **checkout}, [heading, *lines])


@commands.add("renew")
def renew(call: Call, ttl: options.Ttl = None) -> Reply:
    """Keep a run's claim from expiring. Any other change that the run makes does too."""
    lasting = options.duration(ttl)
    with call.transaction() as tx:
        run = runs.renew(tx, runs.current(tx), lasting)
    return Reply(_run_fields(run), [deadline(run)])


@commands.add("release")
def release(
    call: Call,
    todo_id: options.HeldTodoId = None,
    force: Annotated[
        bool, Option("--force", help="Take it away from the run that holds it. For people only.")
    ] = False,
    keep_owner: Annotated[bool, Option("--keep-owner", help="Keep it for the same agent.")] = False,
    directory: options.Directory = ".",
) -> Reply:
    """Give a todo back unfinished, for any agent to take."""
    if not force:
        todo = claiming.release(call, Path(directory), todo_id, keep_owner)
    elif todo_id is None:
        raise BadInput("name the todo to release")
    else:
        with call.transaction() as tx:
            todo = claims.force_release(tx, todo_id, keep_owner)
    where = f"stays with {todo.owner}" if todo.owner else "any agent can take it"
    where = f"is blocked: {todo.route.action}" if todo.route else where
    return Reply({"todo": serializers.todo(todo)}, [f"{todo.todo_id} is released, and {where}"])


def _run_fields(run: Run | None) -> dict[str, object]:
    return {"run_id": run and run.run_id, "expires_at": run and run.expires_at}
