"""Adding todos. Asking twice for the same one gives the first."""

from collections.abc import Sequence
from typing import NamedTuple

from loopx.kernel.model import limits, repositories, repository_names, scopes, settings
from loopx.kernel.model.actors import agent_label, user_name
from loopx.kernel.model.errors import BadInput, Conflict, Refused
from loopx.kernel.model.records import Repository, Status, TaskClass, Todo, WakeReason, replace
from loopx.kernel.model.schema import title_hash
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.notices import wakes
from loopx.kernel.team import agents, confinement, goals
from loopx.kernel.todos import (
    authority,
    conditions,
    deferrals,
    dependencies,
    gates,
    placement,
)
from loopx_state import digest


class NewTodo(NamedTuple):
    """A todo as it is asked for, before any check."""

    title: str
    todo_id: str | None = None
    goal_id: str | None = None
    parent_id: str | None = None
    source_id: str | None = None
    """The todo that this one succeeds."""
    blocked_by: Sequence[str] = ()
    priority: int | None = None
    description: str = ""
    labels: Sequence[str] = ()
    action_kind: str | None = None
    repository: str | None = None
    write_scopes: Sequence[str] = ()
    capabilities: Sequence[str] = ()
    authority: Sequence[str] = ()
    reviewers: Sequence[str] = ()
    agent: str | None = None
    user: str | None = None
    backlog: bool = False
    resume_when: str | None = None
    checks: Sequence[str] = ()
    prove: bool = False
    no_repository: bool = False


def add(tx: Transaction, new: NewTodo, allow_duplicate: bool = False) -> Todo:
    if new.todo_id is not None:
        request = digest({k: ascii(v) for k, v in new._asdict().items() if v or type(v) is int})
        if first := tx.get(Todo, limits.identifier(new.todo_id, "the todo's id")):
            if first.request != request and not describes(tx, new, first):
                raise Conflict(
                    f"todo {new.todo_id} exists with other content",
                    f"loopx todo show {new.todo_id}",
                    "id_taken",
                )
            return first
        return insert(tx, replace(build(tx, new), request=request))
    todo = build(tx, new)
    earlier = (
        [] if allow_duplicate else with_same_title(tx, todo.goal_id, todo.parent_id, todo.title)
    )
    return earlier[0] if earlier else insert(tx, todo)


def describes(tx: Transaction, new: NewTodo, first: Todo) -> bool:
    """Whether a request that is spelled differently still asks for just what `first` is."""
    todo = build(tx, new._replace(goal_id=new.goal_id or first.goal_id))
    asked = (
        *("title", "goal_id", "parent_id", "priority", "description", "labels", "action_kind"),
        *("blocked_by", "resume_when", "task_repository", "required_write_scopes"),
        *("required_capabilities", "authority", "reviewers", "task_class"),
        *("checks", "prove", "no_repository"),
    )
    return all(getattr(todo, name) == getattr(first, name) for name in asked) and (
        todo.owner in (None, first.owner) and (first.status is Status.BACKLOG or not new.backlog)
    )


def with_same_title(state: State, goal_id: str, parent_id: str | None, title: str) -> list[Todo]:
    """The open work with this goal, parent and title."""
    found = state.find(Todo, "open_title = ?", title_hash(goal_id, parent_id, title))
    wanted = (goal_id, parent_id, title)
    return [t for t in found if (t.goal_id, t.parent_id, t.title) == wanted and t.is_work]


