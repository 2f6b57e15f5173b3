"""What would keep a night's work from landing, for a person who can still put it right."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from loopx.git.git import GitError
from loopx.kernel.delivery import check_runs
from loopx.kernel.model.reasons import format_list
from loopx.kernel.model.records import Land, Repository
from loopx.kernel.workspace import Workspace
from loopx.landing import passes
from loopx.landing.sources import Source
from loopx.operations import unchecked
from loopx.views.text import encodable


class Caution(NamedTuple):
    detail: str
    hint: str

    @property
    def line(self) -> str:
        return f"{self.detail}. To change that: {self.hint}"


def find(workspace: Workspace) -> Iterator[Caution]:
    if found := unchecked.find(workspace):
        yield Caution(encodable(found.warning), found.suggestion.command)
    with workspace.read() as state:
        tried = [
            (r, check_runs.failure(check_runs.of_target(state, r))) for r in passes.served(state)
        ]
    for repository, failed in tried:
        if failed:
            yield Caution(
                f"`{failed.command}` {failed.verdict} on {repository.target} when it was last "
                "tried, and only work that makes it pass will land",
                f"fix {repository.target}, or see loopx repo show {repository.name}",
            )
        yield from _of_edits(workspace, repository)


def _of_edits(workspace: Workspace, repository: Repository) -> Iterator[Caution]:
    with suppress(GitError, OSError):  # a pass tells of a repository that can't be read
        target = Source(workspace, repository).target
        if repository.land is Land.MERGE and (edited := target.uncommitted(with_untracked=False)):
            yield Caution(
                f"your changes to {format_list(map(encodable, sorted(edited)))} aren't committed, "
                "so agents don't see them, and work on those files will wait",
                "commit or stash them",
            )
