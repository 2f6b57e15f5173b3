"""The forge provider for Gitea and Forgejo."""

import re
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cache, cached_property
from itertools import chain, islice
from typing import NamedTuple
from urllib.parse import quote

from pydantic import BaseModel, Field

from loopx.provider import MARKER, Draft, Issue, Provider, Pull, Rejected, Remark, marker
from loopx_issue_fix.forges import findings
from loopx_issue_fix.forges.gitea_api import TOKEN, Api, Broken, Json, Refused, connect, locate
from loopx_packs.issue_fix import (
    ChangeRequest,
    Check,
    MergeState,
    Observation,
    ReviewDecision,
    State,
    digest,
)

LOG_BYTES, MOST_LOGS = 8000, 10

_WRITES = ("write", "admin", "owner")
_CHECKS = {
    **dict.fromkeys(("success", "warning", "skipped"), Check.PASSED),
    **dict.fromkeys(("failure", "error"), Check.FAILED),
}
_STYLES = {
    "merge": "allow_merge_commits",
    "squash": "allow_squash_merge",
    "rebase": "allow_rebase",
    "rebase-merge": "allow_rebase_explicit",
    "fast-forward-only": "allow_fast_forward_only_merge",
}
_JOB = re.compile(r"/actions/runs/\d+/jobs/\d+$")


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
            writers = _Writers(api)
            if unknown := sorted(name for name in writers.assignees if writers.has(name) is None):
                said += f"; can't tell whether these can write, so ignores: {', '.join(unknown)}"
            return said

    def publish(self, draft: Draft) -> Pull:
        with connect(self._url) as api:
            # A remote may still have the name from before a rename.
            source = api.get(f"/repos/{locate(draft.fork or self._url).name}")
            head = f"{source['owner']['login']}:{draft.branch}" if draft.fork else draft.branch
            for pull in _earlier(api, draft.base, head):
                is_same = (pull["head"]["repo_id"], _branch(pull)) == (source["id"], draft.branch)
                if is_same and (pull["state"] == "open" or marker(draft.key) in pull["body"]):
                    return _pull(pull)
            new = {"title": draft.title, "body": draft.body, "base": draft.base, "head": head}
            return _pull(api.write("POST", "pulls", **new))

    def read(self, numbers: Sequence[int]) -> Mapping[int, Pull | str]:
        with connect(self._url) as api:
            reader, listed = _Reader(api), _listed(api, set(numbers))
            found: dict[int, Pull | str] = {}
            for number in numbers:
                try:
                    found[number] = reader.read(listed.get(number) or api.get(f"pulls/{number}"))
                except (Refused, Broken) as error:
                    found[number] = str(error)
            return found

    def feedback(self, number: int) -> Sequence[Remark]:
        with connect(self._url) as api:
            reader, pull = _Reader(api), api.get(f"pulls/{number}")
            failed = [status for status in reader.statuses(pull) if _check(status) is Check.FAILED]
            remarks = []
            for place, status in enumerate(failed):
                log = _log(api, pull["head"]["sha"], status) if place < MOST_LOGS else ""
                text = f"{status['description'][-LOG_BYTES:]}\n{log}".strip()
                remarks.append(Remark(f"The check {status['context']} failed", text))
            asks = reader.asks(pull, reader.reviews(pull))
            return remarks + [remark for ask in asks for remark in ask.remarks]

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
            if _since(api, number, key) is None:
                api.write("POST", f"issues/{number}/comments", body=text)

    def labelled(self, label: str) -> Sequence[Issue]:
        with connect(self._url) as api:
            # Gitea splits the filter at commas, and ignores a label that it doesn't know.
            only = "" if "," in label else label
            writers = _Writers(api)
            return [
                _issue(issue)
                for issue in api.every("issues", state="open", type="issues", labels=only)
                if any(_is_named(one, label) for one in issue["labels"] or ())
                and _writer_gave(api, writers, issue["number"], label)
            ]

    def issue(self, number: int) -> Issue:
        with connect(self._url) as api:
            try:
                return _issue(api.get(f"issues/{number}"))
            except Refused as refusal:
                if refusal.status != 404:
                    raise
            api.get("issues", limit=1)  # An issue that is merely out of sight is a 404 too.
            url = f"{api.remote.address}/{api.remote.name}/issues/{number}"
            return Issue(number, url, "", "", is_open=False)

    def replies(self, number: int, key: str) -> Sequence[Remark]:
        with connect(self._url) as api:
            author, writers = _login(api.get(f"issues/{number}")), _Writers(api)
            return [
                Remark(_login(comment), comment["body"])
                for comment in _since(api, number, key) or ()
                if MARKER not in comment["body"]
                and (_login(comment) == author or writers.has(_login(comment)))
            ]


