"""Decision scopes, and whether a todo or an actor has the authority that it needs."""

import re
from collections.abc import Iterable

from loopx.kernel.model import limits
from loopx.kernel.model.errors import BadInput, Refused
from loopx.kernel.model.lists import distinct
from loopx.kernel.model.records import Grant, Run, Status, Todo, replace
from loopx.kernel.model.state import State, placeholders
from loopx.kernel.team import agents, confinement, goals, managers, modes
from loopx.kernel.todos import holds


def parse_scope(scope: str) -> str:
    scope = limits.token(scope, "a permission")
    if not re.fullmatch(r"[\w.-]+(:\S+)?", scope) or scope.startswith("-"):
        raise BadInput(f"the permission {scope!r} is not KIND or KIND:KEY, such as publish")
    return scope


def parse_scopes(scopes: Iterable[str]) -> tuple[str, ...]:
    return limits.tokens(map(parse_scope, scopes), "permission")


def covers(granted: str, scope: str) -> bool:
    return scope == granted or scope.startswith(f"{granted}:")


def grants(state: State, goal_id: str) -> list[Grant]:
    """The grants in force for a goal: its own and its parents'."""
    chain = [goal.goal_id for goal in goals.chain(state, goal_id)]
    found = state.find(Grant, f"goal_id IN ({placeholders(chain)})", *chain)
    return [grant for grant in found if not grant.expires_at or grant.expires_at > state.now]


def is_granted(state: State, goal_id: str, scope: str) -> bool:
    return any(covers(grant.scope, scope) for grant in grants(state, goal_id))


def granted(state: State, todo: Todo) -> tuple[str, ...]:
    standing = (grant.scope for grant in grants(state, todo.goal_id))
    return distinct(*todo.approved, *standing)


def missing(state: State, todo: Todo) -> list[str]:
    return [
        scope
        for scope in (todo.authority if todo.is_work else ())
        if not any(covers(approved, scope) for approved in todo.approved)
        and not is_granted(state, todo.goal_id, scope)
    ]


def lacks(state: State, todo: Todo, scope: str) -> bool:
    """Whether a scope would be missing, if the todo needed it."""
    return bool(missing(state, replace(todo, authority=(scope,))))


def allows_acting(state: State, goal_id: str, scope: str, todo_id: str | None) -> bool:
    """Whether the calling agent may do now, in the outside world, what needs this scope."""
    agent, todo = agents.current(state), state.get(Todo, todo_id)
    is_theirs = todo and todo.claimed_by == agent.name and todo.status is not Status.CANCELLED
    if todo and (holds.obstacle(state, todo) or not is_theirs):
        return False
    goal_id = todo.goal_id if todo else goal_id
    if modes.obstacle_to_advancing(state, goal_id, agent):
        return False
    run = state.get(Run, state.actor.run)
    if run and (run.ended_at or run.status_only):
        return False
    once = todo.approved if todo and (todo.is_open or todo.products) else ()
    return is_granted(state, goal_id, parse_scope(scope)) or any(covers(a, scope) for a in once)


def require_may_change(state: State, todo: Todo) -> None:
    """An owned todo is changed only by that owner, its reviewer, a person, or with authority."""
    confinement.require_reach(state, todo)
    if not may_change(state, todo):
        raise Refused(
            f"{todo.todo_id} belongs to {todo.owner}; changing it needs a person, "
            f"or the permission lifecycle:{todo.todo_id}",
            "leave it to its owner" if state.actor.is_agent else "repeat it with --user NAME",
            "not_yours",
        )


def may_change(state: State, todo: Todo) -> bool:
    actor = state.actor
    if actor.is_person or todo.owner is None or actor.label in (todo.owner, todo.reviewer):
        return True
    return actor.is_agent and (
        managers.is_asked(state, todo)
        or is_granted(state, todo.goal_id, f"lifecycle:{todo.todo_id}")
    )
