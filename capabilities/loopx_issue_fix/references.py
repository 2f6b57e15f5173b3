"""Which PR or issue is meant: read from flags and payloads, in the spellings that people paste."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeVar

from loopx.capability import BadInput
from loopx_packs.issue_fix import key

_HOST = r"(?:(?:https?|ssh)://)?(?:[^/@\s]*@)?(?P<host>[\w.-]{1,253}(?::\d{1,5})?)"
_REPO = r"(?P<repo>[\w-]{1,100}/(?!\.\.?(?![\w.-]))[\w.-]{1,100}?)"
_API = r"(?:/api/v3)?(?:/repos)?"
_NUMBER = r"(?P<number>[1-9]\d{0,9})"
_SHORT = rf"(?:{_REPO}#|#)?{_NUMBER}"
_TAIL = r"(?:[/?#.]\S*)?"

_PULL = (_SHORT, rf"{_HOST}{_API}/{_REPO}/pulls?/{_NUMBER}{_TAIL}")
_ISSUE = (_SHORT, rf"{_HOST}{_API}/{_REPO}/issues/{_NUMBER}{_TAIL}")
_REPOSITORY = (rf"(?:{_HOST}[/:])??{_REPO}(?:\.git)?/?",)
_WEB_REMOTE = r"https?://(?:[^/]*@)?(?P<host>[\w.-]+(?::\d+)?)/"
_SSH_REMOTE = r"(?:(?:git\+)?ssh://|git://|(?![^/]*://))(?:[^/]*@)?(?P<host>[\w.-]+)[:/]"

T = TypeVar("T")


class Mention(NamedTuple):
    """What one flag or field says of a PR or an issue."""

    source: str
    host: str | None = None
    repo: str | None = None
    number: int | None = None


class Ref(NamedTuple):
    repo: str
    number: int
    host: str | None = None

    @property
    def key(self) -> str:
        return key(self.repo, self.number)


def named_pull(url: str | None, repo: str | None, number: str | None) -> list[Mention]:
    """What the flags say of a PR."""
    flags = [(pull, url, "--url"), (repository, repo, "--repo"), (pull, number, "--pr-ref")]
    return [read(text, flag) for read, text, flag in flags if text is not None]


def named_issue(url: str | None, repo: str | None, number: str | None) -> Ref:
    flags = [(issue, url, "--url"), (repository, repo, "--repo"), (issue, number, "--issue-ref")]
    return identify([read(text, flag) for read, text, flag in flags if text is not None], "issue")


def named_repository(text: str) -> tuple[str, str | None]:
    """The repository that --repo names, and its host."""
    named = repository(text, "--repo")
    assert named.repo
    return named.repo, named.host


def remote(url: str) -> tuple[str, str | None]:
    """The repository of a git remote, and its host. A path or an ssh alias names no host."""
    url, source = url.strip().lower(), "the remote's URL"
    names = "/".join(re.split(r"[/:]", url.rstrip("/").removesuffix("/.git"))[-2:])
    repo = _read(names, source, (rf"{_REPO}(?:\.git)?",), "a repository, as OWNER/REPO").repo
    assert repo
    if web := re.match(_WEB_REMOTE, url, re.ASCII):
        return repo, _site(web["host"])
    ssh = re.match(_SSH_REMOTE, url, re.ASCII) if ":" in url.partition("/")[0] else None
    if not (ssh and "." in ssh["host"]):
        return repo, None
    return repo, re.sub(r"^(?:ssh\.)?(github\.com)(?:-[\w-]+)?$", r"\1", ssh["host"])


def host(text: str, source: str) -> str:
    named = _read(text, source, (rf"{_HOST}/?",), "a host, such as github.example.com")
    assert named.host
    return named.host


def issue(text: str, source: str) -> Mention:
    return _read(text, source, _ISSUE, "an issue, such as 7, OWNER/REPO#7 or its URL")


def pull(text: str, source: str) -> Mention:
    return _read(text, source, _PULL, "a PR, such as 12 or https://github.com/OWNER/REPO/pull/12")


def repository(text: str, source: str) -> Mention:
    return _read(text, source, _REPOSITORY, "a repository, such as OWNER/REPO")


def issue_key(text: str, source: str, repo: str) -> str:
    """The key of an issue, which is in `repo` unless the text names another."""
    named = issue(text, source)
    assert named.number
    return key(named.repo or repo, named.number)


def identify(mentions: Sequence[Mention], noun: str = "PR") -> Ref:
    """The one PR or issue on which all mentions agree."""
    host = _agreed(f"{noun}'s host", ((m.source, m.host) for m in mentions))
    repo = _agreed(f"{noun}'s repository", ((m.source, m.repo) for m in mentions))
    number = _agreed(f"{noun}'s number", ((m.source, m.number) for m in mentions))
    if repo is None or number is None:
        raise BadInput(
            f"nothing names the {noun}'s {'number' if repo else 'repository'}: there is no url",
            f"add --url URL, or --repo OWNER/REPO --{noun.lower()}-ref N",
        )
    return Ref(repo, number, host)


def _agreed(what: str, claims: Iterable[tuple[str, T | None]]) -> T | None:
    sources = {value: source for source, value in claims if value is not None}
    if len(sources) > 1:
        said = ", but ".join(f"{source} says {value}" for value, source in sources.items())
        raise BadInput(f"the {what} is in doubt: {said}")
    return next(iter(sources), None)


def _read(text: str, source: str, patterns: Sequence[str], expected: str) -> Mention:
    for pattern in patterns:
        if found := re.fullmatch(pattern, text.strip().lower(), re.ASCII):
            host, repo, number = map(found.groupdict().get, ("host", "repo", "number"))
            return Mention(source, host and _site(host), repo, int(number) if number else None)
    # The text isn't repeated, since a URL may hold a token.
    raise BadInput(f"{source} does not name {expected}")


def _site(host: str) -> str:
    """GitHub's hosted sites also answer under `www.` and `api.`."""
    return re.sub(r"^(?:www|api)\.(?=github\.com$|.+\.ghe\.com$)", "", host)
