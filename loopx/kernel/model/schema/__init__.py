"""What the kernel has indexed, so that no hot command walks past rows that it won't return."""

from collections.abc import Callable

from loopx.kernel.model.folding import folded
from loopx.kernel.model.records import NoteKind, RunStatus
from loopx.kernel.model.schema.queue import PARTITION, QUEUE, QueueState
from loopx.kernel.model.schema.todos import (
    AFTER_TODO,
    AT_TIME,
    NO_REPOSITORY,
    TODOS,
    BlockerWeight,
    at_or_above,
    at_or_below,
    condition_key,
    product_key,
    title_hash,
)
from loopx_state import Column, Fields, Schema, Table

__all__ = [
    "AFTER_TODO",
    "AT_TIME",
    "NO_REPOSITORY",
    "PARTITION",
    "SCHEMA",
    "BlockerWeight",
    "QueueState",
    "at_or_above",
    "at_or_below",
    "condition_key",
    "product_key",
    "title_hash",
]


def _until(end: str, name: str) -> Callable[[Fields], object]:
    return lambda record: None if end in record else record[name]


def _returned_at(note: Fields) -> str | None:
    is_return = note["kind"] == NoteKind.RETURN or note.get("name") == "changes_requested"
    return note["created_at"] if is_return else None


def _said(note: Fields) -> str | None:
    is_comment = note["kind"] in (NoteKind.COMMENT, NoteKind.REVIEW)
    return folded(note.get("text", "")) if is_comment else None


def _charged_usd(run: Fields) -> float:
    ended_well = run["status"] == RunStatus.SUCCEEDED
    return float(run.get("cost_usd", 0 if ended_well else run.get("cap_usd", 0)))


def _trusted_until(run: Fields) -> str | None:
    """A run may be lost from its deadline on or, if it rests on a process, at any time."""
    if "ended_at" in run:
        return None
    return "" if "process" in run or "supervisor" in run else str(run["expires_at"])


def _failed_at(run: Fields) -> str | None:
    has_failed = run["status"] in (RunStatus.FAILED, RunStatus.TIMED_OUT) and "refusal" not in run
    return run.get("ended_at") if has_failed else None


def _has_flaky(run: Fields) -> bool:
    return any("flaky" in result for result in run.get("results", ()))


SCHEMA = Schema(
    version=11,
    tables=(
        Table("goals", (Column("parent_id"), Column("closed_at")), indexes=("parent_id",)),
        Table("agents"),
        TODOS,
        Table(
            "runs",
            (
                *map(Column, ("agent", "status", "started_at", "ended_at", "todo_id", "goal_id")),
                Column("charged_at", _until("is_free", "started_at")),
                Column("charged_usd", _charged_usd, "REAL"),
                Column("tokens", type="BIGINT"),
                Column("cost_usd", type="REAL"),
                Column("refused_at", lambda run: run.get("ended_at") if "refusal" in run else None),
                Column("failed_at", _failed_at),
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
                "failed_at",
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
    views=(QUEUE,),
)
