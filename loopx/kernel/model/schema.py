"""What the kernel has indexed, so that no hot command walks past rows that it won't return."""

import zlib
from collections.abc import Callable, Iterator
from enum import IntEnum, StrEnum, auto

from loopx.kernel.model.actors import agent_in, user_in
from loopx.kernel.model.folding import folded
from loopx.kernel.model.records import (
    FINISHED,
    IN_FLIGHT,
    NoteKind,
    RunStatus,
    Stage,
    Status,
    TaskClass,
)
from loopx_state import Column, Fields, Follow, Schema, Table, View

AFTER_TODO = "todo_done:"
AT_TIME = "at:"
NO_REPOSITORY = "\t"
"""In the column `repository`, where it can't be taken for a name."""


class QueueState(StrEnum):
    """Where a todo stands, whoever asks and whenever. It narrows searches; readiness decides."""

    FINISHED = auto()
    GATE = auto()
    MONITOR = auto()
    SPENT = auto()
    """A monitor that has run out, and waits for its owner to say what now."""
    ARMED = auto()
    """Work that was let go until its monitor is due."""
    LOST = auto()
    FINALIZING = auto()
    HELD = auto()
    RUNNING = auto()
    REVIEW = auto()
    """An agent is to review it."""
    PERSON_REVIEW = auto()
    LANDING = auto()
    """It waits for the merge queue, to be checked or landed."""
    DEAD_END = auto()
    """It waits for something that was cancelled."""
    BEHIND_PARKED = auto()
    PARKED = auto()
    DEFERRED = auto()
    BLOCKED_ON_PERSON = auto()
    BLOCKED_ON_AGENT = auto()
    FOR_PERSON = auto()
    """A person owns it, and could start it."""
    WAITING = auto()
    GATED = auto()
    QUEUED = auto()


class BlockerWeight(IntEnum):
    """How badly a todo holds up whatever awaits it."""

    NOT = 0
    GATE = 1
    WORK = 2
    PARKED = 3
    CANCELLED = 4


def title_hash(goal_id: str, parent_id: str | None, title: str) -> int:
    return zlib.crc32(f"{goal_id} {parent_id} {title}".encode())


def at_or_above(todo_id: str) -> str:
    """SQL for the ids of a todo and of its parents, the nearest first."""
    return (
        f"WITH RECURSIVE above (id) AS (SELECT {todo_id} UNION SELECT p.parent_id FROM todos p "
        "JOIN above ON p.key = above.id WHERE p.parent_id IS NOT NULL) SELECT id FROM above"
    )


def at_or_below(todo_ids: str) -> str:
    """SQL for the ids of some todos and of their descendants."""
    return (
        f"WITH RECURSIVE below (id) AS (SELECT key FROM todos WHERE key IN ({todo_ids}) UNION "
        "SELECT c.key FROM todos c JOIN below ON c.parent_id = below.id) SELECT id FROM below"
    )


def condition_key(condition: str) -> str:
    """Event keys ignore case: a wait for `Owner/Repo` must not miss the event of `owner/repo`."""
    return condition if condition.startswith((AFTER_TODO, AT_TIME)) else condition.casefold()


def product_key(product: str) -> str:
    return product.casefold().rstrip("/")


def _product_keys(todo: Fields) -> Iterator[str]:
    """Each product and, for a URL, the pages above it: `.../12/files?w=1` is also `.../12`."""
    for product in map(product_key, todo.get("products", ())):
        yield product
        if "://" in product:
            parts = product.partition("?")[0].partition("#")[0].split("/")
            yield from ("/".join(parts[:end]) for end in range(4, len(parts) + 1))


def _while_open(read: Callable[[Fields], object]) -> Callable[[Fields], object]:
    return lambda todo: None if todo["status"] in FINISHED else read(todo)


def _until(end: str, name: str) -> Callable[[Fields], object]:
    return lambda record: None if end in record else record[name]


def _awaits(todo: Fields) -> list[str]:
    condition = todo.get("resume_when", "")
    after = [condition.removeprefix(AFTER_TODO)] if condition.startswith(AFTER_TODO) else []
    return [*todo.get("blocked_by", ()), *todo.get("gates", ()), *after]