class _Writers:
    """Gitea tells only an administrator what others may do, but anyone who can be assigned.

    Those are the writers and, in an organization, the members of teams that can only read.
    """

    def __init__(self, api: Api) -> None:
        self._api = api
        self.has = cache(self._has)

    @cached_property
    def assignees(self) -> set[str]:
        return {user["login"] for user in self._api.get("assignees")}

    def _has(self, login: str) -> bool | None:
        """None if this token can't tell."""
        if login not in self.assignees:
            return False
        writing, reading = self._teams
        if any(login in team for team in writing if team):
            return True
        if all(team is not None and login not in team for team in reading):
            return True
        told = self._api.find(f"collaborators/{quote(login)}/permission")
        if told and told["permission"] in _WRITES:
            return True
        # It says "read" also of the members of a team that may write code but not everything.
        return False if told and None not in writing else None

    @cached_property
    def _teams(self) -> tuple[list[set[str] | None], list[set[str] | None]]:
        """The members of the teams that write, and of the others. None where they are hidden."""
        try:
            teams = self._api.get("teams")
        except Refused as refusal:
            if refusal.status != 405:  # which says that a person owns the repository
                raise
            teams = []
        writing = [team for team in teams if _team_writes(team)]
        if not (reading := [team for team in teams if team not in writing]):
            return [], []
        return [*map(self._members, writing)], [*map(self._members, reading)]

    def _members(self, team: Json) -> set[str] | None:
        with suppress(Refused):
            members = self._api.every(f"/teams/{team['id']}/members")
            return {user["login"] for user in members}
        return None


class _Ask(NamedTuple):
    """Something that writers have said on a pull request, and that wants an answer."""

    key: str
    at: str
    blocks: bool
    remarks: list[Remark]


