"""Commands about monitors."""

from enum import StrEnum, auto
from typing import Annotated

from typer import Argument, Option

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

commands = Commands(
    {"monitor": "Have an agent look at something from time to time, such as a deploy."}
)


class Result(StrEnum):
    CHANGED = auto()
    UNCHANGED = auto()


@commands.add("monitor add")
def add(
    call: Call,
    title: Annotated[str, Argument(help="What to look at.")],
    goal: options.HomeGoal = None,
    cadence: Annotated[
        str | None,
        Option(
            metavar="DURATION",
            help="The time between looks, and before the first. By default, 30m.",
        ),
    ] = None,
    needs: options.Needs = None,
) -> Reply:
    """Add a monitor: something that --agent looks at again and again.

    Example:
      loopx monitor add 'Is the nightly build green?' --cadence 6h --agent ada
    """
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
        int | None, Option(metavar="N", help="How many times to look at most.")
    ] = None,
    timeout: Annotated[
        str | None, Option(metavar="DURATION", help="How long to keep looking, in all.")
    ] = None,
    on_exhausted: Annotated[
        Policy | None,
        Option(
            help="What happens at that limit: tell its agent, add a todo to look into it, or "
            "alert a person (escalate_to_board, the default)."
        ),
    ] = None,
) -> Reply:
    """Stop work on a todo, and come back to it after a while.

    Use it to wait for something outside loopx, at no cost. It exits 4 once --max-attempts or
    --timeout is reached.

    Example:
      loopx monitor arm deploy --run r-1a2b3c --in 20m --timeout 3h
    """
    bounds = polling.Bounds(max_attempts, options.duration(timeout), on_exhausted)
    todo = waiting.arm(call, todo_id, parse_duration(wait), bounds)
    with call.read() as state:
        return _reply(state, todo)


@commands.add("monitor poll")
def poll(
    call: Call,
    todo_id: TodoId,
    result: Annotated[Result, Option(help="Whether anything has changed since the last look.")],
) -> Reply:
    """Report what a look found, and schedule the next. While nothing changes, looks get rarer."""
    with call.transaction() as tx:
        polling.poll(tx, todo_id, result is Result.CHANGED)
        return _reply(tx, tx.require(Todo, todo_id))


@commands.add("monitor list")
def list_(
    call: Call,
    goal: options.OnlyGoal = None,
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
    call: Call,
    todo_id: TodoId,
    reason: Annotated[str, Option(metavar="TEXT", help="Why it is no longer needed.")] = "",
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
