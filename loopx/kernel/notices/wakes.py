"""Wakes: durable notices to an agent that something about a todo has changed."""

from collections.abc import Collection

from loopx.kernel.model import limits
from loopx.kernel.model.actors import agent_in, agent_label, user_label
from loopx.kernel.model.errors import Refused
from loopx.kernel.model.lists import distinct
from loopx.kernel.model.records import Run, RunStatus, Todo, Wake, WakeReason, replace
from loopx.kernel.model.state import State, Transaction, placeholders

_NEED_OWN_RUN = {
    WakeReason.MENTIONED,
    WakeReason.REVIEW_REQUESTED,
    WakeReason.UNBLOCK_REQUESTED,
    WakeReason.GATE_REJECTED,
    WakeReason.MONITOR_EXHAUSTED,
    WakeReason.SUBTREE_STOPPED,
}
_NEED_A_RUN = _NEED_OWN_RUN | {
    WakeReason.COMMENTED,
    WakeReason.PLAN_ACCEPTED,
    WakeReason.PLAN_REJECTED,
}
"""These need a run. Unless they insist, that of a ready todo will do."""
_WORDS = {WakeReason.MENTIONED, WakeReason.COMMENTED, WakeReason.PLAN_REJECTED}
"""Someone has said something, which stays worth hearing whatever becomes of the todo."""


def send(
    tx: Transaction, agent: str | None, todo: Todo, reason: WakeReason, note: str = ""
) -> None:
    """A wake merges only into an undelivered one, so a run under way never swallows it."""
    if agent is None or agent == tx.actor.agent:
        return
    wake = undelivered(tx, agent, todo.todo_id) or Wake(
        tx.new_id(Wake, "w"), agent, todo.todo_id, (), tx.now
    )
    if reason in _NEED_A_RUN:  # a new call is given its full time to be answered
        said = tx.without_secrets(note)[: limits.TITLE_LENGTH]
        wake = replace(
            wake, created_at=tx.now, called_in=tx.number, note=said, sender=tx.actor.label
        )
    tx.put(replace(wake, reasons=distinct(*wake.reasons, reason)))


def wake_owner(tx: Transaction, todo: Todo, reason: WakeReason, note: str = "") -> None:
    send(tx, todo.claimed_by, todo, reason, note)


def needs_own_run(wake: Wake) -> bool:
    return not _NEED_OWN_RUN.isdisjoint(wake.reasons)


def retract(tx: Transaction, agent: str | None, todo_id: str, gone: Collection[WakeReason]) -> None:
    """Take back reasons that no longer hold."""
    wake = undelivered(tx, agent, todo_id) if agent else None
    if wake and (left := tuple(reason for reason in wake.reasons if reason not in gone)):
        tx.put(
            replace(wake, reasons=left, called_in=wake.called_in if _NEED_A_RUN & {*left} else None)
        )
    elif wake:
        _deliver(tx, wake)


def drop(tx: Transaction, todo: Todo) -> None:
    """Its owner needn't hear about work that is finished, or is about to be another's."""
    retract(tx, todo.claimed_by, todo.todo_id, {*WakeReason} - _WORDS)


def acknowledge(tx: Transaction, wake_id: str) -> Wake:
    wake = tx.require(Wake, wake_id)
    if tx.actor.agent != wake.agent and not tx.actor.is_person:
        raise Refused(
            f"wake {wake_id} is for agent {wake.agent}",
            f"loopx wake ack {wake_id} --agent {wake.agent}",
            "not_yours",
        )
    return _deliver(tx, wake)


def deliver_at_claim(tx: Transaction, todo: Todo) -> None:
    """A run that takes a todo up reads its context, and so all that was said before."""
    if wake := undelivered(tx, tx.actor.agent, todo.todo_id):
        _deliver(tx, wake)


def redeliver(tx: Transaction, run: Run) -> None:
    """A wake whose run failed, or left its request open, gets one more. Any number, if excused."""
    wake = tx.get(Wake, run.wake_id)
    if wake is None or undelivered(tx, wake.agent, wake.todo_id):
        return
    todo, agent = tx.require(Todo, wake.todo_id), agent_label(wake.agent)
    stands = {
        WakeReason.REVIEW_REQUESTED: todo.reviewer == agent,
        WakeReason.UNBLOCK_REQUESTED: todo.route is not None and todo.route.owner == agent,
        WakeReason.SUBTREE_STOPPED: run.excused,  # its watchdog counts the attempts
    }
    is_unheard = run.status is not RunStatus.SUCCEEDED
    left = tuple(reason for reason in wake.reasons if stands.get(reason, is_unheard))
    if _NEED_A_RUN & {*left} and (run.excused or not wake.redelivered):
        again = wake.redelivered or not run.excused
        tx.put(replace(wake, reasons=left, delivered_at=None, created_at=tx.now, redelivered=again))


def deliver_touched(tx: Transaction) -> None:
    """An agent that writes to a todo has seen its wake, unless that came during its run."""
    for todo_id in tx.touched if tx.actor.agent else ():
        wake = undelivered(tx, tx.actor.agent, todo_id)
        if wake and wake.called_in != tx.number and not arrived_during_run(tx, todo_id):
            _deliver(tx, wake)


def arrived_during_run(state: State, todo_id: str) -> Wake | None:
    """The caller's undelivered call about a todo, if its run was under way before it."""
    wake = undelivered(state, state.actor.agent, todo_id)
    run = state.get(Run, state.actor.run or state.require(Todo, todo_id).checkout_run_id)
    is_news = wake and run and run.agent == wake.agent and (wake.called_in or 0) > run.started_in
    return wake if is_news else None


def pending(state: State, agent: str) -> list[Wake]:
    """An agent's undelivered wakes, less those that a hold suppresses."""
    held = "SELECT 1 FROM queue q WHERE q.key = wakes.todo_id AND q.held = 1"
    return state.find(Wake, f"pending = ? AND NOT EXISTS ({held})", agent)


def undelivered(state: State, agent: str | None, todo_id: str) -> Wake | None:
    return state.first(Wake, "pending = ? AND todo_id = ?", agent, todo_id)


def _deliver(tx: Transaction, wake: Wake) -> Wake:
    return tx.put(replace(wake, delivered_at=wake.delivered_at or tx.now))


def mention_person(tx: Transaction, name: str, todo: Todo, words: str) -> None:
    """It calls no agent, and waits in that person's inbox: the newest from each sender."""
    label = user_label(name.casefold())
    earlier = (wake.key for wake in _mentions_on(tx, label, todo) if wake.sender == tx.actor.label)
    key = next(earlier, None)
    said, reasons = words[: limits.TITLE_LENGTH], (WakeReason.MENTIONED,)
    tx.put(
        Wake(key or tx.new_id(Wake, "w"), label, todo.key, reasons, tx.now, said, tx.actor.label)
    )


def mentions_of(state: State, names: Collection[str]) -> list[Wake]:
    labels = sorted({user_label(name.casefold()) for name in names})
    return state.find(Wake, f"pending IN ({placeholders(labels)})", *labels)


def answer_mention(tx: Transaction, todo: Todo, words: str) -> None:
    """A person's comment answers whoever mentioned them there."""
    for wake in _mentions_on(tx, tx.actor.label.casefold(), todo):
        _deliver(tx, wake)
        send(tx, agent_in(wake.sender), todo, WakeReason.COMMENTED, words)


def _mentions_on(state: State, label: str, todo: Todo) -> list[Wake]:
    return state.find(Wake, "pending = ? AND todo_id = ?", label, todo.todo_id)
