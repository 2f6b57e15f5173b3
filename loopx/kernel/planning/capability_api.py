"""What a capability is given: facts to read, and a turn in which to propose."""

import re
from datetime import datetime, timedelta
from typing import NamedTuple

from loopx.kernel.liveness import monitors, pending, polling
from loopx.kernel.model import limits, links, repositories
from loopx.kernel.model.errors import BadInput
from loopx.kernel.model.reasons import refuse
from loopx.kernel.model.records import ActionKind, Agent, Land, NoteKind, Run, Severity, Todo
from loopx.kernel.model.repository_names import identity
from loopx.kernel.model.schema import product_key
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.notices import alerts, outbox
from loopx.kernel.notices.alerts import About
from loopx.kernel.planning import proposals
from loopx.kernel.planning.proposals import Outcome, Proposal
from loopx.kernel.runs import quota, runs
from loopx.kernel.team import agents, goals, modes
from loopx.kernel.todos import authority, deferrals, thread
from loopx_state import Fields

_EVIDENCE = 10


class TodoFacts(NamedTuple):
    """What a capability may know of a todo."""

    todo_id: str
    goal_id: str
    in_goal: bool
    """It is in the goal that was named, or in one below that."""
    task_class: str
    status: str
    action_kind: str | None
    proposal_key: str | None
    claimed_by: str | None
    task_repository: str | None
    write_scopes: tuple[str, ...]
    subjects: tuple[str, ...]
    products: tuple[str, ...]
    is_open: bool
    is_held: bool
    """A live run holds it."""
    withdrawn: bool
    decision: str | None
    """For a gate: `approved` or `rejected`."""
    branch: str | None = None
    pull_url: str | None = None
    pull_state: str | None = None
    """Once loopx has pushed to it, and so watches it: `open`, `merged` or `closed`."""
    is_proven: bool = False
    """loopx has seen its tests fail without the rest of its change."""


class ForgeFacts(NamedTuple):
    url: str
    """That of the repository's pages."""
    has_checks: bool


class Situation(NamedTuple):
    """The boundary within which a todo is worked on. It can be read, and not changed."""

    todo: TodoFacts
    goal_ids: tuple[str, ...]
    """Its goal, and then those above it."""
    may_advance: bool
    """No work mode forbids it."""
    authority_granted: tuple[str, ...]
    authority_missing: tuple[str, ...]
    slots_left: int | None
    """Under the tightest quota that binds it. None if none does."""
    evidence: tuple[str, ...]
    """The newest on the todo and on the one that it continues."""


class Reading:
    """The workspace as of one commit."""

    def __init__(self, state: State, goal_id: str | None) -> None:
        self._state = state
        self._goal_ids = goals.under(state, goal_id)
        self.now: datetime = state.now
        self.goal_id = goal_id
        """The goal that it is narrowed to, with its sub-goals."""

    def get(self, ledger: str, key: str) -> Fields | None:
        return self._state.store.get(_domain(ledger), key)

    def rows(self, ledger: str, prefix: str = "") -> list[Fields]:
        """A domain ledger's rows whose keys start with `prefix`, in the order of the keys."""
        return self._state.store.scan(_domain(ledger), prefix)

    def todo(self, todo_id: str) -> TodoFacts:
        return self._facts(self._state.require(Todo, todo_id))

    def situation(self, todo_id: str) -> Situation:
        state, todo = self._state, self._state.require(Todo, todo_id)
        chain = goals.chain(state, todo.goal_id)
        quotas = filter(None, (quota.usage(state, goal) for goal in chain))
        sources = filter(None, (todo_id, todo.source_id))
        return Situation(
            self._facts(todo),
            tuple(goal.goal_id for goal in chain),
            not modes.obstacle_to_advancing(state, todo.goal_id, state.get(Agent, todo.claimed_by)),
            authority.granted(state, todo),
            tuple(authority.missing(state, todo)),
            min((max(quota.slots - quota.used, 0) for quota in quotas), default=None),
            tuple(
                n.text
                for key in sources
                for n in thread.newest(state, key, NoteKind.EVIDENCE, _EVIDENCE)
            ),
        )

    def held(self) -> list[TodoFacts]:
        """What the caller's run holds. A missing or ended run is refused."""
        return [self._facts(todo) for todo in runs.held(self._state, runs.current(self._state))]

    def todos_about(self, subject: str) -> list[TodoFacts]:
        """Work and gates proposed about a subject, and the monitor listing it, oldest first."""
        return [self._facts(todo) for todo in self._state.todos_listing("subjects", subject)]

    def todos_producing(self, product: str) -> list[TodoFacts]:
        """The todos that were done with this `--product`, or a page below it, oldest first."""
        found = self._state.todos_listing("products", product_key(product))
        return [self._facts(todo) for todo in found]

    def due_monitors(self, action_kind: str) -> list[TodoFacts]:
        """The calling agent's monitors of one kind that are due, and that it may poll now."""
        requests = pending.monitor_requests(self._state, agents.current(self._state))
        due = (
            self._facts(request.todo)
            for request in requests
            if request.todo.is_monitor and not request.obstacle
        )
        return [todo for todo in due if todo.action_kind == action_kind and todo.in_goal]

    def forge_of(self, repository: str) -> ForgeFacts | None:
        """None unless the repository is registered with `--land pr`."""
        found = repositories.named(self._state, repository)
        if not (found and found.land is Land.PR and identity(found.url) == identity(repository)):
            return None
        return ForgeFacts(links.of_remote(found.url or ""), bool(found.checks))

    def is_awaited(self, event: str) -> bool:
        return bool(deferrals.waiting_for(self._state, event))

    def require_may_handle(self, subject: str) -> None:
        """Refuse the whole call if another agent's monitor lists the subject."""
        proposals.require_may_handle(self._state, subject)

    def _facts(self, todo: Todo) -> TodoFacts:
        return TodoFacts(
            todo.todo_id,
            todo.goal_id,
            self._goal_ids is None or todo.goal_id in self._goal_ids,
            todo.task_class,
            todo.status,
            todo.action_kind,
            todo.proposal_key,
            todo.claimed_by,
            todo.task_repository,
            todo.required_write_scopes,
            todo.subjects,
            todo.products,
            todo.is_open,
            runs.holder(self._state, todo) is not None,
            todo.withdrawn,
            todo.decision,
            (todo.pull and todo.pull.branch) or todo.branch,
            (todo.pull and todo.pull.url) or None,
            todo.pull.state if todo.pull and todo.pull.pushed and todo.pull.number else None,
            bool(
                todo.prove and todo.delivery and todo.delivery.commit and todo.delivery.is_checked
            ),
        )


