"""Who should review a PR: the owners of its files, then those who have lately changed them."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from loopx.capability import BadInput, Checkout, checkout_at, git
from loopx_issue_fix import audiences, owners
from loopx_issue_fix.audiences import Audience
from loopx_issue_fix.github import GitHub, Missing, dig
from loopx_issue_fix.references import Ref

RECENT_COMMITS = 200
MOST_AUTHORS = 30
MOST_PATHS = 500

_NOREPLY = r"(?:\d+\+)?(.+)@users\.noreply\..+"
_BOT = r".*(?:\[bot\]|[-_](?:ro)?bot)"


class Candidate(NamedTuple):
    reviewer: str
    owned_files: int
    commits: int

    @property
    def reasons(self) -> list[str]:
        counts = {
            f"owns {self.owned_files} of the changed files": self.owned_files,
            f"made {self.commits} of the recent commits to the changed files": self.commits,
        }
        return [reason for reason, count in counts.items() if count]


class Ranking(NamedTuple):
    candidates: list[Candidate]
    left_out: dict[str, str]


class _Commit(NamedTuple):
    oid: str
    email: str


def rank(github: GitHub, ref: Ref, audience: Audience, directory: Path) -> Ranking:
    checkout = checkout_at(directory)
    if checkout is None:
        raise BadInput(f"{directory} is not a git checkout", f"name one of {ref.repo} with --dir")
    base, paths = _base(checkout, audience), audiences.changed_files(github, ref)
    history = _history(checkout, base, paths)
    logins = _logins(github, ref, history)
    commits = Counter(logins[commit.email] for commit in history if commit.email in logins)
    owned: Counter[str] = Counter()
    for owner, files in owners.count(checkout.top, base, paths).items():
        owned[logins.get(owner, owner)] += files
    names = sorted({*owned, *commits}, key=lambda name: (-owned[name], -commits[name], name))
    left_out = {name: reason for name in names if (reason := _exclusion_reason(name, audience))}
    return Ranking(
        [Candidate(n, owned[n], commits[n]) for n in names if n not in left_out], left_out
    )


def _exclusion_reason(name: str, audience: Audience) -> str | None:
    if re.fullmatch(_BOT, name):
        return "is a bot"
    if not re.fullmatch(audiences.REVIEWER, name, re.ASCII):
        return "has no known login"
    if reason := audience.exclusion_reason(name):
        return reason
    return "already covers it" if audience.reached(name) else None


def _base(checkout: Checkout, audience: Audience) -> str:
    """The base branch decides, so that a PR can't choose its own owners."""
    known = [audience.base_ref_oid]
    if checkout.is_of(audience.repo):
        known += [f"refs/remotes/{r}/{audience.base_ref_name}" for r in ("upstream", "origin")]
    for name in known:
        asked = ("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")
        if commit := git(checkout.top, *asked):
            return commit.strip()
    raise BadInput(
        f"{checkout.top} lacks the branch {audience.base_ref_name} of {audience.repo}",
        "fetch it, or name another checkout with --dir",
    )


def _history(checkout: Checkout, base: str, paths: Sequence[str]) -> list[_Commit]:
    if not paths:
        return []
    log = ("log", "--no-merges", "--no-show-signature", f"-{RECENT_COMMITS}", "--format=%H %aE")
    lines = git(checkout.top, "--literal-pathspecs", *log, base, "--", *paths[:MOST_PATHS]) or ""
    split = (line.lower().partition(" ") for line in lines.split("\n") if line)
    return [_Commit(oid, email) for oid, _, email in split]


def _logins(github: GitHub, ref: Ref, history: Sequence[_Commit]) -> dict[str, str]:
    """By e-mail address. GitHub is asked about commits, so no address is sent."""
    newest = {commit.email: commit.oid for commit in reversed(history)}
    logins = {email: found[1] for email in newest if (found := re.fullmatch(_NOREPLY, email))}
    others = Counter(commit.email for commit in history if commit.email not in logins)
    asked = {email: newest[email] for email, _ in others.most_common(MOST_AUTHORS)}
    return logins | (_authors(github, ref, asked) if asked else {})


def _authors(github: GitHub, ref: Ref, commits: Mapping[str, str]) -> dict[str, str]:
    aliases = {f"commit{n}": email for n, email in enumerate(commits)}
    declared = " ".join(f"${alias}: GitObjectID!" for alias in aliases)
    asked = " ".join(
        f"{alias}: repository(owner: $owner, name: $name) {{ object(oid: ${alias}) {{ ...By }} }}"
        for alias in aliases
    )
    owner, name = ref.repo.split("/")
    answer = github.query(
        f"query($owner: String!, $name: String!, {declared}) {{ {asked} }} "
        "fragment By on Commit { author { user { login } } }",
        owner=owner,
        name=name,
        **{alias: commits[email] for alias, email in aliases.items()},
    )
    # A commit that was never pushed has no author there.
    pushed = (a for a in aliases if not isinstance(answer.failures.get(a), Missing))
    found = {aliases[a]: dig(answer.field(a), "object", "author", "user", "login") for a in pushed}
    return {email: login.lower() for email, login in found.items() if isinstance(login, str)}
