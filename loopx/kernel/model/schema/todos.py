"""The index's table of todos, and how each of its columns is read from a stored todo."""

import zlib
from collections.abc import Callable, Iterator
from enum import IntEnum

from loopx.kernel.model.actors import IMPORTER, agent_in, user_in
from loopx.kernel.model.folding import folded
from loopx.kernel.model.records import FINISHED, IN_FLIGHT, Stage, Status, TaskClass
from loopx_state import Column, Fields, Table

AFTER_TODO = "todo_done:"
AT_TIME = "at:"
NO_REPOSITORY = "\t"
"""In the column `repository`, where it can't be taken for a name."""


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
    """Not for what a backlog says is done: that happened elsewhere, at a time unknown."""
    is_work = todo["task_class"] == TaskClass.ADVANCEMENT_TASK
    is_own = "executors" in todo or todo.get("created_by") != IMPORTER
    return _since(todo) if is_work and is_own and todo["status"] == Status.DONE else None


def _of_size(name: str) -> Callable[[Fields], object]:
    return lambda todo: todo.get("delivery", {}).get("size", {}).get(name)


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


def _scope_key(todo: Fields) -> str:
    scopes = todo.get("required_write_scopes")
    return "\n".join([todo.get("task_repository", ""), *scopes]) if scopes else ""


TODOS = Table(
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