def build(tx: Transaction, new: NewTodo) -> Todo:
    """The todo that a request describes, checked but not stored."""
    if new.checks:
        tx.actor.require_person("give a todo a check")
    parent = None if new.parent_id is None else dependencies.check_parent(tx, new.parent_id)
    source = None if new.source_id is None else tx.require(Todo, new.source_id)
    origins = [origin for origin in (source, parent) if origin]
    # What an agent splits off or follows up stays inside the boundary of where it came from.
    inherited = origins if tx.actor.is_agent else []
    condition = None if new.resume_when is None else conditions.parse(tx, new.resume_when)
    if condition and conditions.is_met(tx, condition):
        condition = None
    priority = settings.number(tx, "default_priority") if new.priority is None else new.priority
    todo = Todo(
        new.todo_id or tx.new_id(Todo, "t"),
        new.title,
        _goal(tx, new.goal_id, origins, inherited),
        tx.now,
        Status.BACKLOG if condition or (new.backlog and not new.resume_when) else Status.TODO,
        TaskClass.ADVANCEMENT_TASK,
        priority,
        new.action_kind,
        new.description,
        tuple(new.labels),
        tx.actor.label,
        parent_id=new.parent_id,
        source_id=new.source_id,
        blocked_by=dependencies.check_blockers(tx, new.blocked_by),
        gates=tuple(gate.todo_id for origin in inherited for gate in gates.refusals(tx, origin)),
        resume_when=condition,
        task_repository=new.repository,
        no_repository=new.no_repository,
        checks=tuple(new.checks),
        prove=new.prove,
        required_write_scopes=tuple(new.write_scopes),
        required_capabilities=tuple(new.capabilities),
        authority=(*(scope for o in inherited for scope in o.authority), *new.authority),
        reviewers=(
            *(stage for o in inherited for stage in o.reviewers),
            *stages(tx, new.reviewers),
        ),
    )
    todo = confinement.within_reach(tx, placement.inherited(tx, checked(todo)))
    require_checkable(tx, todo)
    return owned_by(tx, todo, new.agent, new.user)


def checked(todo: Todo) -> Todo:
    """The todo with what people type into it checked, and in its plain spelling."""
    kind, repository = todo.action_kind, todo.task_repository
    if repository and todo.no_repository:
        raise BadInput("give --repository or --no-repository, not both")
    return replace(
        todo,
        title=limits.title(todo.title),
        priority=limits.priority(todo.priority),
        description=limits.text(todo.description, "the description"),
        labels=limits.tokens(todo.labels, "label"),
        action_kind=None if kind is None else limits.identifier(kind, "the action kind"),
        task_repository=None if repository is None else repository_names.parse(repository),
        required_write_scopes=scopes.parse(todo.required_write_scopes),
        required_capabilities=limits.tokens(todo.required_capabilities, "capability"),
        authority=authority.parse_scopes(todo.authority),
        reviewers=limits.tokens(todo.reviewers, "reviewer"),
        checks=limits.commands(todo.checks),
    )


def require_checkable(state: State, todo: Todo) -> None:
    """A check that would never run is worse than none."""
    if (todo.checks or todo.prove) and not repositories.of(state, todo):
        hint = "add --repository NAME" if state.every(Repository) else "loopx repo add"
        raise BadInput("--check and --prove need a todo in a registered repository", hint)


def stages(state: State, reviewers: Sequence[str]) -> list[str]:
    return [agents.parse_party(state, reviewer) for reviewer in reviewers]


def owned_by(state: State, todo: Todo, agent: str | None, user: str | None) -> Todo:
    if agent is not None and user is not None:
        raise BadInput("a todo belongs to an agent or to a person, never to both")
    if agent and agent_label(agent) in todo.reviewers and repositories.of(state, todo):
        raise BadInput(f"agent {agent} is to review it, so another has to do the work")
    return replace(
        todo,
        claimed_by=None if agent is None else agents.require_active(state, agent).name,
        assignee_user=None if user is None else user_name(user),
    )


def _goal(state: State, given: str | None, origins: list[Todo], inherited: list[Todo]) -> str:
    if given is None:
        given = origins[0].goal_id if origins else goals.only_open(state).goal_id
    goals.require_open(state, given)
    for origin in inherited[:1]:
        if origin.goal_id != given:
            raise Refused(
                f"what an agent derives from {origin.todo_id} stays in its goal, {origin.goal_id}",
                "leave out --goal",
                "inherited_goal",
            )
    return given


def insert(tx: Transaction, todo: Todo) -> Todo:
    wakes.wake_owner(tx, todo := tx.put(todo), WakeReason.ASSIGNED)
    return gates.reconcile(tx, deferrals.ask_if_doubted(tx, todo))