class _Reader:
    """Reads pull requests, and asks once for what they have in common."""

    def __init__(self, api: Api) -> None:
        self._api, self._writers = api, _Writers(api)
        self._protection = cache(self._read_protection)

    def read(self, pull: Json) -> Pull:
        if pull["state"] != "open":
            return _pull(pull)
        statuses, reviews = self.statuses(pull), self.reviews(pull)
        rules = self._protection(pull["base"]["ref"])
        checks = {_check(status) for status in statuses}
        if _lacks_check(rules, statuses):
            checks.add(Check.PENDING)
        verdicts = [review for review in _verdicts(reviews) if review["official"]]
        is_draft = bool(pull.get("draft"))
        seen = Observation(
            state=State.OPEN,
            head=pull["head"]["sha"],
            draft=is_draft,
            mergeable=None if is_draft else pull["mergeable"],
            merge_state=_merge_state(pull, rules, checks, verdicts),
            checks=tuple(sorted(checks)),
            review_decision=_decision(rules, verdicts),
            change_requests=tuple(
                ChangeRequest(review=digest(ask.key), blocks=ask.blocks)
                for ask in self.asks(pull, reviews)
            ),
        )
        return _pull(pull)._replace(findings=findings.of(seen), has_checks=bool(statuses))

    def statuses(self, pull: Json) -> list[Json]:
        return self._api.every(f"commits/{pull['head']['sha']}/status", inside="statuses")

    def reviews(self, pull: Json) -> list[Json]:
        """`review_comments` counts the reviews, even those with no text, and is left out at 0."""
        if not pull.get("review_comments"):
            return []
        reviews = self._api.every(f"pulls/{pull['number']}/reviews")
        submitted = ("APPROVED", "REQUEST_CHANGES", "COMMENT")
        return [review for review in reviews if review["state"] in submitted]

    def asks(self, pull: Json, reviews: list[Json]) -> list[_Ask]:
        """Oldest first."""
        asks, standing = [], _verdicts(reviews)
        for review in reviews:
            blocks = review["state"] == "REQUEST_CHANGES" and review in standing
            is_remark = review["state"] == "COMMENT" and review["body"].strip()
            if (blocks or is_remark) and self._counts(review):
                about = f"{_login(review)} {'asks for changes' if blocks else 'in a review'}"
                said = [Remark(about, review["body"])]
                asks.append(_Ask(f"review {review['id']}", review["submitted_at"], blocks, said))
            if review["comments_count"]:
                asks += self._conversations(pull["number"], review)
        comments = self._api.every(f"issues/{pull['number']}/comments") if pull["comments"] else []
        for comment in filter(self._counts, comments):
            said = [Remark(f"{_login(comment)} in a comment", comment["body"])]
            asks.append(_Ask(f"comment {comment['id']}", comment["created_at"], False, said))
        return sorted(asks, key=lambda ask: ask.at)

    def _conversations(self, number: int, review: Json) -> Iterator[_Ask]:
        """A reply joins the review that it answers. Only the first comment is marked resolved."""
        lines: dict[tuple[str, int, int], list[Json]] = defaultdict(list)
        comments = self._api.get(f"pulls/{number}/reviews/{review['id']}/comments")
        for comment in sorted(comments, key=lambda comment: comment["id"]):
            lines[comment["path"], comment["position"], comment["original_position"]] += [comment]
        for (path, new, old), thread in lines.items():
            if not thread[0]["resolver"] and (counted := [*filter(self._counts, thread)]):
                where = f"{path}, line {new}" if new else f"{path}, removed line {old}"
                said = [Remark(f"{_login(one)} on {where}", one["body"]) for one in counted]
                yield _Ask(f"comment {counted[-1]['id']}", counted[-1]["created_at"], True, said)

    def _counts(self, text: Json) -> bool:
        return MARKER not in text["body"] and bool(self._writers.has(_login(text)))

    def _read_protection(self, base: str) -> Json:
        """Anyone sees the required approvals and checks. An administrator sees the whole rule."""
        branch: Json = self._api.get(f"branches/{quote(base)}")
        if name := branch.get("effective_branch_protection_name"):
            return self._api.find(f"branch_protections/{quote(name, safe='')}") or branch
        return branch


def _listed(api: Api, wanted: set[int]) -> dict[int, Json]:
    """Those that are open, for as long as listing may be cheaper than asking for each."""
    found: dict[int, Json] = {}
    if len(wanted) > 1:
        for pages, pulls in enumerate(api.pages("pulls", state="open"), 1):
            found |= {pull["number"]: pull for pull in pulls if pull["number"] in wanted}
            if len(wanted) - len(found) <= pages:
                break
    return found


def _earlier(api: Api, base: str, head: str) -> Iterator[Json]:
    """The open pull requests, then the last closed ones, or all if the branch has had one."""
    yield from api.every("pulls", state="open")
    had_one = api.find(f"pulls/{quote(base, safe='')}/{quote(head)}")
    closed = api.pages("pulls", state="closed", sort="recentupdate")
    yield from chain.from_iterable(closed if had_one else islice(closed, 1))


def _since(api: Api, number: int, key: str) -> list[Json] | None:
    """The comments after the one with that key. Anyone can copy a marker, so it must be ours."""
    comments = api.every(f"issues/{number}/comments")
    marked = [place for place, one in enumerate(comments) if marker(key) in one["body"]]
    own = api.get("/user")["login"] if marked else None
    return next((comments[place + 1 :] for place in marked if _login(comments[place]) == own), None)


