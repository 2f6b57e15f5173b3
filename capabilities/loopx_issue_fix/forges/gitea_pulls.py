"""What a pull request on Gitea waits for, and what its writers have said."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cache
from itertools import chain, islice
from typing import NamedTuple
from urllib.parse import quote

from loopx.provider import MARKER, Draft, Pull, Remark, marker
from loopx_issue_fix.forges import findings, gitea_logs
from loopx_issue_fix.forges.gitea_api import Api, Broken, Json, Refused, locate
from loopx_issue_fix.forges.gitea_writers import Writers, author
from loopx_packs.issue_fix import (
    ChangeRequest,
    Check,
    MergeState,
    Observation,
    ReviewDecision,
    State,
    digest,
)

_CHECKS = {
    **dict.fromkeys(("success", "warning", "skipped"), Check.PASSED),
    **dict.fromkeys(("failure", "error"), Check.FAILED),
}


def publish(api: Api, draft: Draft) -> Pull:
    # A remote may still have the name from before a rename.
    source = api.get(f"/repos/{locate(draft.fork).name}" if draft.fork else "")
    head = f"{source['owner']['login']}:{draft.branch}" if draft.fork else draft.branch
    for pull in _earlier(api, draft.base, head):
        is_same = (pull["head"]["repo_id"], _branch(pull)) == (source["id"], draft.branch)
        if is_same and (pull["state"] == "open" or marker(draft.key) in pull["body"]):
            return _pull(pull)
    new = {"title": draft.title, "body": draft.body, "base": draft.base, "head": head}
    return _pull(api.write("POST", "pulls", **new))


def read(api: Api, numbers: Sequence[int]) -> dict[int, Pull | str]:
    reader, listed = _Reader(api), _listed(api, set(numbers))
    found: dict[int, Pull | str] = {}
    for number in numbers:
        try:
            found[number] = reader.read(listed.get(number) or api.get(f"pulls/{number}"))
        except (Refused, Broken) as error:
            found[number] = str(error)
    return found


def remarks(api: Api, number: int) -> list[Remark]:
    reader, pull = _Reader(api), api.get(f"pulls/{number}")
    failed = [status for status in reader.statuses(pull) if _check(status) is Check.FAILED]
    said = [remark for ask in reader.asks(pull, reader.reviews(pull)) for remark in ask.remarks]
    return [*gitea_logs.remarks(api, pull["head"]["sha"], failed), *said]


class _Ask(NamedTuple):
    """Something that writers have said on a pull request, and that wants an answer."""

    key: str
    at: str
    blocks: bool
    remarks: list[Remark]


class _Reader:
    """Reads pull requests, and asks once for what they have in common."""

    def __init__(self, api: Api) -> None:
        self._api, self._writers = api, Writers(api)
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
                about = f"{author(review)} {'asks for changes' if blocks else 'in a review'}"
                said = [Remark(about, review["body"])]
                asks.append(_Ask(f"review {review['id']}", review["submitted_at"], blocks, said))
            if review["comments_count"]:
                asks += self._conversations(pull["number"], review)
        comments = self._api.every(f"issues/{pull['number']}/comments") if pull["comments"] else []
        for comment in filter(self._counts, comments):
            said = [Remark(f"{author(comment)} in a comment", comment["body"])]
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
                said = [Remark(f"{author(one)} on {where}", one["body"]) for one in counted]
                yield _Ask(f"comment {counted[-1]['id']}", counted[-1]["created_at"], True, said)

    def _counts(self, text: Json) -> bool:
        return MARKER not in text["body"] and bool(self._writers.has(author(text)))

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
    last = {author(review): review for review in reviews if review["state"] != "COMMENT"}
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
