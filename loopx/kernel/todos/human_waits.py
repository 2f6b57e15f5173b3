"""The queue states in which a todo waits for a person, and what each reader makes of them."""

from typing import NamedTuple

from loopx.kernel.model.schema import QueueState


class HumanWait(NamedTuple):
    next_step: tuple[str, str] | None
    """The code and the words of its next step. With none, it is stranded."""
    stops_agents: bool
    """An agent could have the todo but for this, so should-run answers `ask_user`."""
    in_inbox: bool
    """The todo itself is the question. A gated todo's is its gate; a dead end is stranded work."""
    on_board: bool
    """The dashboard shows it under "With a person"."""


TABLE = {
    QueueState.GATE: HumanWait(("gate", "a person is to answer it"), False, True, True),
    QueueState.GATED: HumanWait(("gate", "its gate is before a person"), True, False, False),
    QueueState.BLOCKED_ON_PERSON: HumanWait(
        ("route", "a person is asked to act"), True, True, True
    ),
    QueueState.PERSON_REVIEW: HumanWait(("review", "a person is to review it"), True, True, True),
    QueueState.FOR_PERSON: HumanWait(("person", "a person owns it"), False, True, True),
    QueueState.DEAD_END: HumanWait(None, True, False, True),
}

NEXT_STEPS = {state: wait.next_step for state, wait in TABLE.items() if wait.next_step}
STOP_AGENTS = [state for state, wait in TABLE.items() if wait.stops_agents]
IN_INBOX = [state for state, wait in TABLE.items() if wait.in_inbox]
ON_BOARD = [state for state, wait in TABLE.items() if wait.on_board]