def _writer_gave(api: Api, writers: _Writers, number: int, label: str) -> bool:
    """An issue's template can set a label in the name of anyone who uses it."""
    givers = [
        _login(event)
        for event in api.every(f"issues/{number}/timeline", counted=False)
        if event["type"] == "label" and event["body"] == "1" and _is_named(event["label"], label)
    ]
    is_writer = writers.has(givers[-1]) if givers else False
    if is_writer is None:
        raise Rejected(
            f"{TOKEN} can't tell whether {givers[-1]}, who labelled #{number}, can write"
        )
    return is_writer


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


def _merge_state(
    pull: Json, rules: Json, checks: set[Check], verdicts: list[Json]
) -> MergeState | None:
    if pull.get("draft"):
        return MergeState.DRAFT
    if not pull["mergeable"]:
        return None  # Gitea may still be checking.
    if rules.get("block_on_outdated_branch") and pull["merge_base"] != pull["base"]["sha"]:
        return MergeState.BEHIND
    if any(review["state"] == "REQUEST_CHANGES" for review in verdicts):
        return MergeState.BLOCKED
    if checks - {Check.PASSED} or _decision(rules, verdicts):
        return MergeState.OTHER
    return MergeState.CLEAN


def _decision(rules: Json, verdicts: list[Json]) -> ReviewDecision | None:
    approvals = sum(
        review["state"] == "APPROVED"
        and not (review["stale"] and rules.get("ignore_stale_approvals"))
        for review in verdicts
    )
    return ReviewDecision.REVIEW_REQUIRED if approvals < rules["required_approvals"] else None


def _verdicts(reviews: list[Json]) -> list[Json]:
    """Each reviewer's last approval or request for changes, unless it was dismissed."""
    last = {_login(review): review for review in reviews if review["state"] != "COMMENT"}
    return [review for review in last.values() if not review["dismissed"]]


def _lacks_check(rules: Json, statuses: list[Json]) -> bool:
    return bool(rules["enable_status_check"]) and not all(
        any(_matches(status["context"], pattern) for status in statuses)
        for pattern in rules["status_check_contexts"] or ["*"]
    )


def _matches(name: str, pattern: str) -> bool:
    """Gitea's patterns also have {this,that}."""
    if choice := re.fullmatch(r"(.*)\{([^{}]*)\}(.*)", pattern):
        return any(_matches(name, choice[1] + one + choice[3]) for one in choice[2].split(","))
    return name == pattern or fnmatchcase(name, pattern)


def _check(status: Json) -> Check:
    return _CHECKS.get(status["status"], Check.PENDING)


def _team_writes(team: Json) -> bool:
    units = team.get("units_map") or {}
    return team["permission"] in ("admin", "owner") or units.get("repo.code") in _WRITES


def _is_named(label: Json | None, name: str) -> bool:
    return label is not None and label["name"].casefold() == name.casefold()


def _login(text: Json) -> str:
    return str((text["user"] or {}).get("login", ""))


def _branch(pull: Json) -> str:
    """`ref` stops naming a branch once that is deleted."""
    return str(pull["head"]["label"]).rpartition(":")[2]


def _pull(pull: Json) -> Pull:
    return Pull(
        pull["number"],
        pull["html_url"],
        "merged" if pull["merged"] else pull["state"],
        head=pull["head"]["sha"] or None,
        branch=_branch(pull),
        source=(pull["head"]["repo"] or {}).get("full_name"),
        base=pull["base"]["ref"],
        merge_commit=pull["merge_commit_sha"] if pull["merged"] else None,
    )


def _issue(issue: Json) -> Issue:
    is_open = issue["state"] == "open"
    return Issue(issue["number"], issue["html_url"], issue["title"], issue["body"], is_open)


provider = Provider("forge", 1, Settings, Gitea, (TOKEN,))
