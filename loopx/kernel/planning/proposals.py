"""Proposals: what a capability would like to happen. The kernel authorizes each again."""

from collections.abc import Sequence
from enum import StrEnum, auto
from typing import Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from loopx.kernel.liveness import monitors
from loopx.kernel.model import clones, limits, links, repositories, repository_names, scopes
from loopx.kernel.model.actors import BOARD
from loopx.kernel.model.errors import BadInput, Conflict, NotFound, Refused
from loopx.kernel.model.reasons import refuse
from loopx.kernel.model.records import (
    Agent,
    Goal,
    IssueLink,
    Land,
    NoFollowup,
    PullRequest,
    Route,
    Status,
    Todo,
    replace,
)
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.model.times import parse_duration
from loopx.kernel.runs import runs
from loopx.kernel.team import agents, goals, modes
from loopx.kernel.todos import (
    authority,
    blocking,
    closing,
    creation,
    deferrals,
    dependencies,
    gates,
    readiness,
)


class Proposal(BaseModel):
    """A request with a stable key: the same key in the same goal is the same request."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    key: str
    kind: Literal["advancement_task", "continuous_monitor", "user_gate", "blocker", "no_followup"]
    title: str = ""
    description: str = ""
    reason: str = ""
    """Why there is no follow-up."""
    subjects: Sequence[str] = ()
    """The outside objects concerned. A monitor takes them over; a no-follow-up lets them go."""
    action_kind: str | None = None
    priority: int | None = None
    parent_id: str | None = None
    source_id: str | None = None
    """The todo that this one continues. Its scopes and the authority that it needs carry over."""
    blocked_by: Sequence[str] = ()
    resume_when: str | None = None
    task_repository: str | None = None
    required_write_scopes: Sequence[str] = ()
    required_capabilities: Sequence[str] = ()
    authority: Sequence[str] = ()
    cadence: str | None = None
    todo_id: str | None = None
    """The todo that a blocker or a gate holds back."""
    owner: str | None = None
    action: str | None = None
    waives: str | None = None
    """For a gate: an event that may never come. Approval resumes the todos that wait for it."""
    issue_url: str | None = None
    """The issue of its repository that work resolves."""
    pull_url: str | None = None
    """The pull request of its repository that work goes on with."""
    prove: bool = False
    needs_product: str = ""
    """What an agent has to name with `done --product`, such as "a pull request"."""


class Proposals(BaseModel):
    """A file for `loopx propose`."""

    proposals: list[Proposal] = Field(max_length=limits.PROPOSALS)


class Ruling(StrEnum):
    ACCEPTED = auto()
    UNCHANGED = auto()
    GATED = auto()
    REFUSED = auto()


class Outcome(NamedTuple):
    key: str
    kind: str
    result: Ruling
    todo_id: str | None = None
    reason: str = ""


def propose(tx: Transaction, goal_id: str, proposal: Proposal) -> Outcome:
    """A refused proposal writes nothing. A malformed one is bad input, and fails the whole call."""
    agent = agents.current(tx)
    key = limits.token(proposal.key, "a proposal's key")
    subjects = limits.tokens(proposal.subjects, "subject")
    proposal = proposal.model_copy(update={"key": key, "subjects": subjects})
    writes = tx.writes
    try:
        with tx.attempt():
            goals.require_open(tx, goal_id)
            refuse(modes.obstacle_to_observing(tx, goal_id, agent))
            for subject in subjects:
                require_may_handle(tx, subject)
            todo = _APPLY[proposal.kind](tx, goal_id, agent, proposal)
    except (Refused, Conflict, NotFound) as refusal:
        return Outcome(key, proposal.kind, Ruling.REFUSED, reason=str(refusal))
    except BadInput as error:
        raise BadInput(f"proposal {key}: {error}", error.hint) from None
    todo_id = todo.todo_id if todo else None
    unmet = (
        readiness.unmet(tx, todo)
        if todo and todo.is_open and proposal.kind == "advancement_task"
        else ()
    )
    lack = next((reason.detail for reason in unmet if reason.code in ("gate", "authority")), "")
    ruling = Ruling.UNCHANGED if tx.writes == writes else Ruling.GATED if lack else Ruling.ACCEPTED
    return Outcome(key, proposal.kind, ruling, todo_id, lack)


def propose_all(tx: Transaction, goal_id: str | None, offered: Sequence[Proposal]) -> list[Outcome]:
    """In the goal that is named, or else in the only open one."""
    agents.current(tx)
    goal = goals.only_open(tx) if goal_id is None else tx.require(Goal, goal_id)
    return [propose(tx, goal.goal_id, proposal) for proposal in offered]


def require_may_handle(state: State, subject: str) -> None:
    """A subject is in the care of whoever owns the monitor that lists it."""
    monitor = monitors.caring_for(state, subject)
    if monitor and not authority.may_change(state, monitor):
        raise Refused(
            f"{subject} is watched by {monitor.owner}, in monitor {monitor.todo_id}",
            f"a person can move it: loopx todo assign {monitor.todo_id} --assign-agent NAME",
            "not_yours",
        )


def withdraw(tx: Transaction, todo_id: str, reason: str) -> bool:
    """Cancel a pointless proposal: now or, if a run holds it, once that lets it go unfinished."""
    todo = tx.require(Todo, todo_id)
    is_own = tx.actor.label == (todo.owner or todo.created_by)
    is_theirs = todo.proposal_key and (is_own or _is_in_care(tx, todo))
    holds_work = todo.is_gate and not todo.waives and gates.waiting(tx, todo)
    is_carried = todo.pull and todo.pull.pushed  # it ends with its pull request
    if not (todo.is_open and is_theirs) or holds_work or todo.awaits_a_person or is_carried:
        return False
    todo = tx.put(replace(todo, unwanted=True, reason=limits.text(reason, "the reason")))
    return not closing.drop_if_unwanted(tx, todo).is_open


def _is_in_care(state: State, todo: Todo) -> bool:
    watchers = (monitors.watching(state, subject) for subject in todo.subjects)
    return any(monitor and authority.may_change(state, monitor) for monitor in watchers)


def _earlier(state: State, goal_id: str, proposal: Proposal) -> Todo | None:
    """The todo that this key has made, open or finished, unless it was withdrawn."""
    made = state.find(Todo, "proposal_key = ? AND goal_id = ?", proposal.key, goal_id)
    todo = next((t for t in made if not t.withdrawn and not t.is_monitor), None)
    if todo and todo.task_class != proposal.kind:
        raise Conflict(f"the key already names {todo.todo_id}, a {todo.task_class}")
    if todo and todo.is_open and set(proposal.subjects).isdisjoint(todo.subjects):
        authority.require_may_change(state, todo)
    return todo


def _build(tx: Transaction, goal_id: str, agent: Agent, proposal: Proposal) -> Todo:
    todo = creation.build(tx, _new(goal_id, agent, proposal))
    return replace(todo, proposal_key=proposal.key, subjects=tuple(proposal.subjects))


def _new(goal_id: str, agent: Agent, proposal: Proposal) -> creation.NewTodo:
    return creation.NewTodo(
        proposal.title,
        goal_id=goal_id,
        parent_id=proposal.parent_id,
        source_id=proposal.source_id,
        blocked_by=proposal.blocked_by,
        priority=proposal.priority,
        description=proposal.description,
        action_kind=proposal.action_kind,
        repository=proposal.task_repository,
        write_scopes=proposal.required_write_scopes,
        capabilities=proposal.required_capabilities,
        authority=proposal.authority,
        agent=agent.name,
        resume_when=proposal.resume_when,
        prove=proposal.prove,
    )


def _work(tx: Transaction, goal_id: str, agent: Agent, proposal: Proposal) -> Todo:
    source = None if proposal.source_id is None else tx.require(Todo, proposal.source_id)
    earlier = _earlier(tx, goal_id, proposal)
    if source and source.goal_id in goals.subtree(tx, goal_id):
        goal_id = source.goal_id  # work stays in its source's goal, so the key may be there too
    if earlier := earlier or _earlier(tx, goal_id, proposal):
        return _wanted_again(tx, earlier, source) if earlier.is_open else earlier
    todo = _linked(tx, _build(tx, goal_id, agent, proposal), proposal)
    refuse(modes.obstacle_to_advancing(tx, goal_id, agent))
    todo = creation.insert(tx, _continuing(tx, todo, source) if source else todo)
    repository = repositories.of(tx, todo)
    if todo.pull and repository and repository.land is not Land.PR:
        action = f"let its work reach the pull request: loopx repo set {repository.name} --land pr"
        return blocking.enter(tx, todo, Route(BOARD, action))
    return todo


def _linked(state: State, todo: Todo, proposal: Proposal) -> Todo:
    if proposal.issue_url:
        link = _link(state, todo, proposal, proposal.issue_url)
        todo = replace(todo, issue=IssueLink(link.number, link.url))
    if proposal.pull_url:
        link = _link(state, todo, proposal, proposal.pull_url)
        todo = replace(todo, pull=PullRequest(link.number, link.url, is_adopted=True))
    return replace(todo, needs_product=proposal.needs_product[: limits.TITLE_LENGTH])


def _link(state: State, todo: Todo, proposal: Proposal, url: str) -> links.Link:
    """loopx reads it with a person's token, so it has to be in the todo's own repository."""
    if not (link := links.parse(limits.token(url, "a URL"))):
        raise BadInput("that is not the URL of an issue or a pull request")
    own = {repository_names.identity(proposal.task_repository)}
    if repository := repositories.of(state, todo):
        is_on_forge = repository.land is Land.PR
        own = {repository_names.identity(repository.url)} if is_on_forge else {*repository.names}
    if repository_names.identity(link.repository) not in own:
        raise Refused(f"{link.url} is not in the todo's repository")
    return link


def _wanted_again(tx: Transaction, todo: Todo, source: Todo | None) -> Todo:
    """A source that has come to light since sets the boundary that it would have set."""
    if not (authority.may_change(tx, todo) or _is_in_care(tx, todo)):
        return todo
    todo = tx.put(replace(todo, unwanted=False, reason=""))
    if not source or todo.source_id or todo.checkout_run_id or todo.status is Status.IN_REVIEW:
        return todo
    bounded = replace(
        todo,
        source_id=source.todo_id,
        authority=source.authority + todo.authority,
        reviewers=todo.reviewers + source.reviewers,
    )
    return gates.reconcile(tx, tx.put(_continuing(tx, creation.checked(bounded), source)))


def _continuing(state: State, todo: Todo, source: Todo) -> Todo:
    """Work stays within its source's scopes, and upkeep of a product isn't approved twice."""
    todo = replace(
        todo,
        task_repository=todo.task_repository or source.task_repository,
        required_write_scopes=todo.required_write_scopes or source.required_write_scopes,
    )
    if not scopes.within(todo.required_write_scopes, source.required_write_scopes):
        raise Refused(f"its write scopes go beyond those of {source.todo_id}")
    is_upkeep = (
        source.status is Status.DONE
        and source.claimed_by == todo.claimed_by
        and _produced_in(state, source, todo.task_repository)
    )
    return replace(todo, approved=source.approved if is_upkeep else ())


def _produced_in(state: State, source: Todo, name: str | None) -> bool:
    """Work done in a fork has its product in another repository, which the product then names."""
    own = not source.task_repository or clones.are_one(state, source.task_repository, name)
    repository = repository_names.identity(name)
    return any(
        own or f"/{repository}/" in f"/{p}/".casefold().replace("#", "/") for p in source.products
    )


def _monitor(tx: Transaction, goal_id: str, agent: Agent, proposal: Proposal) -> Todo:
    for subject in proposal.subjects:
        if not monitors.watching(tx, subject):  # taking it into care gives a say over its work
            for work in tx.todos_listing("subjects", subject):
                if work.is_open:
                    authority.require_may_change(tx, work)
    watchers = (monitors.caring_for(tx, subject) for subject in proposal.subjects)
    if owner := next((watcher.claimed_by for watcher in watchers if watcher), None):
        agent = tx.require(Agent, agents.if_active(tx, owner) or agent.name)  # whoever acts on it
    cadence = None if proposal.cadence is None else parse_duration(proposal.cadence)
    todo = monitors.ensure(tx, _new(goal_id, agent, proposal), proposal.key, cadence)
    return monitors.watch(tx, todo, proposal.subjects)


def _gate(tx: Transaction, goal_id: str, agent: Agent, proposal: Proposal) -> Todo:
    gate = _earlier(tx, goal_id, proposal)
    if gate is None:
        asked = _build(tx, goal_id, agent, proposal)
        if len(asked.authority) > 1 or (asked.authority and not proposal.todo_id):
            raise BadInput(
                "a gate asks for one permission at most, for the todo that todo_id names"
            )
        if proposal.todo_id:
            gate = gates.open_gate(
                tx, asked.title, [proposal.todo_id], next(iter(asked.authority), None)
            )
            if gate.proposal_key or not gate.is_open or len(gates.waiting(tx, gate)) > 1:
                return gate
        elif proposal.waives:
            gate = deferrals.open_waiver(tx, proposal.waives)
        gate = replace(
            gate or gates.create(tx, asked.title, goal_id, asked.priority),
            description=asked.description,
            action_kind=asked.action_kind,
            proposal_key=asked.proposal_key,
            subjects=asked.subjects,
            waives=None if proposal.todo_id else proposal.waives,
        )
        tx.put(gate)
    for todo in deferrals.waiting_for(tx, gate.waives) if gate.waives and gate.is_open else ():
        gates.attach(tx, todo, gate)
    return gate


def _blocker(tx: Transaction, goal_id: str, agent: Agent, proposal: Proposal) -> Todo:
    if proposal.todo_id is None:
        raise BadInput("a blocker needs todo_id, the todo that it holds back")
    route = blocking.parse_route(tx, proposal.owner, proposal.action)
    todo = tx.require(Todo, proposal.todo_id)
    if todo.goal_id not in goals.subtree(tx, goal_id):
        raise Refused(f"{todo.todo_id} is not under goal {goal_id}")
    if proposal.key in todo.blocker_keys:  # it has had its effect, and may since have been lifted
        return todo
    runs.require_not_held_by_other(tx, todo)
    todo = dependencies.depend(tx, todo.todo_id, proposal.blocked_by)
    todo = tx.put(replace(todo, blocker_keys=(*todo.blocker_keys, proposal.key)))
    return blocking.request_block(tx, todo, route)


def _no_followup(tx: Transaction, goal_id: str, agent: Agent, proposal: Proposal) -> None:
    reason = limits.statement(proposal.reason, "the reason")
    key = f"{goal_id}/{proposal.key}"
    if not tx.get(NoFollowup, key):
        tx.put(NoFollowup(key, goal_id, agent.name, reason, tuple(proposal.subjects)))
    for subject in proposal.subjects:
        monitors.unwatch(tx, subject)


_APPLY = {
    "advancement_task": _work,
    "continuous_monitor": _monitor,
    "user_gate": _gate,
    "blocker": _blocker,
    "no_followup": _no_followup,
}
