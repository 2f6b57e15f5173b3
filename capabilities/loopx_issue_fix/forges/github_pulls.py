"""What a pull request on GitHub waits for, and what its writers have said."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Literal, NamedTuple

from pydantic import Field

from loopx.provider import Pull, Remark
from loopx_issue_fix import batches, payloads, pulls, reviews
from loopx_issue_fix.forges import findings
from loopx_issue_fix.forges.github_repository import COMMENT, Comment, Repository
from loopx_issue_fix.github import Failure, parse
from loopx_issue_fix.payloads import Connection, Oid, Post, at
from loopx_issue_fix.references import Ref
from loopx_packs.issue_fix import ChangeRequest, Check, State, digest

_WANTED = pulls.STANDING.plus(
    "comments",
    COMMENT,
    "url headRefName baseRefName headRepository { nameWithOwner } mergeCommit { oid } "
    "repository { isInOrganization }",
)
_STATES: dict[State, Literal["open", "merged", "closed"]] = {
    State.OPEN: "open",
    State.MERGED: "merged",
    State.CLOSED: "closed",
}


class _Pull(payloads.Pull):
    url: str
    head_ref_name: str | None = None
    base_ref_name: str | None = None
    source: str | None = Field(default=None, validation_alias=at("headRepository.nameWithOwner"))
    merge_commit: Oid | None = Field(default=None, validation_alias=at("mergeCommit.oid"))
    is_in_organization: bool = Field(
        default=True, validation_alias=at("repository.isInOrganization")
    )
    comments: Connection[Comment] = Connection[Comment]()

    @property
    def peoples_comments(self) -> list[Comment]:
        return [comment for comment in self.comments.shown if comment.is_by_person]

    @property
    def evident_writers(self) -> set[str]:
        """Those whom the pull request itself shows to be writers."""
        shown = (c for c in self.comments.shown if c.shows_writer(self.is_in_organization))
        return {post.login for post in [*shown, *(r for r in self.reviews.shown if r.is_by_writer)]}


class _Point(NamedTuple):
    """Something that wants one answer. Its last post is the newest."""

    posts: Sequence[Post]
    time: datetime | None
    place: str
    blocks: bool


def read(repository: Repository, numbers: Iterable[int]) -> dict[int, Pull | Failure]:
    refs = [repository.ref(number) for number in dict.fromkeys(numbers)]
    nodes = batches.read(repository.github, refs, _WANTED)
    parsed = batches.each(nodes, lambda _, node: parse(_Pull, node))
    still_open = [p for p in parsed.values() if isinstance(p, _Pull) and p.state == "OPEN"]
    vouched = _vouched(repository, still_open)
    found = batches.each(parsed, lambda ref, pull: _described(repository, ref, pull, vouched))
    return {ref.number: pull for ref, pull in found.items()}


def remarks(repository: Repository, number: int) -> list[Remark]:
    pull = parse(_Pull, batches.read_one(repository.github, repository.ref(number), _WANTED))
    return [
        Remark(f"{post.login} {point.place}", post.body)
        for point in _points(pull, _vouched(repository, [pull]))
        for post in point.posts
    ]


def _vouched(repository: Repository, among: Iterable[_Pull]) -> set[str]:
    """The ids of writers' comments, where the pull request doesn't show that they are."""
    doubtful: dict[str, str] = {}
    for pull in among:
        evident = pull.evident_writers
        doubtful |= {c.id: c.login for c in pull.peoples_comments if c.login not in evident}
    return repository.by_writers(doubtful) or set()


def _described(repository: Repository, ref: Ref, pull: _Pull, vouched: set[str]) -> Pull:
    if any(_may_hide_a_writer(thread) for thread in pull.review_threads.shown):
        pull = pull.model_copy(update={"unread": pull.unread | {"reviewThreads"}})
    requests = tuple(
        ChangeRequest(review=digest(point.posts[-1].id), blocks=point.blocks)
        for point in _points(pull, vouched)
    )
    seen = pulls.row_of(repository.github, ref, pull).observation
    seen = seen.model_copy(update={"change_requests": requests})
    return Pull(
        ref.number,
        pull.url,
        _STATES[seen.state],
        head=seen.head,
        branch=pull.head_ref_name,
        source=pull.source,
        base=pull.base_ref_name,
        findings=findings.of(seen) if seen.state is State.OPEN else (),
        has_checks=any(check is not Check.UNSEEN for check in seen.checks),
        merge_commit=pull.merge_commit,
    )


def _may_hide_a_writer(thread: payloads.Thread) -> bool:
    return thread.is_resolved is False and thread.comments.is_cut and not thread.open_remarks


def _points(pull: _Pull, vouched: set[str]) -> list[_Point]:
    """Oldest first."""
    points = _unsorted(pull, vouched)
    return sorted(points, key=lambda point: point.time.timestamp() if point.time else 0)


def _unsorted(pull: _Pull, vouched: set[str]) -> Iterator[_Point]:
    for review in reviews.standing(pull):
        if review.is_by_writer:
            yield _Point([review], review.submitted_at, "asked for changes", blocks=True)
    for review in reviews.commented(pull):
        yield _Point([review], review.submitted_at, "in a review", blocks=False)
    for thread in pull.review_threads.shown:
        if said := thread.open_remarks:
            place = f"on {thread.path}" + (f", line {thread.line}" if thread.line else "")
            yield _Point(said, said[-1].submitted_at, place, blocks=True)
    evident = pull.evident_writers
    for comment in pull.peoples_comments:
        if comment.login in evident or comment.id in vouched:
            yield _Point([comment], comment.created_at, "in a comment", blocks=False)
