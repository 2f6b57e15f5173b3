"""Plans: revisions of the document `plan`, of which a person accepts one."""

from loopx.kernel.model import limits
from loopx.kernel.model.errors import Conflict
from loopx.kernel.model.records import (
    Decomposition,
    Note,
    NoteKind,
    Plan,
    Todo,
    WakeReason,
    replace,
)
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.notices import wakes
from loopx.kernel.todos import blocking, dependencies, documents, thread

DOCUMENT = "plan"


def propose(tx: Transaction, todo_id: str, text: str) -> Plan:
    dependencies.require_changeable(tx, todo_id)
    revision = documents.put(tx, todo_id, DOCUMENT, text).revision or 1
    plan = tx.get(Plan, todo_id) or Plan(todo_id, 0)
    if revision == plan.revision:
        return plan
    wakes.retract(tx, tx.actor.agent, todo_id, [WakeReason.PLAN_REJECTED])
    return tx.put(replace(plan, revision=revision, pending=True))


def put_document(tx: Transaction, todo_id: str, name: str, text: str) -> Note:
    """Store any document. One named `plan` is thereby proposed."""
    if name == DOCUMENT:
        propose(tx, todo_id, text)
    return documents.put(tx, todo_id, name, text)


def accept(tx: Transaction, todo_id: str, revision: int | None = None) -> Plan:
    """Accept one revision, by default the newest. Each permits one decomposition."""
    tx.actor.require_person("accept a plan")
    revision = documents.get(tx, todo_id, NoteKind.DOCUMENT, DOCUMENT, revision).revision or 1
    plan = tx.require(Plan, todo_id)
    if revision == plan.accepted:
        return plan
    if revision < (plan.accepted or 0):
        raise Conflict(f"the later revision {plan.accepted} is accepted already", code="superseded")
    return _decide(tx, replace(plan, accepted=revision), revision, WakeReason.PLAN_ACCEPTED, "")


def reject(tx: Transaction, todo_id: str, reason: str) -> Plan:
    tx.actor.require_person("reject a plan")
    limits.statement(reason, "the reason")
    documents.get(tx, todo_id, NoteKind.DOCUMENT, DOCUMENT)
    plan = tx.require(Plan, todo_id)
    if plan.accepted == plan.revision:
        raise Conflict(f"revision {plan.revision} is accepted already", code="superseded")
    return (
        _decide(tx, plan, plan.revision, WakeReason.PLAN_REJECTED, reason) if plan.pending else plan
    )


def _decide(tx: Transaction, plan: Plan, revision: int, verdict: WakeReason, reason: str) -> Plan:
    todo = dependencies.require_changeable(tx, plan.todo_id)
    note = thread.draft(tx, todo, NoteKind.DECISION, reason)
    thread.post(tx, replace(note, name=verdict, revision=revision))
    if is_awaited_by(todo):
        todo = blocking.resume_if_clear(tx, tx.put(replace(todo, route=None)), verdict)
    wakes.wake_owner(tx, todo, verdict, reason or f"revision {revision}")
    return tx.put(replace(plan, pending=plan.pending and revision < plan.revision))


def decomposition(state: State, todo_id: str, revision: int) -> Decomposition | None:
    return state.first(Decomposition, "todo_id = ? AND revision = ?", todo_id, revision)


def is_awaited_by(todo: Todo) -> bool:
    return todo.route is not None and todo.route.for_plan


def pending(state: State) -> list[Plan]:
    """The plans of open todos that wait for a person."""
    return [
        plan for plan in state.find(Plan, "pending = 1") if state.require(Todo, plan.key).is_open
    ]
