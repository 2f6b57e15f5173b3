"""Who is involved in a PR on GitHub, and who has been asked to review it."""

import re

from pydantic import Field

from loopx.capability import BadInput
from loopx_issue_fix import batches
from loopx_issue_fix.batches import Selection, paged
from loopx_issue_fix.github import GitHub, parse
from loopx_issue_fix.payloads import Connection, Node, Oid, Word, at
from loopx_issue_fix.references import Ref
from loopx_packs.issue_fix import Via

REVIEWER = r"[a-z0-9][\w-]{0,38}(?:/[a-z0-9][\w.-]{0,99})?"
"""A login, or `org/team`."""

_ASKED = "requestedReviewer { ... on User { login } ... on Team { combinedSlug } }"
_PEOPLE = Selection(
    "state baseRefName baseRefOid author { login } repository { nameWithOwner viewerPermission }",
    {
        ("reviews",): paged("reviews", "author { login }"),
        ("reviewRequests",): paged("reviewRequests", _ASKED),
        # A request leaves the list once it is answered, declined or handed to a team's members.
        ("timelineItems",): paged(
            "timelineItems",
            f"... on ReviewRequestedEvent {{ {_ASKED} }}",
            "itemTypes: [REVIEW_REQUESTED_EVENT]",
        ),
        ("comments",): paged("comments", "body viewerDidAuthor"),
    },
)
_FILES = Selection("", {("files",): paged("files", "path")})
_MENTION = r"@(\S+), could you review this\?\s+<!-- loopx:review-request -->"


class _Person(Node):
    name: str = Field(
        default="",
        validation_alias=at(
            "author.login", "requestedReviewer.login", "requestedReviewer.combinedSlug"
        ),
    )


class _Comment(Node):
    body: str = ""
    viewer_did_author: bool = False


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
    reviews: Connection[_Person]
    review_requests: Connection[_Person]
    timeline_items: Connection[_Person]
    comments: Connection[_Comment]

    def reached(self, reviewer: str) -> Via | None:
        """How someone has come to cover the PR, if they have."""
        own = (comment.body for comment in self.comments.shown if comment.viewer_did_author)
        if any(reviewer in re.findall(_MENTION, body) for body in own):
            return Via.COMMENT
        people = [*self.reviews.shown, *self.review_requests.shown, *self.timeline_items.shown]
        return Via.REQUEST if reviewer in (person.name.lower() for person in people) else None

    def exclusion_reason(self, reviewer: str) -> str | None:
        """Why someone can't be asked at all."""
        organisation, is_team, _ = reviewer.partition("/")
        if reviewer == self.author.lower():
            return "is its author"
        if is_team and not self.repo.lower().startswith(f"{organisation}/"):
            return "is a team of another organisation"
        return None


def read(github: GitHub, ref: Ref) -> Audience:
    return parse(Audience, batches.read_one(github, ref, _PEOPLE))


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
