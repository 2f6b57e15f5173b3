"""Records as programs see them in `--json`. These keys are a contract."""

from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from loopx.kernel.model.actors import BOARD
from loopx.kernel.model.codec import encode
from loopx.kernel.model.reasons import Reason
from loopx.kernel.model.records import (
    Action,
    Agent,
    Budget,
    CheckResult,
    Delivery,
    Goal,
    Land,
    Message,
    Monitor,
    Note,
    Repository,
    Reward,
    Routine,
    Run,
    Sandbox,
    Stage,
    Todo,
    Wake,
)
from loopx.kernel.team.budgets import Spending
from loopx.views.text import clip, dumps, encodable

if TYPE_CHECKING:
    from loopx.kernel.work.should_run import Answer

Shape = dict[str, Any]

ANSWER_BYTES = 1000

_TODO = (
    *("todo_id", "title", "status", "task_class", "action_kind", "priority", "goal_id"),
    *("parent_id", "blocked_by", "gates", "route", "resume_when", "labels"),
    *("claimed_by", "assignee_user", "checkout_run_id", "execution_run_id"),
    *("task_repository", "required_write_scopes", "required_capabilities", "decision_scope"),
    *("approved", "subjects", "source_id", "products", "no_followup"),
    *("reviewers", "reviewer", "approvals", "review_rounds", "finalize_pending"),
    *("checks", "prove", "no_repository", "undoes", "issue_url", "delivery"),
    *("options", "answer", "decision", "decided_by", "reason", "created_by", "created_at"),
)
_LONG = ("description", "evidence")
_BRIEF = (
    *("todo_id", "title", "status", "task_class", "action_kind", "priority", "goal_id"),
    "claimed_by",
)


def todo(record: Todo, names: tuple[str, ...] = (*_TODO, *_LONG)) -> Shape:
    fields = encode(record)
    if record.authority:  # several are joined with spaces, which no scope contains
        fields["decision_scope"] = " ".join(record.authority)
    if record.is_answered:
        fields["answer"] = record.reason
    if record.issue:
        fields["issue_url"] = record.issue.url
    if record.delivery:
        fields["delivery"] = delivery(record, record.delivery)
    return _picked(fields, names)


def delivery(record: Todo, last: Delivery) -> Shape:
    """Work that was sent back, or is finished and left on its branch, is at no stage."""
    return {
        "stage": None if last.stage in (Stage.RETURNED, Stage.ON_BRANCH) else last.stage.value,
        "branch": last.branch or record.branch,
        "commit": last.commit,
        "landed_commit": last.landed_commit,
        "pr_url": (record.pull.url or None) if record.pull else None,
        "failures": last.failures,
        "summary": last.words,
        "checks": [
            _picked(check(result), ("command", "passed", "flaky")) for result in last.checks
        ],
    }


def check(result: CheckResult) -> Shape:
    own = {
        name: getattr(result, name)
        for name in ("command", "passed", "exit_code", "seconds", "tail")
    }
    return own | ({"flaky": True} if result.flaky else {})


def repository(record: Repository, directory: Path) -> Shape:
    names = ("name", "target", "land", "remote", "setup", "copy", "checks", "protect", "tests")
    return {name: getattr(record, name) for name in names} | {
        "path": encodable(str(directory)),
        "check_timeout_seconds": record.check_timeout,
        **sandbox(record.sandbox),
        **(_forge(record) if record.land is Land.PR else {}),
    }


def _forge(record: Repository) -> Shape:
    own = {name: getattr(record, name) for name in ("forge", "push_remote", "auto_merge")}
    return own | {"issues": record.issue_label}


def listed(record: Todo) -> Shape:
    return todo(record, _TODO)


def monitor(record: Todo, clock: Monitor) -> Shape:
    bounds = ("attempts", "max_attempts", "timeout_at", "policy", "exhausted")
    times = _picked(encode(clock), ("due_at", "polled_at", "unchanged_polls", *bounds))
    return listed(record) | times | {"cadence_seconds": clock.cadence}


