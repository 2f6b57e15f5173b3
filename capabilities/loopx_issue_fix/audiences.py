"""Who is involved in a PR on GitHub, and who has been asked to review it."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime

from pydantic import Field

from loopx.capability import BadInput
from loopx_issue_fix import batches
from loopx_issue_fix.batches import Selection, paged
from loopx_issue_fix.github import Forbidden, GitHub, dig, parse
from loopx_issue_fix.payloads import Connection, Node, Oid, Time, Word, at
from loopx_issue_fix.references import Ref
from loopx_packs.issue_fix import Via

REVIEWER = r"[a-z0-9][\w-]{0,38}(?:/[a-z0-9][\w.-]{0,99})?"
"""A login, or `org/team`."""

_PEOPLE = Selection(
    "state baseRefName baseRefOid author { login } repository { nameWithOwner viewerPermission }",
    {
        ("reviews",): paged("reviews", "author { login } submittedAt commit { oid }"),
        ("comments",): paged("comments", "body viewerDidAuthor createdAt"),
    },
)
_ASKED = "requestedReviewer { ... on User { login } ... on Team { combinedSlug } }"
_WITH_REQUESTS = Selection(
    _PEOPLE.fields,
    {
        **_PEOPLE.lists,
        ("reviewRequests",): paged("reviewRequests", _ASKED),
        # A request leaves the list once it is answered, declined or handed to a team's members.
        ("timelineItems",): paged(
            "timelineItems",
            f"... on ReviewRequestedEvent {{ createdAt {_ASKED} }}",
            "itemTypes: [REVIEW_REQUESTED_EVENT]",
        ),
    },
)
_FILES = Selection("", {("files",): paged("files", "path")})
_MENTION = r"@(\S+), could you review this\?\s+<!-- loopx:review-request -->"


class _Person(Node):
    name: str = Field(
        default="",
        validation_alias=at(
            "author.login", "requestedReviewer.login", "requestedReviewer.combinedSlug", "name"
        ),
    )
    time: Time | None = Field(default=None, validation_alias=at("submittedAt", "createdAt"))
    commit: Oid | None = Field(default=None, validation_alias=at("commit.oid"))


class _RestRequest(Node):
    login: str = Field(default="", validation_alias=at("login", "requested_reviewer.login"))
    slug: str = Field(default="", validation_alias=at("slug", "requested_team.slug"))
    created_at: Time | None = Field(default=None, validation_alias="created_at")


class _RestPending(Node):
    users: list[_RestRequest]
    teams: list[_RestRequest]


class _Comment(Node):
    body: str = ""
    viewer_did_author: bool = False
    created_at: Time | None = None


class _File(Node):
    path: str


class _Changes(Node):
    files: Connection[_File]


class Audience(Node):
    state: Word
    repo: str = Field(validation_alias=at("repository.nameWithOwner"), pattern=r"^[\w-]+/[\w.-]+$")
    permission: Word | None = Field(
        default=None, validation_alias=at("repository.viewerPermission")
    )
    author: str = Field(default="ghost", validation_alias=at("author.login"))
    base_ref_name: str
    base_ref_oid: Oid
    head_ref_oid: Oid
    reviews: Connection[_Person]
    review_requests: Connection[_Person] = Connection[_Person]()
    timeline_items: Connection[_Person] = Connection[_Person]()
    comments: Connection[_Comment]

    def reached(self, reviewer: str) -> Via | None:
        """How someone has come to be involved in the PR, if they have."""
        if via := self._asked(reviewer, None):
            return via
        return Via.REQUEST if _named(reviewer, self.reviews) else None

    def covers(self, reviewer: str) -> Via | None:
        """The same, except that a review of an older head uses up the requests before it."""
        reviewed = self.outdated_review(reviewer)
        return self._asked(reviewer, reviewed) if reviewed else self.reached(reviewer)

    def outdated_review(self, reviewer: str) -> datetime | None:
        """When someone last reviewed the PR, if they haven't reviewed its head."""
        reviews = [review for review in _named(reviewer, self.reviews) if review.time]
        if any(review.commit == self.head_ref_oid for review in reviews):
            return None
        return max((review.time for review in reviews if review.time), default=None)

    def _asked(self, reviewer: str, since: datetime | None) -> Via | None:
        def counts(time: datetime | None) -> bool:
            return since is None or time is None or time > since

        own = (c.body for c in self.comments.shown if c.viewer_did_author and counts(c.created_at))
        if any(reviewer in re.findall(_MENTION, body) for body in own):
            return Via.COMMENT
        requests = _named(reviewer, self.review_requests) + _named(reviewer, self.timeline_items)
        return Via.REQUEST if any(counts(request.time) for request in requests) else None

    def exclusion_reason(self, reviewer: str) -> str | None:
        """Why someone can't be asked at all."""
        organisation, is_team, _ = reviewer.partition("/")
        if reviewer == self.author.lower():
            return "is its author"
        if is_team and not self.repo.lower().startswith(f"{organisation}/"):
            return "is a team of another organisation"
        return None


def _named(reviewer: str, people: Connection[_Person]) -> list[_Person]:
    return [person for person in people.shown if person.name.lower() == reviewer]


def read(github: GitHub, ref: Ref) -> Audience:
    with suppress(Forbidden):  # GraphQL names a team only to a token with `read:org`
        return parse(Audience, batches.read_one(github, ref, _WITH_REQUESTS))
    audience = parse(Audience, batches.read_one(github, ref, _PEOPLE))
    return audience.model_copy(update=_requests_through_rest(github, audience.repo, ref.number))


def _requests_through_rest(github: GitHub, repo: str, number: int) -> dict[str, object]:
    def people(requests: Iterable[_RestRequest]) -> Connection[_Person]:
        named = [
            {"name": r.login or f"{repo.partition('/')[0]}/{r.slug}", "createdAt": r.created_at}
            for r in requests
        ]
        return parse(Connection[_Person], {"nodes": named})

    pending = parse(_RestPending, github.get(f"/repos/{repo}/pulls/{number}/requested_reviewers"))
    events = github.get_all(f"/repos/{repo}/issues/{number}/events")
    earlier = (parse(_RestRequest, e) for e in events if dig(e, "event") == "review_requested")
    return {
        "review_requests": people(pending.users + pending.teams),
        "timeline_items": people(earlier),
    }


def changed_files(github: GitHub, ref: Ref) -> list[str]:
    return [f.path for f in parse(_Changes, batches.read_one(github, ref, _FILES)).files.shown]


def mention(reviewer: str) -> str:
    """The comment that asks. GitHub has no idempotency key, so it carries a marker."""
    return f"@{reviewer}, could you review this?\n\n<!-- loopx:review-request -->"


def parse_reviewer(text: str) -> str:
    reviewer = text.strip().lower().removeprefix("@")
    if not re.fullmatch(REVIEWER, reviewer, re.ASCII):
        raise BadInput("--reviewer does not name one login, or one team as ORG/TEAM")
    return reviewer
