"""The backlog: parking a todo, deferring it until something happens, and bringing it back."""

from loopx.kernel.model import limits
from loopx.kernel.model.errors import BadInput
from loopx.kernel.model.records import Doubt, Event, Status, Todo, WakeReason, replace
from loopx.kernel.model.schema import AFTER_TODO, AT_TIME, condition_key
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.todos import blocking, conditions, dependencies, gates, statuses


def park(tx: Transaction, todo_id: str, resume_when: str | None = None) -> Todo:
    todo = dependencies.require_changeable(tx, todo_id)
    condition = None if resume_when is None else conditions.parse(tx, resume_when)
    if condition and conditions.is_met(tx, condition) and todo.status is Status.TODO:
        return todo
    if condition != todo.resume_when:
        _require_may_end_wait(tx, todo)
        todo = _leave_waivers(tx, todo)
        todo = dependencies.with_setter(tx, todo, [condition] if condition else [])
    todo = statuses.move(tx, replace(todo, resume_when=condition), Status.BACKLOG)
    if condition and conditions.is_met(tx, condition):
        return resume(tx, todo)
    return ask_if_doubted(tx, dependencies.put_acyclic(tx, todo))


def unpark(tx: Transaction, todo_id: str) -> Todo:
    todo = dependencies.require_changeable(tx, todo_id)
    if todo.status is not Status.BACKLOG:
        return todo
    _require_may_end_wait(tx, todo)
    return resume(tx, todo)


def _require_may_end_wait(state: State, todo: Todo) -> None:
    if todo.resume_when and not dependencies.was_set_by_caller(state, todo, todo.resume_when):
        state.actor.require_person("end a wait that someone else set")
    if any(gate.is_open and gate.waives for gate in state.todos(todo.gates)):
        state.actor.require_person("end a wait that a gate asks about")


def resume(tx: Transaction, todo: Todo) -> Todo:
    """The todo no longer waits for its condition."""
    todo = replace(_leave_waivers(tx, todo), resume_when=None)
    todo = statuses.move(tx, todo, Status.TODO if todo.status is Status.BACKLOG else todo.status)
    return blocking.resume_if_clear(tx, todo, WakeReason.RESUMED)


def _leave_waivers(tx: Transaction, todo: Todo) -> Todo:
    for gate in tx.todos(todo.gates):
        if gate.waives and gate.is_open:
            todo = gates.detach(tx, todo, gate)
        elif gate.waives and todo.route and todo.route.gate_id == gate.todo_id:
            todo = replace(todo, route=None)  # the event came after all
    return todo


def waiting_for(state: State, condition: str) -> list[Todo]:
    return state.find(Todo, "resume_when = ?", condition_key(condition))


def meet(tx: Transaction, condition: str) -> list[Todo]:
    return [resume(tx, todo) for todo in waiting_for(tx, condition)]


def emit(tx: Transaction, key: str) -> list[Todo]:
    """Record an event, once, and return the todos that it resumed."""
    key = condition_key(limits.token(key, "the event's key"))
    if key.startswith((AFTER_TODO, AT_TIME)):
        raise BadInput(f"{key!r} is not an event: loopx itself knows when it is met")
    if not tx.get(Event, key):
        tx.put(Event(key, tx.now))
    return meet(tx, key)


def announce(tx: Transaction, key: str) -> list[Todo]:
    """Emit an event on the caller's word alone, as no capability has observed it."""
    tx.actor.require_person("emit an event")
    return emit(tx, key)


def doubt(tx: Transaction, event: str, question: str | None) -> None:
    key = condition_key(limits.token(event, "the event's key"))
    if question is not None:
        tx.put(Doubt(key, limits.title(question, "the question")))
    elif known := tx.get(Doubt, key):
        tx.remove(known)
        gate = open_waiver(tx, key)
        if gate and (not gate.proposal_key or gate.title == known.question):
            for todo in gates.waiting(tx, gate):
                gates.detach(tx, todo, gate)


def ask_if_doubted(tx: Transaction, todo: Todo) -> Todo:
    """A wait for what may never come goes before a person, or it would be forgotten."""
    doubted = tx.get(Doubt, todo.resume_when and condition_key(todo.resume_when))
    if doubted is None:
        return todo
    gate = open_waiver(tx, doubted.event) or tx.put(
        replace(
            gates.create(tx, doubted.question, todo.goal_id, todo.priority), waives=doubted.event
        )
    )
    return gates.attach(tx, todo, gate)


def open_waiver(state: State, event: str) -> Todo | None:
    return state.first(Todo, "open_waiver = ?", condition_key(event))


def due(state: State) -> list[Todo]:
    return state.find(Todo, *conditions.due_sql(state))
