"""Routines: one todo for each due time of a cron expression, and none while the last is open."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import takewhile

from loopx.kernel.model import limits
from loopx.kernel.model.errors import BadInput, Conflict
from loopx.kernel.model.records import Goal, Routine, Todo, replace
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.team import agents
from loopx.kernel.todos import creation

EVERY_GOAL = "*"
"""In the template of a routine that sends the whole workspace's digest."""
_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@annually": "0 0 1 1 *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}
_LOOK_BACK = (timedelta(hours=1), timedelta(days=1), timedelta(days=32), timedelta(days=36500))
"""Tried in turn, so that finding the latest due time doesn't walk through every one."""


def add(
    tx: Transaction,
    new: creation.NewTodo,
    cron: str,
    zone: str,
    catch_up: bool = False,
    sends_digest: bool = False,
) -> Routine:
    tx.actor.require_person("add a routine")
    cron = " ".join(limits.token(cron, "the cron expression").split())
    key = (
        limits.identifier(new.todo_id, "the routine's id")
        if new.todo_id
        else tx.new_id(Routine, "routine")
    )
    if sends_digest and not new.goal_id:
        template = Todo(key, limits.title(new.title), EVERY_GOAL, tx.now)
    else:
        template = replace(creation.build(tx, new), todo_id=key)
    routine = Routine(
        key,
        template,
        _NICKNAMES.get(cron.lower(), cron),
        zone,
        tx.now,
        None,
        catch_up,
        sends_digest,
    )
    if len(routine.cron.split()) != 5:
        raise BadInput(f"{cron!r} is not minute, hour, day, month and weekday, as in '0 9 * * 1-5'")
    if next_due(tx, routine) is None:
        raise BadInput(f"the cron expression {cron!r} is never due")
    for other in tx.find(Routine):
        if _asked(other) == _asked(routine) and new.todo_id in (None, other.key):
            return other
    if tx.get(Routine, key):
        raise Conflict(f"routine {key} exists with other content", "loopx routine list", "id_taken")
    return tx.put(routine)


def _asked(routine: Routine) -> tuple[object, ...]:
    template = replace(routine.template, todo_id="", created_at=datetime.min, created_by="")  # noqa: DTZ901
    return template, routine.cron, routine.zone, routine.catch_up, routine.sends_digest


def remove(tx: Transaction, routine_id: str) -> Routine:
    tx.actor.require_person("remove a routine")
    routine = tx.require(Routine, routine_id)
    tx.remove(routine)
    return routine


def next_due(state: State, routine: Routine) -> datetime | None:
    """The time that the next todo is for. None while the last is open, or its goal isn't."""
    last, goal = state.get(Todo, routine.last_todo_id), state.get(Goal, routine.template.goal_id)
    is_closed = routine.template.goal_id != EVERY_GOAL and (not goal or goal.closed_at)
    if (last and last.is_open) or is_closed:
        return None
    if routine.catch_up:
        return next(_times(routine, routine.after), None)
    after = max(routine.after, last.moved_at) if last and last.moved_at else routine.after
    for span in _LOOK_BACK:
        start = max(after, state.now - span)
        if passed := list(takewhile(lambda time: time <= state.now, _times(routine, start))):
            return passed[-1]
    return next(_times(routine, max(after, state.now)), None)


def _times(routine: Routine, after: datetime) -> Iterator[datetime]:
    """As Debian's cron has it: a time that a clock change skips comes at once, and none twice."""
    from zoneinfo import ZoneInfo

    from cronsim import CronSim, CronSimError

    try:
        times = CronSim(routine.cron, after.astimezone(ZoneInfo(routine.zone)))
    except CronSimError as error:
        raise BadInput(f"{routine.cron!r} is no cron expression: {error}") from None
    except (KeyError, ValueError, OSError):
        raise BadInput(f"{routine.zone[:80]!r} is not a time zone such as Europe/Berlin") from None
    return (time for local in times if (time := local.astimezone(UTC)) > after)


def fire(tx: Transaction) -> list[Todo]:
    made = []
    for routine in tx.find(Routine):
        if not routine.sends_digest and (due := next_due(tx, routine)) and due <= tx.now:
            todo = replace(
                routine.template,
                todo_id=tx.new_id(Todo, "t"),
                created_at=due,
                moved_at=tx.now,
                claimed_by=agents.if_active(tx, routine.template.claimed_by),
            )
            made.append(creation.insert(tx, todo))
            tx.put(replace(routine, after=due, last_todo_id=todo.todo_id))
    return made


def take_due_digests(tx: Transaction) -> list[Routine]:
    """As they were, so that `after` says where each digest begins. Queue them in this commit."""
    found = []
    for routine in tx.find(Routine):
        if routine.sends_digest and (due := next_due(tx, routine)) and due <= tx.now:
            tx.put(replace(routine, after=due))
            found.append(routine)
    return found