def goal(record: Goal) -> Shape:
    names = ("goal_id", "title", "parent_id", "mode", "description", "outcome", "created_at")
    return _picked(encode(record), names) | {"status": "closed" if record.closed_at else "open"}


def agent(record: Agent) -> Shape:
    always = {name: getattr(record, name) for name in ("name", "capabilities", "mode", "retired")}
    profile = (
        *("command", "adapter", "url", "directory", "requires_env", "max_runs", "run_cap_usd"),
        *("cheap_command", "cheap_model", "limited_until", "model", "fallback", "reports_to"),
    )
    timeout = {"timeout_seconds": record.timeout} if record.timeout else {}
    limits = _picked(encode(record), ("max_memory", "max_processes"))
    return always | _picked(encode(record), profile) | timeout | limits | sandbox(record.sandbox)


def sandbox(record: Sandbox | None) -> Shape:
    fields = encode(record) if record else {}
    return {"sandbox" if name == "switch" else name: value for name, value in fields.items()}


def run(record: Run) -> Shape:
    names = (
        *("run_id", "agent", "status", "todo_id", "started_at", "expires_at", "ended_at"),
        *("summary", "report", "cost_usd", "tokens", "status_only", "output_at", "snoozed_until"),
        *("goal_id", "reason", "cap_usd"),
    )
    pid = {"pid": record.process.pid} if record.process else {}
    confined = {"confined": record.confined} if record.by_heartbeat else {}
    return _picked(encode(record), names) | pid | confined


def action(record: Action) -> Shape:
    status = "resolved" if record.resolved_at else "open"
    fields = {name: value for name, value in encode(record).items() if name != "note"}
    return fields | {"owner": record.owner or BOARD, "status": status}


def budget(record: Budget, spent: Spending) -> Shape:
    limit = _picked(encode(record), ("per", "agent", "goal_id", "usd", "tokens", "runs"))
    used = {"usd": spent.usd, "tokens": spent.tokens, "runs": spent.runs}
    return limit | {"spent": used, "resets_at": spent.end}


def routine(record: Routine, next_at: datetime | None) -> Shape:
    own = _picked(
        encode(record), ("routine_id", "cron", "catch_up", "last_todo_id", "sends_digest")
    )
    made = todo(record.template, ("title", "goal_id", "priority", "claimed_by", "assignee_user"))
    return own | made | {"tz": record.zone, "next_at": next_at}


def message(record: Message) -> Shape:
    names = ("message_id", "provider", "state", "text", "created_at", "attempts", "next_at")
    return _picked(encode(record), (*names, "receipt", "error"))


def reason(found: Reason) -> Shape:
    return {"code": found.code, "detail": found.detail, "hint": found.hint}


def answer(found: "Answer") -> Shape:
    """It goes into a prompt on every beat, so its title gives way to keep it within 1 KB."""
    short = len(found.next_command.encode()) <= 200
    fields: Shape = {
        "should_run": found.should_run,
        "decision": found.decision,
        "reason": clip(found.reason, 200),
        "todo": found.todo and todo(found.todo, _BRIEF) | {"title": ""},
        "next_command": found.next_command if short else "loopx status",
        "retry_after_seconds": found.retry_after_seconds,
    }
    if found.todo:
        fields["todo"]["title"] = clip(found.todo.title, ANSWER_BYTES - len(dumps(fields)) - 12)
    return fields


def note(record: Note | Reward) -> Shape:
    return {name: value for name, value in encode(record).items() if name != "commit"}


def wake(record: Wake) -> Shape:
    return {name: value for name, value in encode(record).items() if name != "called_in"}


def filled(entry: NamedTuple) -> Shape:
    return {name: value for name, value in entry._asdict().items() if value}


def _picked(fields: Mapping[str, Any], names: tuple[str, ...]) -> Shape:
    return {name: fields[name] for name in names if name in fields}