def _authority_in_force(todo: Fields) -> list[str]:
    """What open todos need, and the approvals that the upkeep of a product can still inherit."""
    if todo["status"] not in FINISHED:
        return list(todo.get("authority", ()))
    return list(todo.get("approved", ())) if "products" in todo else []


def _blocker_weight(todo: Fields) -> BlockerWeight:
    status = todo["status"]
    if todo["task_class"] == TaskClass.USER_GATE:
        return BlockerWeight.NOT if status in FINISHED else BlockerWeight.GATE
    if status == Status.DONE:
        return BlockerWeight.WORK if "finalize_pending" in todo else BlockerWeight.NOT
    if status == Status.BACKLOG and "resume_when" not in todo:
        return BlockerWeight.PARKED
    return BlockerWeight.CANCELLED if status == Status.CANCELLED else BlockerWeight.WORK


def _since(todo: Fields) -> str:
    return str(todo.get("moved_at") or todo["created_at"])


def _turn(todo: Fields) -> str:
    """The agent that has to act next, or empty if any agent or a person may."""
    other = todo.get("reviewer") or todo.get("route", {}).get("owner", "")
    return agent_in(other) or str(todo.get("claimed_by", ""))


def _routed_to(todo: Fields) -> str | None:
    """Whether its reviewer, or the owner of its route, is an agent or a person."""
    other = todo.get("reviewer") or todo.get("route", {}).get("owner")
    return other and ("agent" if agent_in(other) else "person")


def _for_user(todo: Fields) -> str | None:
    """The one person whose turn it is."""
    other = todo.get("reviewer") or todo.get("route", {}).get("owner")
    name = user_in(other) if other else todo.get("assignee_user")
    return name and name.casefold()


def _person_reviewer(todo: Fields) -> str | None:
    """The next person among its reviewers."""
    return next(filter(user_in, todo.get("reviewers", ())[len(todo.get("approvals", ())) :]), None)


def _gist(todo: Fields) -> int | None:
    """A checksum of what a person lets through by approving one of its gates."""
    if "gates" not in todo:
        return None
    names = ("todo_id", "title", "description", "authority", "required_write_scopes")
    what = [*map(todo.get, names), todo.get("delivery", {}).get("commit")]
    return zlib.crc32(repr(what).encode())


def _barred(todo: Fields) -> str:
    """The agents that are to review it, and so aren't given it."""
    stages = () if "claimed_by" in todo else todo.get("reviewers", ())
    return "\n".join(sorted(filter(agent_in, stages)))


def _repository(todo: Fields) -> str:
    return NO_REPOSITORY if "no_repository" in todo else str(todo.get("task_repository", ""))


def _outcome(todo: Fields) -> str:
    """How work that is done was finished. Empty if nothing was checked."""
    delivery = todo.get("delivery", {})
    is_shown = "checks" in delivery or delivery.get("stage") == Stage.UNCHANGED
    is_final = delivery.get("stage") in (Stage.LANDED, Stage.UNCHANGED, Stage.ON_BRANCH)
    return str(delivery["stage"]) if is_shown and is_final else ""


def _done_at(todo: Fields) -> str | None:
    is_work = todo["task_class"] == TaskClass.ADVANCEMENT_TASK
    return _since(todo) if is_work and todo["status"] == Status.DONE else None


def _of_size(name: str) -> Callable[[Fields], object]:
    return lambda todo: todo.get("delivery", {}).get("size", {}).get(name)


def _returned_at(note: Fields) -> str | None:
    is_return = note["kind"] == NoteKind.RETURN or note.get("name") == "changes_requested"
    return note["created_at"] if is_return else None


def _said(note: Fields) -> str | None:
    is_comment = note["kind"] in (NoteKind.COMMENT, NoteKind.REVIEW)
    return folded(note.get("text", "")) if is_comment else None


def _on_forge(todo: Fields) -> bool | None:
    """Whether a forge may have news for it, or is owed something."""
    pull = todo.get("pull", {})
    has_issue = "issue" in todo and todo["status"] not in FINISHED
    return has_issue or ("pushed" in pull and "is_tidied" not in pull) or None


def _left_branch(todo: Fields) -> bool | None:
    """Whether it has ended on a branch that an agent may have published by itself."""
    is_left = "branch_host" in todo and not todo.keys() & {"has_worktree", "delivery"}
    has_pull = "pull" in todo or any("/pull/" in product for product in todo.get("products", ()))
    return (todo["status"] in FINISHED and is_left and (has_pull or "issue" in todo)) or None


