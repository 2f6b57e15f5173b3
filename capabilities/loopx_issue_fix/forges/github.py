"""The forge provider for GitHub."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from pydantic import BaseModel, Field, field_validator

from loopx.capability import BadInput
from loopx.provider import Draft, Issue, Provider, ProviderError, Pull, Rejected, Remark, marker
from loopx_issue_fix import github, references, sites
from loopx_issue_fix.batches import paged
from loopx_issue_fix.forges import github_issues, github_logs, github_pulls
from loopx_issue_fix.forges.github_repository import WRITING, Repository
from loopx_issue_fix.github import Denied, Failure, Limited, Unauthorized, dig, parse
from loopx_issue_fix.payloads import Node, at

_OF_BRANCH = paged(
    "pullRequests",
    "number state body headRepository { nameWithOwner }",
    "headRefName: $branch, orderBy: {field: CREATED_AT, direction: DESC}",
)
_IF_GITEA = ". If that is Gitea or Forgejo, add --forge gitea to loopx repo set"
_METHODS = {
    "mergeCommitAllowed": "merge",
    "squashMergeAllowed": "squash",
    "rebaseMergeAllowed": "rebase",
}


class Settings(BaseModel):
    url: str = Field(description="The URL of the repository's git remote")
    cache: Path | None = Field(default=None, description="A directory for what it has looked up")

    @field_validator("url")
    @classmethod
    def _names_a_repository(cls, url: str) -> str:
        try:
            references.remote(url)
        except BadInput:
            raise ValueError("it does not end in OWNER/REPO") from None
        return url


class _Opened(Node):
    number: int
    state: str
    body: str = ""
    source: str | None = Field(default=None, validation_alias=at("headRepository.nameWithOwner"))


class GitHubForge:
    def __init__(self, settings: Settings) -> None:
        self._name, self._host = references.remote(settings.url)
        self._cache = settings.cache

    def check(self) -> str:
        with self._connected() as repository:
            login = repository.github.login()
            found = repository.read("nameWithOwner viewerPermission")
        can = "write to" if dig(found, "viewerPermission") in WRITING else "read"
        return f"signed in as {login}, and can {can} {dig(found, 'nameWithOwner')}"

    def publish(self, draft: Draft) -> Pull:
        with self._connected() as repository:
            home = references.remote(draft.fork)[0] if draft.fork else self._name
            # It may have been renamed since the remote was added.
            source = Repository(repository.github, home).read("nameWithOwner")
            name = str(dig(source, "nameWithOwner"))
            number = _published(repository, name, draft) or _open(repository, name, draft)
            pull = github_pulls.read(repository, [number])[number]
            if isinstance(pull, Failure):  # not `Rejected`, since something was done
                detail = f"pull request {number} can't be read: {pull}"
                raise ProviderError(detail, github.asked_wait(pull))
            return pull

    def read(self, numbers: Sequence[int]) -> Mapping[int, Pull | str]:
        with self._connected(self._cache) as repository:
            found = github_pulls.read(repository, numbers)
            for failure in (pull for pull in found.values() if isinstance(pull, Failure)):
                is_total = all(isinstance(pull, Failure) for pull in found.values())
                if isinstance(failure, Limited) or (is_total and not isinstance(failure, Denied)):
                    raise failure
        return {n: str(pull) if isinstance(pull, Failure) else pull for n, pull in found.items()}

    def feedback(self, number: int) -> Sequence[Remark]:
        with self._connected() as repository:
            said = github_pulls.remarks(repository, number)
            return github_logs.remarks(repository, number) + said

    def merge(self, number: int, head: str) -> None:
        with self._connected() as repository:
            allowed = repository.read(" ".join(_METHODS))
            method = next((way for name, way in _METHODS.items() if dig(allowed, name)), "merge")
            body = {"sha": head, "merge_method": method}
            repository.github.put(f"{repository.path}/pulls/{number}/merge", body)

    def close(self, number: int) -> None:
        with self._connected() as repository:
            repository.github.patch(f"{repository.path}/issues/{number}", {"state": "closed"})

    def comment(self, number: int, key: str, text: str) -> None:
        with self._connected() as repository:
            github_issues.comment(repository, number, key, text)

    def labelled(self, label: str) -> Sequence[Issue]:
        with self._connected(self._cache) as repository:
            return github_issues.labelled(repository, label)

    def issue(self, number: int) -> Issue:
        with self._connected() as repository:
            return github_issues.issue(repository, number)

    def replies(self, number: int, key: str) -> Sequence[Remark]:
        with self._connected() as repository:
            return github_issues.replies(repository, number, key)

    @contextmanager
    def _connected(self, cache: Path | None = None) -> Iterator[Repository]:
        """The cache is for polling. Whose comments go into a prompt is asked afresh."""
        try:
            with github.connect(self._host) as client:
                if not (site := client.site).token:
                    hint = site.login_hint + ("" if site.is_github else _IF_GITEA)
                    raise Unauthorized(f"there is no token for {site.host}", hint)
                yield Repository(client, self._name, cache)
        except (Denied, Unauthorized, BadInput) as error:
            raise Rejected(f"{error}: {error.hint}" if error.hint else str(error)) from None
        except Failure as failure:
            raise ProviderError(str(failure), github.asked_wait(failure)) from None


def _published(repository: Repository, source: str, draft: Draft) -> int | None:
    """Anyone's fork can have a branch of that name, and a copy of the marker."""
    nodes = repository.each(["pullRequests"], _OF_BRANCH, "$branch: String!", branch=draft.branch)
    own = [pull for pull in (parse(_Opened, node) for node in nodes) if pull.source == source]
    marked = [pull.number for pull in own if marker(draft.key) in pull.body]
    return next(iter([pull.number for pull in own if pull.state == "OPEN"] + marked), None)


def _open(repository: Repository, source: str, draft: Draft) -> int:
    owner = source.partition("/")[0]
    head = f"{owner}:{draft.branch}" if draft.fork else draft.branch
    body = {"title": draft.title, "body": draft.body, "base": draft.base, "head": head}
    if draft.fork and repository.name.startswith(f"{owner.lower()}/"):
        body["head_repo"] = source
    try:
        return parse(_Opened, repository.github.post(f"{repository.path}/pulls", body)).number
    except Failure as failure:  # it may have landed all the same, or another caller's has
        if not isinstance(failure, Limited) and (number := _published(repository, source, draft)):
            return number
        raise


provider = Provider("forge", 1, Settings, GitHubForge, sites.TOKENS)
