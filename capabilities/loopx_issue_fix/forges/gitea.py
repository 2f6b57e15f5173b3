"""The forge provider for Gitea and Forgejo."""

import time
from collections.abc import Mapping, Sequence

from pydantic import BaseModel, Field

from loopx.provider import Draft, Issue, Provider, Pull, Rejected, Remark
from loopx_issue_fix.forges import gitea_issues, gitea_pulls
from loopx_issue_fix.forges.gitea_api import TOKEN, Refused, connect
from loopx_issue_fix.forges.gitea_writers import Writers

_STYLES = {
    "merge": "allow_merge_commits",
    "squash": "allow_squash_merge",
    "rebase": "allow_rebase",
    "rebase-merge": "allow_rebase_explicit",
    "fast-forward-only": "allow_fast_forward_only_merge",
}


class Settings(BaseModel):
    url: str = Field(description="The URL of the repository's git remote")


class Gitea:
    def __init__(self, settings: Settings) -> None:
        self._url = settings.url

    def check(self) -> str:
        with connect(self._url) as api:
            login, repository = api.get("/user")["login"], api.get("")
            right = "write to" if repository["permissions"]["push"] else "read"
            said = f"signed in as {login}, and can {right} {repository['full_name']}"
            writers = Writers(api)
            if unknown := sorted(name for name in writers.assignees if writers.has(name) is None):
                said += f"; can't tell whether these can write, so ignores: {', '.join(unknown)}"
            return said

    def publish(self, draft: Draft) -> Pull:
        with connect(self._url) as api:
            return gitea_pulls.publish(api, draft)

    def read(self, numbers: Sequence[int]) -> Mapping[int, Pull | str]:
        with connect(self._url) as api:
            return gitea_pulls.read(api, numbers)

    def feedback(self, number: int) -> Sequence[Remark]:
        with connect(self._url) as api:
            return gitea_pulls.remarks(api, number)

    def merge(self, number: int, head: str) -> None:
        with connect(self._url) as api:
            repository = api.get("")
            allowed = [style for style, flag in _STYLES.items() if repository.get(flag)]
            if not allowed:
                raise Rejected(f"{api.remote.name} allows no merge style")
            usual = repository.get("default_merge_style")
            style = usual if usual in allowed else allowed[0]
            for pause in (0.25, 0.5, 1, 2, 0):
                try:
                    api.write("POST", f"pulls/{number}/merge", Do=style, head_commit_id=head)
                    return
                except Refused as refusal:
                    # It looks for conflicts again whenever the base moves, as by the last merge.
                    if not pause or "try again later" not in str(refusal):
                        raise
                time.sleep(pause)

    def close(self, number: int) -> None:
        with connect(self._url) as api:
            if api.get(f"issues/{number}")["state"] == "open":
                api.write("PATCH", f"issues/{number}", state="closed")

    def comment(self, number: int, key: str, text: str) -> None:
        with connect(self._url) as api:
            gitea_issues.comment(api, number, key, text)

    def labelled(self, label: str) -> Sequence[Issue]:
        with connect(self._url) as api:
            return gitea_issues.labelled(api, label)

    def issue(self, number: int) -> Issue:
        with connect(self._url) as api:
            return gitea_issues.issue(api, number)

    def replies(self, number: int, key: str) -> Sequence[Remark]:
        with connect(self._url) as api:
            return gitea_issues.replies(api, number, key)


provider = Provider("forge", 1, Settings, Gitea, (TOKEN,))