def _charged_usd(run: Fields) -> float:
    ended_well = run["status"] == RunStatus.SUCCEEDED
    return float(run.get("cost_usd", 0 if ended_well else run.get("cap_usd", 0)))


def _trusted_until(run: Fields) -> str | None:
    """A run may be lost from its deadline on or, if it rests on a process, at any time."""
    if "ended_at" in run:
        return None
    return "" if "process" in run or "supervisor" in run else str(run["expires_at"])


def _has_flaky(run: Fields) -> bool:
    return any("flaky" in result for result in run.get("results", ()))


def _scope_key(todo: Fields) -> str:
    scopes = todo.get("required_write_scopes")
    return "\n".join([todo.get("task_repository", ""), *scopes]) if scopes else ""


_TODOS = Table(
    "todos",
    columns=(
        *map(Column, ("goal_id", "parent_id", "status", "task_class", "created_at", "created_by")),
        *map(Column, ("claimed_by", "assignee_user", "checkout_run_id", "proposal_key")),
        Column("resume_when", lambda todo: condition_key(todo.get("resume_when", "")) or None),
        Column("priority", type="INTEGER"),
        Column("blocker_weight", lambda todo: int(_blocker_weight(todo)), "INTEGER"),
        Column(
            "open_waiver", _while_open(lambda t: t.get("waives") and condition_key(t["waives"]))
        ),
        Column("lost_run"),
        Column("open_undo", _while_open(lambda todo: todo.get("undoes"))),
        Column(
            "left_worktree",
            lambda t: ("has_worktree" in t and t["status"] in FINISHED) or None,
            "INTEGER",
        ),
        Column("since", _since),
        Column("settled_at", lambda todo: None if _blocker_weight(todo) else _since(todo)),
        Column("turn", _turn),
        Column("routed_to", _routed_to),
        Column("for_user", _while_open(_for_user)),
        Column("person_reviewer", _while_open(_person_reviewer)),
        Column("gist", _gist, "BIGINT"),
        Column("done_at", _done_at),
        Column("done_as", lambda todo: todo.get("delivery", {}).get("stage", "")),
        *(Column(lines, _of_size(lines), "INTEGER") for lines in ("insertions", "deletions")),
        Column("pull_opened_at", lambda todo: todo.get("pull", {}).get("opened_at")),
        Column("title_words", lambda todo: folded(todo["title"])),
        Column("description_words", lambda todo: folded(todo.get("description", ""))),
        Column("open_repository", _while_open(lambda todo: todo.get("task_repository"))),
        Column(
            "open_title",
            _while_open(lambda t: title_hash(t["goal_id"], t.get("parent_id"), t["title"])),
            "BIGINT",
        ),
        Column("open_child_of", _while_open(lambda todo: todo.get("parent_id"))),
        Column("needs", lambda todo: "\n".join(sorted(todo.get("required_capabilities", ())))),
        Column("scope_key", _scope_key),
        Column("barred", _barred),
        Column("repository", _repository),
        Column("outcome", _outcome),
        Column("left_branch", _left_branch, "INTEGER"),
        Column("on_forge", _on_forge, "INTEGER"),
        Column(
            "in_flight",
            lambda t: t.get("delivery", {}).get("stage") in IN_FLIGHT or None,
            "INTEGER",
        ),
    ),
    lists=(
        Column("awaits", _while_open(_awaits)),
        Column("authority", _authority_in_force),
        Column("subjects"),
        Column("products", _product_keys),
        Column(
            "left_checkouts", lambda t: t.get("checkout_hosts") if t["status"] in FINISHED else None
        ),
    ),
    indexes=(
        "open_title",
        "parent_id",
        "open_child_of",
        "checkout_run_id",
        "resume_when",
        "proposal_key",
        "open_repository",
        "open_waiver",
        "lost_run",
        "left_worktree",
        "in_flight",
        "open_undo",
        "on_forge",
        "left_branch",
        "for_user",
        "person_reviewer",
        "done_at, goal_id, done_as, insertions, deletions",
        "pull_opened_at",
    ),
)

