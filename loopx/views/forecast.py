"""What isn't in the inbox yet, but will wait for a person once the work before it is done."""

from collections.abc import Iterator
from datetime import datetime
from shlex import quote

from loopx.kernel.model.actors import user_in
from loopx.kernel.model.records import Grant, Land, Repository, Todo
from loopx.kernel.model.schema import QueueState
from loopx.kernel.model.state import State
from loopx.kernel.model.times import on_the_clock
from loopx.kernel.todos import authority, readiness
from loopx.views import items
from loopx.views.items import Item
from loopx.views.parts import Part

_AHEAD = "queue_state NOT IN ('parked', 'finished', 'finalizing')"


def coming(state: State, until: datetime, limit: int) -> Part[Item]:
    """The first `limit` of each kind. `until` is how far to look for grants that expire."""
    reviews, reviews_total = _first(
        state, "t.person_reviewer > ''", f"queue_state <> '{QueueState.PERSON_REVIEW}'", limit
    )
    own, own_total = _first(
        state,
        "t.for_user > '' AND t.assignee_user IS NOT NULL AND t.routed_to IS NULL",
        f"queue_state <> '{QueueState.FOR_PERSON}'",
        limit,
    )
    others = [*_merges(state), *_expiring(state, until), *_authority(state)]
    found = [*others[:limit], *map(_review, reviews), *map(_assigned, own)]
    return Part(found, len(others) + reviews_total + own_total)


def open_work(state: State) -> int:
    """The todos that are neither finished nor parked."""
    work = "FROM queue_counts WHERE task_class = 'advancement_task'"
    return int(state.value(f"SELECT total(n) {work} AND {_AHEAD}"))


def _first(state: State, indexed: str, standing: str, limit: int) -> tuple[list[Todo], int]:
    where = f"{indexed} AND {standing} AND {_AHEAD}"
    those = f"FROM todos t CROSS JOIN queue q ON q.key = t.key WHERE {where}"
    keys = state.select(f"SELECT t.key {those} ORDER BY +t.priority, +t.seq LIMIT ?", limit)
    return state.todos(key for (key,) in keys), state.value(f"SELECT count(*) {those}")


def _review(todo: Todo) -> Item:
    person = next(r for r in todo.reviewers[len(todo.approvals) :] if user_in(r))
    return items.about(todo, "review", f"{person} is to review it")


def _assigned(todo: Todo) -> Item:
    return items.about(todo, "assigned", f"it is assigned to {todo.assignee_user}")


def _authority(state: State) -> Iterator[Item]:
    """Most todos get their gate when they are added. What goes public gets it with its diff."""
    ungated = (
        "FROM todos_authority a CROSS JOIN todos t ON t.key = a.key "
        "WHERE +t.status IN ('todo', 'blocked') AND t.gist IS NULL"
    )
    for scope, goal_id in state.select(f"SELECT DISTINCT a.value, t.goal_id {ungated}"):
        if authority.is_granted(state, goal_id, scope):
            continue
        sql = f"SELECT t.key {ungated} AND a.value = ? AND t.goal_id = ?"
        for todo in state.todos(key for (key,) in state.select(sql, scope, goal_id)):
            # With nothing before it, it is in the inbox already.
            if scope in authority.missing(state, todo) and readiness.awaited(state, todo.key):
                command = _granting(scope, goal_id)
                yield items.about(todo, "authority", f"it needs the permission {scope}", command)


def _granting(scope: str, goal_id: str) -> str:
    return f"loopx authority grant {quote(scope)} --goal {goal_id}"


def _expiring(state: State, until: datetime) -> Iterator[Item]:
    for grant in state.find(Grant, "expires_at > ? AND expires_at < ?", state.now, until):
        needed = state.select("SELECT DISTINCT value FROM todos_authority")
        if grant.expires_at and any(authority.covers(grant.scope, scope) for (scope,) in needed):
            detail = f"it expires at {on_the_clock(grant.expires_at, state.now)}"
            command = _granting(grant.scope, grant.goal_id)
            yield Item(grant.goal_id, f"The permission {grant.scope}", "grant", detail, command)


def _merges(state: State) -> Iterator[Item]:
    for repository in state.every(Repository):
        if repository.land is Land.PR and not repository.auto_merge and open_work(state):
            detail = "a person has to merge each before what depends on it can start"
            command = f"loopx repo set {repository.name} --auto-merge"
            yield Item(repository.name, "Its pull requests", "pull_request", detail, command)
