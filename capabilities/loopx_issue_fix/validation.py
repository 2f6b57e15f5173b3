"""Running the command that shows a bug and its fix. Its words and its output are never kept."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from loopx.capability import (
    BadInput,
    Call,
    Checkout,
    Reading,
    Refused,
    TodoFacts,
    changed_paths,
    checkout_at,
    execute,
    read,
)
from loopx_issue_fix import rows
from loopx_packs.issue_fix import FEASIBILITY, FeasibilityRow, Proof, Trial

Phase = Literal["before", "after"]

MOST_FILES = 100

_STDERR = 2


class Check(NamedTuple):
    label: str
    phase: Phase
    command: Sequence[str]


class Finding(NamedTuple):
    check: Check
    todo_id: str
    trial: Trial
    issue: FeasibilityRow | None
    """None for a todo that came from no assessment, such as the fix of a failed check."""

    @property
    def is_as_expected(self) -> bool:
        proof = _with_trial(Proof(), self.check.phase, self.trial)
        return proof.has_failed_before or proof.passes


def run(call: Call, check: Check, directory: Path, todo_id: str | None) -> Finding:
    with read(call) as reading:
        todo = _held(reading, todo_id)
        issue = _issue(reading, todo)
    checkout = _checkout(directory, todo)
    # Listed first, since what the command leaves behind is no part of the patch.
    files = _changed(checkout, (issue and issue.revision) or checkout.head)
    status = _exit_status(check.command, directory)
    trial = Trial(exit_status=status, revision=checkout.head, changed_files=files)
    with execute(call, todo.goal_id) as execution:
        execution.record_evidence(todo.todo_id, evidence(check, trial))
        if issue := _issue(execution, todo):
            proof = _with_trial(issue.proofs.get(check.label, Proof()), check.phase, trial)
            issue = issue.model_copy(update={"proofs": {**issue.proofs, check.label: proof}})
            execution.put(FEASIBILITY, issue.key, issue.record())
    return Finding(check, todo.todo_id, trial, issue)


def evidence(check: Check, trial: Trial) -> str:
    return (
        f"{check.label}, {check.phase} the patch: exit {trial.exit_status} "
        f"at {(trial.revision or 'no commit')[:12]}; "
        f"changed: {', '.join(trial.changed_files) or 'nothing'}"
    )


def _with_trial(proof: Proof, phase: Phase, trial: Trial) -> Proof:
    """A pass counts only if it follows the failure."""
    return Proof(before=trial) if phase == "before" else Proof(before=proof.before, after=trial)


def _held(reading: Reading, todo_id: str | None) -> TodoFacts:
    held = [todo for todo in reading.held() if todo_id in (None, todo.todo_id)]
    if len(held) > 1:
        raise BadInput(f"the run holds {len(held)} todos", "name one with --todo")
    if not held:
        raise Refused(f"the run doesn't hold {todo_id or 'any todo'}", "loopx claim")
    return held[0]


def _issue(reading: Reading, todo: TodoFacts) -> FeasibilityRow | None:
    return next(filter(None, (rows.issue(reading, key) for key in todo.subjects)), None)


def _checkout(directory: Path, todo: TodoFacts) -> Checkout:
    checkout, repository = checkout_at(directory), todo.task_repository
    if checkout is None or (repository and not checkout.is_of(repository)):
        raise BadInput(
            f"{directory} is not a checkout of {repository or 'a git repository'}",
            "run it in the checkout where the work is, or name that with --dir",
        )
    return checkout


def _changed(checkout: Checkout, base: str | None) -> tuple[str, ...]:
    paths = changed_paths(checkout, base)
    if paths is None:
        raise BadInput(f"git can't tell what has changed in {checkout.top}", "git status")
    return tuple(os.fsencode(path).decode(errors="replace") for path in paths[:MOST_FILES])


def _exit_status(command: Sequence[str], directory: Path) -> int:
    try:
        # Standard output is for loopx's own answer.
        ran = subprocess.run(command, cwd=directory, stdin=subprocess.DEVNULL, stdout=_STDERR)
    except OSError as error:
        raise BadInput(
            f"{command[0]} can't be run: {error.strerror}",
            "no shell reads the command; for one, write: -- sh -c '...'",
        ) from None
    return ran.returncode
