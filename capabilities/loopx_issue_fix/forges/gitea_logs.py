"""What the failed checks of a commit on Gitea have to say."""

import re
from collections.abc import Iterator
from contextlib import suppress

from loopx.provider import Rejected, Remark
from loopx_issue_fix.forges.gitea_api import Api, Broken, Json, Refused

LOG_BYTES, MOST_LOGS = 8000, 10

_JOB = re.compile(r"/actions/runs/\d+/jobs/\d+$")


def remarks(api: Api, head: str, failed: list[Json]) -> Iterator[Remark]:
    for place, status in enumerate(failed):
        log = _log(api, head, status) if place < MOST_LOGS else ""
        text = f"{status['description'][-LOG_BYTES:]}\n{log}".strip()
        yield Remark(f"The check {status['context']} failed", text)


def _log(api: Api, head: str, status: Json) -> str:
    """The end of an Actions job's log. Of the status's link, only the two numbers are used."""
    if not (job := _JOB.search(status["target_url"] or "")):
        return ""
    with suppress(Refused, Broken):
        # The API wants the job's id, which only the repository's owner can look up.
        runs = api.find("actions/runs", head_sha=head) or {}
        for run in runs.get("workflow_runs") or ():
            for one in api.every(f"actions/runs/{run['id']}/jobs", inside="jobs"):
                if one["html_url"].endswith(job[0]):
                    path = f"/api/v1/repos/{api.remote.name}/actions/jobs/{one['id']}/logs"
                    return api.tail(path, LOG_BYTES)
    with suppress(Rejected, Broken):
        return api.tail(f"/{api.remote.name}{job[0]}/logs", LOG_BYTES)
    return ""
