"""Which requests for changes stand, and whether each has been addressed."""

from collections.abc import Iterator

from loopx_issue_fix.payloads import Pull, Review
from loopx_packs.issue_fix import ChangeRequest, digest

_REQUEST = "CHANGES_REQUESTED"
_VERDICTS = ("APPROVED", _REQUEST, "DISMISSED")


def change_requests(pull: Pull) -> tuple[ChangeRequest, ...] | None:
    """None if the payload doesn't tell."""
    found = [
        (review, ChangeRequest(review=_name(review), addressed=_is_addressed(review, pull)))
        for review in standing(pull)
    ]
    if not found and pull.review_decision == _REQUEST:
        found = [(Review(), ChangeRequest(review="decision"))]
    if remarks := [*_remarks(pull)]:
        found = sorted(found + remarks, key=lambda pair: _submitted(pair[0]))
    # A review and its threads share a name, so that they are one occasion.
    requests = tuple({request.review: request for _, request in found}.values())
    if pull.unread & {"reviews", "reviewThreads"} and all(r.addressed for r in requests):
        return None
    return requests if requests or pull.reviews.is_whole or pull.review_decision else None


def standing(pull: Pull) -> list[Review]:
    """The requests for changes that their authors haven't taken back."""
    return [review for review in _last_verdicts(pull) if review.state == _REQUEST]


def commented(pull: Pull) -> list[Review]:
    """Writers' reviews with a text and no verdict. A reply in a thread makes one with no text."""
    plain = (review for review in pull.reviews.shown if review.state == "COMMENTED")
    return [review for review in plain if review.is_by_writer and review.body.strip()]


def _remarks(pull: Pull) -> Iterator[tuple[Review, ChangeRequest]]:
    """The PR's author is left out, or an agent's own reply would wake it."""
    approved = {r.author: _submitted(r) for r in _last_verdicts(pull) if r.state == "APPROVED"}
    for review in commented(pull):
        is_current = review.commit and review.commit == pull.head.oid
        is_withdrawn = approved.get(review.author, 0) > _submitted(review)
        if is_current and not is_withdrawn and review.author != pull.author:
            yield review, ChangeRequest(review=_name(review), blocks=False)
    for thread in pull.review_threads.shown:
        if said := [remark for remark in thread.open_remarks if remark.author != pull.author]:
            yield said[-1], ChangeRequest(review=_name(said[-1]))


def _last_verdicts(pull: Pull) -> list[Review]:
    """Each reviewer's last, oldest first. A comment is no verdict, and takes none back."""
    if pull.reviews.has_next_page:  # anyone's last verdict may be there
        return []
    verdicts = [review for review in pull.reviews.shown if review.state in _VERDICTS]
    if all(review.submitted_at for review in verdicts):
        verdicts.sort(key=_submitted)
    last = {review.author: review for review in verdicts}
    return [review for review in verdicts if last[review.author] is review]


def _submitted(review: Review) -> float:
    return review.submitted_at.timestamp() if review.submitted_at else 0


def _name(review: Review) -> str:
    """The time comes first, because not every query asks for the id."""
    return digest(f"{review.author} {_submitted(review) or review.id or review.commit}")


def _is_addressed(review: Review, pull: Pull) -> bool:
    resolved = {thread.is_resolved for thread in pull.review_threads.shown}
    if False in resolved:
        return False
    if None in resolved or not pull.review_threads.is_whole:
        return any(asked.login == review.author for asked in pull.review_requests.shown)
    return _head_is_newer(review, pull)


def _head_is_newer(review: Review, pull: Pull) -> bool:
    head = pull.head
    if review.commit and head.oid:
        return review.commit != head.oid
    # A commit may be pushed long after it was made, but never before.
    made, reviewed = head.committed_date, review.submitted_at
    return bool(made and reviewed and made > reviewed)
