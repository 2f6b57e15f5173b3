"""Turning an accepted plan into children, exactly once for each accepted revision."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from pydantic import AliasChoices, BaseModel, ConfigDict, Field

from loopx.kernel.model import graphs, limits
from loopx.kernel.model.errors import BadInput, Conflict, Refused
from loopx.kernel.model.records import Decomposition, Plan, Run, Status, Todo, WakeReason, replace
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.notices import wakes
from loopx.kernel.planning import plans
from loopx.kernel.runs import runs
from loopx.kernel.todos import blocking, creation, dependencies, readiness


class Child(BaseModel):
    """A field goes by its name in a todo's JSON, or by that of its flag."""

    model_config = ConfigDict(extra="forbid", strict=True)

    key: str
    title: str
    blocked_by: list[str] = []
    """Keys of other children, or ids of existing todos."""
    description: str = ""
    priority: int | None = None
    labels: list[str] = []
    action_kind: str | None = None
    resume_when: str | None = None
    reviewers: list[str] = []
    todo_id: str | None = Field(None, validation_alias=AliasChoices("todo_id", "id"))
    repository: str | None = Field(
        None, validation_alias=AliasChoices("task_repository", "repository")
    )
    write_scopes: list[str] = Field(
        [], validation_alias=AliasChoices("required_write_scopes", "scopes")
    )
    capabilities: list[str] = Field(
        [], validation_alias=AliasChoices("required_capabilities", "needs")
    )
    authority: list[str] = []
    decision_scope: str = ""
    agent: str | None = Field(None, validation_alias=AliasChoices("claimed_by", "assign_agent"))
    user: str | None = Field(None, validation_alias=AliasChoices("assignee_user", "assign_user"))


class Children(BaseModel):
    model_config = ConfigDict(extra="forbid")

    todos: list[Child] = Field(max_length=limits.CHILDREN)


def decompose(
    tx: Transaction, todo_id: str, children: Sequence[Child], partial: bool = False
) -> Decomposition:
    """Create the children that don't exist yet. Once completed, any call creates none."""
    plan = tx.get(Plan, tx.require(Todo, todo_id).todo_id)
    if not (plan and plan.accepted):
        step = f"accept {todo_id}" if plan else f"propose {todo_id} FILE"
        raise Refused(f"{todo_id} has no accepted plan", f"loopx plan {step}", "plan_not_accepted")
    key = f"{todo_id}@{plan.accepted}"
    record = plans.decomposition(tx, todo_id, plan.accepted) or Decomposition(
        key, todo_id, plan.accepted
    )
    if record.completed:
        return record
    umbrella = _umbrella(tx, todo_id, record)
    made = _create(tx, umbrella, children, record.children)
    if not made:
        raise BadInput("a decomposition needs at least one child")
    limits.at_most(limits.CHILDREN, made, "children")
    _refuse_cycles(tx, umbrella, made)
    record = replace(record, children=made, holder=tx.actor.run or tx.actor.label)
    wakes.retract(tx, umbrella.claimed_by, todo_id, [WakeReason.PLAN_ACCEPTED])
    if partial:
        return tx.put(record)
    # Children from a superseded, unfinished fan-out are the umbrella's to wait for as well.
    superseded = tx.find(Decomposition, "in_flight = ? AND key <> ?", todo_id, key)
    for earlier in superseded:
        tx.put(replace(earlier, completed=True))
    _wait_for(tx, umbrella, [id_ for r in (*superseded, record) for id_ in r.children.values()])
    return tx.put(replace(record, completed=True))


