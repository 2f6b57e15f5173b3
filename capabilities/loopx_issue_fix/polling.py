"""The poll lane: read the PRs of an agent's due monitors, execute, and arm the monitors again."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from typing import NamedTuple

from loopx.capability import (
    BadInput,
    Call,
    Conflict,
    Execution,
    OutsideFailure,
    Reading,
    Refused,
    TodoFacts,
    execute,
    read,
)
from loopx_issue_fix import lifecycle, proposals, pulls, references, rows
from loopx_issue_fix.github import Denied, Failure, Unauthorized, connect
from loopx_issue_fix.lifecycle import Result
from loopx_issue_fix.references import Ref
from loopx_packs.issue_fix import PullRequestRow

Seen = Mapping[str, PullRequestRow | Failure]


class Round(NamedTuple):
    monitors: int
    results: list[Result]
    failures: dict[str, Failure]
    """By PR. Nothing was written about these."""

    def require_some_read(self) -> None:
        if self.failures and not self.results:
            first = next(iter(self.failures.values()))
            message = f"no PR could be read, so the monitors will look again later: {first}"
            raise OutsideFailure(message, first.hint, first.code)


def poll(call: Call, goal_id: str | None) -> Round:
    with read(call, goal_id) as reading:
        monitors = reading.due_monitors(proposals.WATCH)
        hosts = _by_host(reading, (subject for todo in monitors for subject in todo.subjects))
    seen = {key: row for host, refs in hosts.items() for key, row in _observe(host, refs).items()}
    done = Round(len(monitors), [], {})
    for goal in dict.fromkeys(monitor.goal_id for monitor in monitors):
        with ExitStack() as stack:
            try:
                execution = stack.enter_context(execute(call, goal))
            except (Refused, Conflict):  # paused or closed during the read, so nothing is due
                continue
            still_due = {todo.todo_id for todo in execution.due_monitors(proposals.WATCH)}
            for monitor in monitors:
                if monitor.goal_id == goal and monitor.todo_id in still_due:
                    _serve(execution, monitor, seen, done)
            _report(execution, seen)
    return done


def _report(execution: Execution, seen: Seen) -> None:
    """One PR that is gone is no outage."""
    failures = [row for row in seen.values() if isinstance(row, Failure)]
    if not failures or len(failures) < len(seen):
        execution.report_outage("pull-requests", None)
        return
    first = failures[0]
    problem = f"GitHub's pull requests can't be read: {first}. {first.hint}".strip()
    execution.report_outage("pull-requests", problem, isinstance(first, Unauthorized))


def _by_host(reading: Reading, subjects: Iterable[str]) -> dict[str | None, list[Ref]]:
    hosts = defaultdict(list)
    for subject in subjects:
        with suppress(BadInput):
            ref = references.identify([references.pull(subject, "a subject")])
            row = rows.pull(reading, ref.key)
            hosts[row.host if row else None].append(ref)
    return hosts


def _observe(host: str | None, refs: Sequence[Ref]) -> Seen:
    try:
        with connect(host) as github:
            return {ref.key: row for ref, row in pulls.observe_all(github, refs).items()}
    except BadInput as error:  # a wrong setting mustn't leave the monitors due
        return {ref.key: Denied(str(error), error.hint) for ref in refs}


def _serve(execution: Execution, monitor: TodoFacts, seen: Seen, done: Round) -> None:
    results, failures = [], {}
    # A PR that has left the monitor since the read has been seen more recently by someone else.
    still_listed = set(execution.todo(monitor.todo_id).subjects)
    for subject in (subject for subject in monitor.subjects if subject in still_listed):
        row = seen.get(subject) or Denied(f"{subject} is not a PR's key, such as owner/repo#12")
        if isinstance(row, Failure):
            failures[subject] = row
        else:
            results.append(lifecycle.execute(execution, row, None))
    wait = max((failure.wait for failure in failures.values()), default=None)
    execution.polled(monitor.todo_id, any(result.changed for result in results), wait)
    done.results.extend(results)
    done.failures.update(failures)
