"""What the failed checks of a pull request on GitHub have to say."""

import re
from contextlib import suppress
from time import monotonic

from pydantic import Field

from loopx.provider import Remark
from loopx_issue_fix import batches, checks, pulls
from loopx_issue_fix.batches import Selection
from loopx_issue_fix.forges.github_repository import Repository
from loopx_issue_fix.github import Failure, dig, parse
from loopx_issue_fix.payloads import Attempt, Connection, at

MOST_CHARACTERS = 4000

_MOST_LOGS = 10
_SECONDS_FOR_LOGS = 15
_BYTES_KEPT = 64 * 1024
_NOISE = r"(?m)^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ?|\x1b\[[\d;]*[A-Za-z]|\r"
_CONTEXTS = pulls.rollup(
    f"{pulls.CHECK} ... on CheckRun {{ databaseId title summary text }} "
    "... on StatusContext { description }"
)


class _Check(Attempt):
    database_id: int | None = None
    title: str = ""
    summary: str = Field(default="", validation_alias=at("summary", "description"))
    text: str = ""

    @property
    def report(self) -> str:
        return "\n".join(filter(None, [self.title, self.summary, self.text]))[:MOST_CHARACTERS]


def remarks(repository: Repository, number: int) -> list[Remark]:
    wanted = Selection("", _CONTEXTS, allows_gaps=True)
    node = batches.read_one(repository.github, repository.ref(number), wanted)
    (path,) = _CONTEXTS
    failed = checks.failed(parse(Connection[_Check], dig(node, *path) or {}).shown)
    deadline = monotonic() + _SECONDS_FOR_LOGS
    logs = {n: _log(repository, check, deadline) for n, check in enumerate(failed[:_MOST_LOGS])}
    return [
        Remark(f"The check {check.name or check.context} failed", logs.get(n) or check.report)
        for n, check in enumerate(failed)
    ]


def _log(repository: Repository, check: _Check, deadline: float) -> str:
    """Only a job of GitHub Actions has one, and it may have expired."""
    if check.workflow and check.database_id and monotonic() < deadline:
        with suppress(Failure):
            path = f"{repository.path}/actions/jobs/{check.database_id}/logs"
            end = repository.github.get_end(path, _BYTES_KEPT, deadline)
            return _useful_end(end.decode(errors="replace"))
    return ""


def _useful_end(log: str) -> str:
    """What follows the last error is the runner cleaning up."""
    before, mark, after = re.sub(_NOISE, "", log).rpartition("##[error]")
    text = before + mark + after.partition("\n")[0] if mark else after
    return text.strip()[-MOST_CHARACTERS:]