class Execution(Reading):
    """One agent's turn in one goal. Domain rows and accepted proposals land in one commit."""

    goal_id: str

    def __init__(self, tx: Transaction, goal_id: str | None) -> None:
        agent = agents.current(tx)
        if goal_id is None and (run := tx.get(Run, tx.actor.run)):
            own = next(iter(runs.held(tx, run)), None) or tx.get(Todo, run.todo_id)
            goal_id = own.goal_id if own else None
        goal = goals.only_open(tx) if goal_id is None else goals.require_open(tx, goal_id)
        refuse(modes.obstacle_to_observing(tx, goal.goal_id, agent))
        super().__init__(tx, goal.goal_id)
        self._tx = tx
        self.agent, self.goal_id = agent.name, goal.goal_id
        self.outcomes: list[Outcome] = []
        """The kernel's answers so far."""

    def put(self, ledger: str, key: str, row: Fields) -> bool:
        """Upsert a domain row. False if it is unchanged, and nothing is written."""
        return self._tx.write(_domain(ledger), limits.token(key, "a row's key"), row)

    def propose(self, proposal: Proposal) -> Outcome:
        self.outcomes.append(proposals.propose(self._tx, self.goal_id, proposal))
        return self.outcomes[-1]

    def withdraw(self, todo_id: str, reason: str) -> bool:
        """Cancel proposed work or a proposed gate as pointless. False if it stays for now."""
        return proposals.withdraw(self._tx, todo_id, reason)

    def may_act(self, scope: str, todo_id: str | None = None) -> bool:
        """Whether an outside write is allowed now: by a grant, or for one of the agent's todos."""
        return authority.allows_acting(self._tx, self.goal_id, scope, todo_id)

    def notify(self, key: str, text: str, scope: str, todo_id: str | None = None) -> bool:
        """Have the notification providers send a text, once. False without the authority to."""
        if not self.may_act(scope, todo_id):
            return False
        lines = limits.title(text, "the notice").splitlines()
        outbox.notify(
            self._tx,
            f"notice {limits.token(key, 'its key')}",
            "\n".join(map(outbox.without_markup, lines)),
        )
        return True

    def ask_to_act(self, pull_request: str, words: str | None) -> None:
        """Put what a person has to do on the forge into the inbox. None takes it out again."""
        self._alert(About.PULL_REQUEST.subject(pull_request), words, Severity.MEDIUM)

    def report_outage(self, forge: str, problem: str | None, needs_person: bool = False) -> None:
        """Have `status`, `doctor` and the heartbeat say that a forge can't be read, until None."""
        self._alert(
            About.FORGE.subject(forge), problem, Severity.HIGH if needs_person else Severity.MEDIUM
        )

    def _alert(self, subject: str, words: str | None, severity: Severity) -> None:
        if words is None:
            alerts.close(self._tx, subject, "it has passed")
        else:
            reason = limits.statement(words[: limits.TITLE_LENGTH], "the alert")
            alerts.open_alert(self._tx, subject, ActionKind.ESCALATE, reason, None, severity)

    def polled(self, todo_id: str, changed: bool, not_before: timedelta | None = None) -> None:
        """Arm a monitor again, if it is still open. `not_before` waits out a failure instead."""
        if self._tx.require(Todo, todo_id).is_open:
            polling.poll(self._tx, todo_id, changed, not_before)

    def unwatch(self, subject: str) -> None:
        """Take a subject off its monitor, with no finding about what follows."""
        self.require_may_handle(subject)
        monitors.unwatch(self._tx, subject)

    def emit(self, event: str) -> list[str]:
        """Record an event, once, and return the ids of the todos that it resumed."""
        return [todo.todo_id for todo in deferrals.emit(self._tx, event)]

    def doubt(self, event: str, question: str | None) -> None:
        """Have a gate ask this of any todo that later waits for the event. None ends the doubt."""
        deferrals.doubt(self._tx, event, question)

    def record_run(self, key: str, summary: str) -> None:
        """Add an entry to the agent's run history, once for each key."""
        runs.record(self._tx, self.agent, key, limits.title(summary, "the summary"))

    def record_evidence(self, todo_id: str, text: str) -> None:
        """Put a finding on the thread of a todo that the caller's run holds."""
        todo = runs.require_holding(self._tx, todo_id)
        thread.record(self._tx, todo, NoteKind.EVIDENCE, limits.statement(text, "the evidence"))


def _domain(ledger: str) -> str:
    if not re.fullmatch(r"[a-z][a-z0-9_]*/[a-z][a-z0-9_-]*", ledger):
        raise BadInput(f"a domain ledger is named PACK/NAME, not {ledger!r}")
    return ledger