PARTITION = ("queue_state", "owner", "goal_id", "needs", "barred", "repository")
"""Todos that agree on these are stopped together by a work mode, a quota, a capability or a
repository.
"""

_QUEUE = View(
    "queue",
    source="todos",
    columns=(
        *map(
            Column,
            (*PARTITION, "status", "task_class", "outcome", "scope_key", "due_at", "created_at"),
        ),
        Column("since"),
        Column("priority", type="INTEGER"),
        Column("seq", type="INTEGER"),
        Column("held", type="INTEGER"),
    ),
    select=f"""
        SELECT t.key,
            CASE
                WHEN t.status = 'done' AND t.blocker_weight > 0 THEN 'finalizing'
                WHEN t.status IN ('done', 'cancelled') THEN 'finished'
                WHEN t.task_class = 'user_gate' THEN 'gate'
                WHEN t.checkout_run_id IS NOT NULL THEN 'running'
                WHEN t.held THEN 'held'
                WHEN t.lost_run IS NOT NULL THEN 'lost'
                WHEN t.task_class = 'continuous_monitor' AND t.status = 'todo'
                    THEN CASE WHEN t.due_at IS NULL THEN 'spent' ELSE 'monitor' END
                WHEN t.obstacle = {BlockerWeight.CANCELLED} AND t.assignee_user IS NOT NULL
                    THEN 'for_person'
                WHEN t.obstacle = {BlockerWeight.CANCELLED} THEN 'dead_end'
                WHEN t.blocker_weight = {BlockerWeight.PARKED} THEN 'parked'
                WHEN t.status = 'in_review' AND t.routed_to = 'agent' THEN 'review'
                WHEN t.status = 'in_review' AND t.routed_to = 'person' THEN 'person_review'
                WHEN t.routed_to = 'agent' THEN 'blocked_on_agent'
                WHEN t.routed_to = 'person' THEN 'blocked_on_person'
                WHEN t.obstacle = {BlockerWeight.PARKED} AND t.assignee_user IS NOT NULL
                    THEN 'for_person'
                WHEN t.obstacle = {BlockerWeight.PARKED} THEN 'behind_parked'
                WHEN t.status = 'backlog' THEN 'deferred'
                WHEN t.obstacle = {BlockerWeight.WORK} THEN 'waiting'
                WHEN t.obstacle = {BlockerWeight.GATE} THEN 'gated'
                WHEN t.status = 'in_review' THEN 'landing'
                WHEN t.due_at IS NOT NULL THEN 'armed'
                WHEN t.assignee_user IS NOT NULL THEN 'for_person'
                WHEN t.status = 'blocked' THEN 'waiting'
                ELSE 'queued'
            END,
            t.turn, t.goal_id, t.needs, t.barred, t.repository,
            t.status, t.task_class, t.outcome, t.scope_key, t.due_at, t.created_at,
            CASE WHEN t.freed_at > t.since THEN t.freed_at ELSE t.since END,
            t.priority, t.seq, CAST(t.held AS INTEGER)
        FROM (
            SELECT key, seq, status, task_class, goal_id, turn, needs, scope_key, priority,
            created_at, since, blocker_weight, checkout_run_id, lost_run, assignee_user,
            routed_to, barred, repository, outcome, (
                SELECT max(other.blocker_weight) FROM todos_awaits a
                JOIN todos other ON other.key = a.value WHERE a.key = todos.key
            ) AS obstacle, (
                SELECT max(other.settled_at) FROM todos_awaits a
                JOIN todos other ON other.key = a.value WHERE a.key = todos.key
            ) AS freed_at,
            (SELECT m.due_at FROM monitors m WHERE m.key = todos.key) AS due_at,
            CASE WHEN EXISTS (SELECT 1 FROM holds WHERE active = 1) THEN EXISTS (
                SELECT 1 FROM ({at_or_above("todos.key")}) AS up
                CROSS JOIN holds h WHERE h.key = up.id AND +h.active = 1
            ) ELSE false END AS held
            FROM todos WHERE {{where}}
            LIMIT -1 OFFSET 0  -- or SQLite would work out each subquery again for every use
        ) AS t
    """,
    follows=(
        Follow("todos", "blocker_weight", "SELECT key FROM todos_awaits WHERE value IN ({keys})"),
        Follow("todos", "settled_at", "SELECT key FROM todos_awaits WHERE value IN ({keys})"),
        Follow("todos", "parent_id", at_or_below("{keys}")),
        Follow("holds", "active", at_or_below("{keys}")),
        Follow("monitors", "due_at", "SELECT key FROM todos WHERE key IN ({keys})"),
    ),
    counted=(*PARTITION, "status", "task_class", "outcome"),
    indexes=(
        f"{', '.join(PARTITION)}, priority, created_at, seq, scope_key, since",
        "due_at, owner",
    ),
)

