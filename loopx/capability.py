"""The API for capabilities, which turn outside facts into proposals.

A capability is a `Commands` object, named by an entry point in the group `loopx.capabilities`.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from loopx.cli.framework.calls import Call, Commands, Reply
from loopx.cli.framework.options import Directory as DirectoryOption
from loopx.cli.framework.options import Goal as GoalOption
from loopx.cli.framework.options import Limit as LimitOption
from loopx.cli.framework.output import table, warn
from loopx.extensions import memories
from loopx.extensions.memories import Advice
from loopx.git.checkouts import at as checkout_at
from loopx.git.git import output as git
from loopx.git.inspection import changes as changed_paths
from loopx.kernel.model.checkouts import Checkout
from loopx.kernel.model.errors import BadInput, Conflict, NotFound, OutsideFailure, Refused
from loopx.kernel.model.records import Todo
from loopx.kernel.model.times import parse_duration
from loopx.kernel.planning.capability_api import Execution, Reading, Situation, TodoFacts
from loopx.kernel.planning.proposals import Outcome, Proposal
from loopx.system.inputs import read_json, validate
from loopx.views.panels import Cell, Panel, Tone

__all__ = [
    "Advice",
    "BadInput",
    "Call",
    "Cell",
    "Checkout",
    "Commands",
    "Conflict",
    "DirectoryOption",
    "Execution",
    "GoalOption",
    "LimitOption",
    "NotFound",
    "Outcome",
    "OutsideFailure",
    "Panel",
    "Proposal",
    "Reading",
    "Refused",
    "Reply",
    "Situation",
    "TodoFacts",
    "Tone",
    "changed_paths",
    "checkout_at",
    "comment_on_issue",
    "execute",
    "git",
    "narrow",
    "parse_duration",
    "read",
    "read_json",
    "recall",
    "table",
    "validate",
]


@contextmanager
def read(call: Call, goal_id: str | None = None) -> Iterator[Reading]:
    """Takes no lock. Leave the block before starting an execution."""
    with call.read() as state:
        yield Reading(state, goal_id)


def recall(call: Call, query: str, directory: Path, repository: str | None) -> list[Advice]:
    """What the memory providers know, if there is a workspace. It may inform, and never decide."""
    try:
        advice, problems = memories.recall(call.workspace, query, directory, repository)
    except NotFound:
        return []
    for problem in problems:
        warn(problem)
    return advice


@contextmanager
def execute(call: Call, goal_id: str | None) -> Iterator[Execution]:
    """Holds the workspace's lock, so read files and the network first."""
    with call.transaction() as tx:
        yield Execution(tx, goal_id)


def narrow(
    call: Call,
    todo_id: str,
    write_scopes: Sequence[str] = (),
    capabilities: Sequence[str] = (),
    authority: Sequence[str] = (),
) -> None:
    """Add to what a todo requires, as `todo edit` would. Write scopes replace its own."""
    from loopx.kernel.work import edits

    with call.transaction() as tx:
        todo = tx.require(Todo, todo_id)
        changes = edits.Edit(
            required_write_scopes=write_scopes or None,
            required_capabilities=[*todo.required_capabilities, *capabilities],
            authority=[*todo.authority, *authority],
        )
        edits.edit(tx, todo_id, changes)


def comment_on_issue(call: Call, todo_id: str | None, text: str) -> str:
    """Have loopx post a text on the issue of the caller's todo, which then waits for a reply."""
    from loopx.kernel.delivery import issues

    with call.transaction() as tx:
        return issues.ask(tx, todo_id, text).todo_id
