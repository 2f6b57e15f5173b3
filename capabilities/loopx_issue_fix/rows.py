"""Reading what the workspace has stored of issues and PRs."""

from loopx.capability import Reading
from loopx_packs.issue_fix import FEASIBILITY, PR_LIFECYCLE, FeasibilityRow, PullRequestRow


def issue(reading: Reading, key: str) -> FeasibilityRow | None:
    record = reading.get(FEASIBILITY, key)
    return None if record is None else FeasibilityRow.model_validate(record)


def issues(reading: Reading) -> list[FeasibilityRow]:
    return [*map(FeasibilityRow.model_validate, reading.rows(FEASIBILITY))]


def pull(reading: Reading, key: str) -> PullRequestRow | None:
    record = reading.get(PR_LIFECYCLE, key)
    return None if record is None else PullRequestRow.model_validate(record)


def pulls(reading: Reading) -> list[PullRequestRow]:
    return [*map(PullRequestRow.model_validate, reading.rows(PR_LIFECYCLE))]
