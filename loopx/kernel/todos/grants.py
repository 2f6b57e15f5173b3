"""What a person decides: granting and revoking authority, and answering gates."""

from collections.abc import Iterator
from datetime import timedelta

from loopx.kernel.model import limits
from loopx.kernel.model.errors import BadInput, Conflict
from loopx.kernel.model.lists import distinct
from loopx.kernel.model.records import Decision, Goal, Grant, Status, Todo, WakeReason, replace
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.notices import wakes
from loopx.kernel.team import goals
from loopx.kernel.todos import authority, blocking, deferrals, gates, statuses


def grant(
    tx: Transaction, scope: str, goal_id: str, lasting: timedelta | None = None, comment: str = ""
) -> Grant:
    """Grant a scope to a goal and its sub-goals. It answers the open gates that it covers."""
    tx.actor.require_person("grant authority")
    scope = authority.parse_scope(scope)
    expires_at = tx.now + lasting if lasting else None
    key = f"{tx.require(Goal, goal_id).goal_id}/{scope}"
    granted = tx.put(Grant(key, goal_id, scope, tx.actor.label, expires_at))
    # All are decided first: a todo that is freed would withdraw those of its gates still open.
    asking = [todo for todo in _concerned(tx, scope, goal_id) if todo.is_gate]
    for gate in [_record(tx, gate, Decision.APPROVED, comment) for gate in asking]:
        _free_waiting(tx, gate, once=False)
    for todo in _concerned(tx, scope, goal_id):
        gates.reconcile(tx, todo)
    return granted


def revoke(tx: Transaction, scope: str, goal_id: str) -> None:
    """Take back the goal's grants of this scope and narrower ones, and single approvals too."""
    tx.actor.require_person("revoke authority")
    scope = authority.parse_scope(scope)
    for held in tx.find(Grant, "goal_id = ?", tx.require(Goal, goal_id).goal_id):
        if authority.covers(scope, held.scope):
            tx.remove(held)
    for wider in authority.grants(tx, goal_id):
        if authority.covers(wider.scope, scope):
            raise Conflict(
                f"the grant of {wider.scope} for goal {wider.goal_id} would still cover {scope}",
                f"loopx authority revoke {wider.scope} --goal {wider.goal_id}",
                "still_granted",
            )
    for todo in _concerned(tx, scope, goal_id):
        kept = tuple(once for once in todo.approved if not authority.covers(scope, once))
        gates.reconcile(tx, tx.put(replace(todo, approved=kept)))


def expired(state: State) -> list[Grant]:
    return state.find(Grant, "expires_at <= ?", state.now)


def record_expiry(tx: Transaction, lapsed: Grant) -> None:
    tx.remove(lapsed)
    for todo in _concerned(tx, lapsed.scope, lapsed.goal_id):
        gates.reconcile(tx, todo)


def _concerned(state: State, scope: str, goal_id: str) -> Iterator[Todo]:
    """The open gates, then the work, under a goal that name a scope which `scope` covers."""
    under = set(goals.subtree(state, goal_id))
    named = state.select(
        "SELECT DISTINCT t.task_class <> 'user_gate', t.seq, t.key, t.goal_id "
        "FROM todos_authority a JOIN todos t ON t.key = a.key "
        "WHERE a.value = ? OR (a.value > ? AND a.value < ?) ORDER BY 1, 2",
        scope,
        f"{scope}:",
        f"{scope};",  # the character after the colon
    )
    return (state.require(Todo, key) for _, _, key, goal in named if goal in under)


def approve(tx: Transaction, gate_id: str, standing: bool = False, comment: str = "") -> Todo:
    gate = _decidable(tx, gate_id, Decision.APPROVED)
    if standing and not gate.authority:
        raise BadInput(
            f"gate {gate_id} asks for no permission, so there is nothing to grant for good"
        )
    limits.text(comment, "the comment")
    if gate.options and gate.is_open and not comment:
        hint = f"loopx gate answer {gate_id} --option N"
        raise BadInput(f"gate {gate_id} asks which of {len(gate.options)} options to take", hint)
    if standing:
        grant(tx, gate.authority[0], gate.goal_id, comment=comment)
        gate = tx.require(Todo, gate_id)
    if gate.is_open:
        gate = _record(tx, gate, Decision.APPROVED, comment)
        _free_waiting(tx, gate, once=True)
    return gate


def answer(tx: Transaction, gate_id: str, words: str = "", option: int | None = None) -> Todo:
    """Answer a question in words, or with the number of one of its options, counted from 1."""
    gate = _decidable(tx, gate_id, Decision.APPROVED)
    if not gate.is_question:  # or "no way" would count as a yes
        hint = f"loopx gate approve {gate_id}, or: loopx gate reject {gate_id} --reason TEXT"
        raise BadInput(f"gate {gate_id} asks for permission, so it takes a yes or a no", hint)
    if (option is None) is not bool(words):
        raise BadInput("give the answer in words or as --option N, and not both")
    numbers = {str(number): number for number in range(1, len(gate.options) + 1)}
    option = option if words in gate.options else numbers.get(words, option)
    if option is not None and not 1 <= option <= len(gate.options):
        have = f"the options 1 to {len(gate.options)}" if gate.options else "no options"
        raise BadInput(f"gate {gate_id} has {have}", f"loopx todo show {gate_id}")
    words = limits.statement(words, "the answer") if option is None else gate.options[option - 1]
    if gate.is_open:
        gate = _record(tx, replace(gate, is_answered=True), Decision.APPROVED, words)
        _free_waiting(tx, gate, once=True)
    elif gate.reason != words:
        raise _decided(gate)
    return gate


def _free_waiting(tx: Transaction, gate: Todo, once: bool) -> None:
    for todo in gates.waiting(tx, gate):
        if once:
            todo = tx.put(replace(todo, approved=distinct(*todo.approved, *gate.authority)))
        if gate.waives:
            todo = deferrals.resume(tx, todo)
        blocking.resume_if_clear(tx, gates.reconcile(tx, todo), WakeReason.GATE_APPROVED)
        if gate.reason:  # words that a run under way mustn't swallow
            wakes.wake_owner(tx, todo, WakeReason.COMMENTED, gate.reason)


def reject(tx: Transaction, gate_id: str, reason: str) -> Todo:
    gate = _decidable(tx, gate_id, Decision.REJECTED)
    if gate.is_open:
        gate = _record(tx, gate, Decision.REJECTED, limits.statement(reason, "the reason"))
        for todo in gates.waiting(tx, gate):
            if gates.is_about_protected_files(gate, todo):  # its agent can do without them
                wakes.wake_owner(tx, statuses.move(tx, todo, Status.TODO), WakeReason.RETURNED)
            else:
                gates.block_on_decider(tx, todo, gate)
    return gate


def _decidable(state: State, gate_id: str, decision: Decision) -> Todo:
    """A gate that is open, or already has this decision."""
    state.actor.require_person("decide a gate")
    gate = state.require(Todo, gate_id)
    if not gate.is_gate:
        raise BadInput(f"{gate_id} is not a gate", "loopx gate list")
    if not gate.is_open and gate.decision is not decision:
        raise _decided(gate)
    return gate


def _decided(gate: Todo) -> Conflict:
    detail = f"gate {gate.todo_id} is already {gate.verdict or gate.status}"
    return Conflict(detail, f"loopx todo show {gate.todo_id}", "status")


def _record(tx: Transaction, gate: Todo, decision: Decision, reason: str) -> Todo:
    decided = replace(gate, decision=decision, decided_by=tx.actor.label, reason=reason)
    return statuses.move(tx, decided, Status.DONE)