def _umbrella(state: State, todo_id: str, record: Decomposition) -> Todo:
    if state.actor.run:
        runs.current(state)
        runs.refuse_status_only(state, "decompose a plan")
    todo, holder = state.require(Todo, todo_id), state.get(Run, record.holder)
    runs.require_not_held_by_other(state, todo)
    is_taken = holder and holder.run_id != state.actor.run and runs.is_live(state, holder)
    if is_taken and not runs.holder(state, todo):
        raise Conflict(f"run {record.holder} is decomposing {todo_id}", code="claimed")
    umbrella = dependencies.require_changeable(state, todo_id)
    if umbrella.status is Status.IN_REVIEW:
        raise Conflict(f"{todo_id} is in review", f"loopx todo show {todo_id}", "status")
    return umbrella


def _create(
    tx: Transaction, umbrella: Todo, children: Sequence[Child], earlier: Mapping[str, str]
) -> dict[str, str]:
    """Make the children that `earlier` lacks, and return the ids of all by their keys."""
    keys = Counter(limits.identifier(child.key, "a child's key") for child in children)
    if twice := [key for key, count in keys.items() if count > 1]:
        raise BadInput(f"two children have the key {twice[0]}")
    new = [child for child in children if child.key not in earlier]
    ids = Counter([*earlier.values(), *(child.todo_id for child in new if child.todo_id)])
    if twice := [todo_id for todo_id, count in ids.items() if count > 1]:
        raise BadInput(f"two children have the id {twice[0]}")
    made, existing = dict(earlier), {todo_id for todo_id in ids if tx.get(Todo, todo_id)}
    for child in new:
        try:
            made[child.key] = creation.add(
                tx, _request(umbrella, child), allow_duplicate=True
            ).todo_id
        except BadInput as error:
            raise BadInput(f"child {child.key}: {error}", error.hint) from None
    for child in new:  # only now, since a child may name a later one
        for name in child.blocked_by:
            if name not in made and not tx.get(Todo, name):
                raise BadInput(f"child {child.key}: {name[:80]!r} is neither a key nor a todo's id")
        blockers = dependencies.check_blockers(tx, (made.get(n, n) for n in child.blocked_by))
        todo = tx.require(Todo, made[child.key])
        if added := [blocker for blocker in blockers if blocker not in todo.blocked_by]:
            if child.todo_id in existing:
                dependencies.require_changeable(tx, todo.todo_id)
            todo = replace(todo, blocked_by=(*todo.blocked_by, *added))
            tx.put(dependencies.with_setter(tx, todo, added))
    return made


def _request(umbrella: Todo, child: Child) -> creation.NewTodo:
    return creation.NewTodo(
        child.title,
        todo_id=child.todo_id,
        parent_id=umbrella.todo_id,
        priority=umbrella.priority if child.priority is None else child.priority,
        description=child.description,
        labels=child.labels,
        action_kind=child.action_kind,
        repository=child.repository or umbrella.task_repository,
        write_scopes=child.write_scopes or umbrella.required_write_scopes,
        capabilities=child.capabilities,
        authority=[*umbrella.authority, *child.authority, *child.decision_scope.split()],
        reviewers=[*umbrella.reviewers, *child.reviewers],
        agent=child.agent,
        user=child.user,
        resume_when=child.resume_when,
    )


def _refuse_cycles(state: State, umbrella: Todo, children: Mapping[str, str]) -> None:
    """The umbrella is going to wait for its children, so none of them may wait for it."""

    def edges(todo_id: str) -> Collection[str]:
        if todo_id == umbrella.todo_id:
            return children.values()
        return dependencies.waits_for(state.require(Todo, todo_id))

    if cycle := graphs.find_cycle([umbrella.todo_id], edges):
        keys = {todo_id: key for key, todo_id in children.items()}
        path = [keys.get(todo_id, todo_id) for todo_id in cycle]
        raise BadInput(str(dependencies.cycle_error("blockers", path)), code="cycle")


def _wait_for(tx: Transaction, umbrella: Todo, children: Sequence[str]) -> None:
    umbrella = dependencies.depend(tx, umbrella.todo_id, children)
    if any(readiness.unmet(tx, umbrella)):
        blocking.enter(tx, umbrella, None)