SCHEMA = Schema(
    version=10,
    tables=(
        Table("goals", (Column("parent_id"), Column("closed_at")), indexes=("parent_id",)),
        Table("agents"),
        _TODOS,
        Table(
            "runs",
            (
                *map(Column, ("agent", "status", "started_at", "ended_at", "todo_id", "goal_id")),
                Column("charged_at", _until("is_free", "started_at")),
                Column("charged_usd", _charged_usd, "REAL"),
                Column("tokens", type="BIGINT"),
                Column("cost_usd", type="REAL"),
                Column("refused_at", lambda run: run.get("ended_at") if "refusal" in run else None),
                Column("live", _until("ended_at", "agent")),
                Column("trusted_until", _trusted_until),
            ),
            indexes=(
                "live",
                "trusted_until",
                "agent, ended_at",
                "todo_id",
                "charged_at, agent, goal_id, charged_usd, tokens, cost_usd",
                "refused_at",
            ),
        ),
        Table(
            "leases",
            (
                *map(Column, ("goal_id", "taken_at", "released_at", "checkout", "todo_id")),
                Column("live", _until("released_at", "todo_id")),
            ),
            indexes=("live", "released_at, goal_id", "checkout", "todo_id"),
        ),
        Table(
            "grants", (Column("goal_id"), Column("expires_at")), indexes=("goal_id", "expires_at")
        ),
        Table(
            "monitors",
            (
                Column("due_at"),
                Column("armed_until", lambda m: m.get("due_at") and m.get("timeout_at")),
            ),
            indexes=("armed_until",),
        ),
        Table(
            "actions",
            (Column("todo_id"), Column("open_subject", _until("resolved_at", "subject"))),
            indexes=("open_subject", "todo_id"),
        ),
        Table("watches"),
        Table("clones"),
        Table("repositories"),
        Table(
            "check_runs",
            (Column("flaky_in", lambda r: r["repository"] if _has_flaky(r) else None),),
            indexes=("flaky_in",),
        ),
        Table("budgets"),
        Table("allowances"),
        Table("routines"),
        Table("extensions"),
        Table(
            "outbox",
            (*map(Column, ("provider", "state", "next_at")), Column("attempts", type="INTEGER")),
            indexes=("next_at", "state"),
        ),
        Table(
            "wakes",
            (
                *map(Column, ("agent", "todo_id")),
                Column("pending", _until("delivered_at", "agent")),
                Column(
                    "calling",
                    lambda w: w["agent"] if "called_in" in w and "delivered_at" not in w else None,
                ),
            ),
            indexes=("pending, todo_id", "calling"),
        ),
        Table(
            "notes",
            (
                *map(Column, ("todo_id", "kind", "created_at", "name")),
                Column("revision", type="INTEGER"),
                Column("returned_at", _returned_at),
                Column("words", _said),
            ),
            indexes=("todo_id, kind", "name, todo_id, revision", "returned_at", "words, todo_id"),
        ),
        Table(
            "holds",
            (Column("active", lambda hold: "lifted_at" not in hold, "INTEGER"),),
            indexes=("active",),
        ),
        Table("plans", (Column("pending", type="INTEGER"),), indexes=("pending",)),
        Table(
            "decompositions",
            (
                Column("todo_id"),
                Column("revision", type="INTEGER"),
                Column("in_flight", _until("completed", "todo_id")),
            ),
            indexes=("todo_id", "in_flight"),
        ),
        Table(
            "rewards",
            (
                Column("todo_id"),
                Column("lesson_for", lambda r: r.get("goal_id", "") if "lesson" in r else None),
            ),
            indexes=("todo_id", "lesson_for"),
        ),
        Table("settings"),
    ),
    views=(_QUEUE,),
)
