"""The shapes in which GitHub describes a PR, all read into the shape of its GraphQL API.

Only what decides something is declared, and no text goes from here into a row.
"""

from typing import Annotated, Generic, TypeVar

from pydantic import (
    AfterValidator,
    AliasChoices,
    AliasPath,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    model_validator,
)
from pydantic.alias_generators import to_camel

from loopx.capability import BadInput, validate
from loopx.provider import MARKER

N = TypeVar("N")

Word = Annotated[str, StringConstraints(strip_whitespace=True, to_upper=True)]
Oid = Annotated[str, StringConstraints(pattern=r"^[\w.-]{1,64}$", to_lower=True)]
Number = Annotated[int, Field(gt=0, lt=10**10)]
Text = Annotated[str, BeforeValidator(lambda text: text if isinstance(text, str) else "")]
# gh writes a missing time as the year 1.
Time = Annotated[AwareDatetime, AfterValidator(lambda time: time if time.year > 1 else None)]

_REST_ONLY = {"html_url", "merged_at", "mergeable_state", "draft", "head", "base"}


def at(*paths: str) -> AliasChoices:
    return AliasChoices(*(AliasPath(*path.split(".")) for path in paths))


class Node(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, data: object) -> object:
        return _present(data)


def _present(data: object, depth: int = 4) -> object:
    """Null, gh's empty string and a missing field all mean unknown, as deep as aliases reach."""
    if not (isinstance(data, dict) and depth):
        return data
    return {name: _present(v, depth - 1) for name, v in data.items() if v not in (None, "")}


class Connection(Node, Generic[N]):
    nodes: list[N | None] | None = None
    total_count: int = 0
    has_next_page: bool = Field(default=False, validation_alias=at("pageInfo.hasNextPage"))
    has_previous_page: bool = Field(default=False, validation_alias=at("pageInfo.hasPreviousPage"))

    @model_validator(mode="before")
    @classmethod
    def _from_list(cls, data: object) -> object:
        return {"nodes": data} if isinstance(data, list) else data

    @property
    def shown(self) -> list[N]:
        return [node for node in self.nodes or () if node is not None]

    @property
    def is_cut(self) -> bool:
        size = max(self.total_count, len(self.nodes or ()))
        return self.has_next_page or self.has_previous_page or size > len(self.shown)

    @property
    def is_whole(self) -> bool:
        return self.nodes is not None and not self.is_cut


class Attempt(Node):
    """One run of a check, a commit status, or a suite of checks."""

    name: str | None = None
    context: str | None = None
    workflow: str | None = Field(
        default=None, validation_alias=at("workflowName", "checkSuite.workflowRun.workflow.name")
    )
    event: str | None = Field(
        default=None, validation_alias=at("event", "checkSuite.workflowRun.event")
    )
    started_at: Time | None = Field(default=None, validation_alias=at("startedAt", "createdAt"))
    status: Word = "COMPLETED"
    conclusion: Word = Field(default="", validation_alias=at("conclusion", "state"))


class Rollup(Node):
    state: Word | None = None
    contexts: Connection[Attempt] = Connection[Attempt]()

    @model_validator(mode="before")
    @classmethod
    def _from_list(cls, data: object) -> object:
        return {"contexts": data} if isinstance(data, list) else data


class Commit(Node):
    oid: Oid | None = None
    committed_date: Time | None = None
    status_check_rollup: Rollup | None = None
    check_suites: Connection[Attempt] = Connection[Attempt]()

    @model_validator(mode="before")
    @classmethod
    def _unwrapped(cls, data: object) -> object:
        return data.get("commit", data) if isinstance(data, dict) else data


class Post(Node):
    """Something that someone wrote."""

    id: str = ""
    login: str = Field(default="", validation_alias=at("author.login"))
    author_kind: str = Field(default="User", validation_alias=at("author.__typename"))
    body: Text = Field(default="", repr=False)

    @property
    def author(self) -> str:
        return self.login.strip().upper() or "GHOST"

    @property
    def is_by_person(self) -> bool:
        """Not by a bot, by a deleted account, or by loopx with a person's token."""
        return bool(self.login) and self.author_kind == "User" and MARKER not in self.body


class Review(Post):
    state: Word | None = None
    submitted_at: Time | None = None
    commit: Oid | None = Field(default=None, validation_alias=at("commit.oid"))
    author_can_push_to_repository: bool = False

    @property
    def is_by_writer(self) -> bool:
        return self.is_by_person and self.author_can_push_to_repository and self.state != "PENDING"


class _ThreadComment(Post):
    pull_request_review: Review = Review()

    def as_review(self) -> Review:
        """Each is part of a review by its author, which alone says whether they can push."""
        own = {name: getattr(self, name) for name in Post.model_fields}
        return self.pull_request_review.model_copy(update=own)


class Thread(Node):
    is_resolved: bool | None = None
    path: str | None = None
    line: int | None = Field(default=None, validation_alias=at("line", "originalLine"))
    comments: Connection[_ThreadComment] = Connection[_ThreadComment]()

    @property
    def open_remarks(self) -> list[Review]:
        """What writers have said in it, oldest first, if it is known to be unresolved."""
        said = (comment.as_review() for comment in self.comments.shown)
        return [remark for remark in said if remark.is_by_writer and self.is_resolved is False]


class ReviewRequest(Node):
    login: Word | None = Field(
        default=None, validation_alias=at("login", "requestedReviewer.login")
    )


class Issue(Node):
    number: Number | None = None
    url: str | None = None
    repo: str | None = Field(default=None, validation_alias=at("repository.nameWithOwner"))


class Pull(Node):
    """A GraphQL `PullRequest`, or the output of `gh pr view --json`."""

    state: Word | None = None
    url: str | None = None
    number: Number | None = None
    repo: str | None = Field(default=None, validation_alias=at("repository.nameWithOwner"))
    author: Word | None = Field(default=None, validation_alias=at("author.login"))
    merged: bool = False
    merged_at: Time | None = None
    is_draft: bool | None = None
    head_ref_oid: Oid | None = None
    mergeable: Word | None = None
    merge_state_status: Word | None = None
    is_in_merge_queue: bool | None = None
    merge_queue_state: Word | None = Field(
        default=None, validation_alias=at("mergeQueueEntry.state")
    )
    review_decision: Word | None = None
    status_check_rollup: Rollup | None = None
    commits: Connection[Commit] = Connection[Commit]()
    reviews: Connection[Review] = Connection[Review]()
    review_threads: Connection[Thread] = Connection[Thread]()
    review_requests: Connection[ReviewRequest] = Connection[ReviewRequest]()
    closing_issues_references: Connection[Issue] = Connection[Issue]()
    unread: frozenset[str] = frozenset()
    """The fields on the way to each error that came beside the data."""

    @property
    def head(self) -> Commit:
        """The last commit listed isn't always the head: gh lists only the first 100."""
        if self.head_ref_oid is None and self.commits.has_next_page:
            return Commit()
        for commit in reversed(self.commits.shown):
            if self.head_ref_oid is None or commit.oid in (None, self.head_ref_oid):
                return commit.model_copy(update={"oid": commit.oid or self.head_ref_oid})
        return Commit(oid=self.head_ref_oid)


class _RestPull(Node):
    """The answer to `GET /repos/OWNER/REPO/pulls/N`. It has no checks, reviews or issues."""

    state: Word | None = None
    url: str | None = Field(default=None, validation_alias=at("html_url", "url"))
    number: Number | None = None
    repo: str | None = Field(default=None, validation_alias=at("base.repo.full_name"))
    merged: bool = False
    merged_at: Time | None = Field(
        default=None, validation_alias=at("merged_at", "pull_request.merged_at")
    )
    is_draft: bool | None = Field(default=None, validation_alias="draft")
    head_ref_oid: Oid | None = Field(default=None, validation_alias=at("head.sha"))
    mergeable: bool | None = None
    merge_state_status: Word | None = Field(default=None, validation_alias="mergeable_state")

    def as_pull(self) -> Pull:
        mergeable = {True: "MERGEABLE", False: "CONFLICTING", None: None}[self.mergeable]
        return Pull().model_copy(update=dict(self) | {"mergeable": mergeable})


class _Error(Node):
    message: str = "no reason is given"
    path: tuple[str | int, ...] = ()


class _Answer(Node):
    """A whole GraphQL answer."""

    errors: list[_Error] = Field(default_factory=list)
    repo: str | None = Field(default=None, validation_alias=at("data.repository.nameWithOwner"))
    pull: Pull | None = Field(
        default=None,
        validation_alias=at("data.repository.pullRequest", "data.node", "data.resource"),
    )

    def as_pull(self, what: str) -> Pull:
        for error in self.errors:
            # An error with no path could have left its gap anywhere.
            if not (error.path and self.pull and self.pull.state):
                raise _api_error(what, error)
        if self.pull is None:
            raise BadInput(f"{what} is a GraphQL answer with no data.repository.pullRequest")
        unread = frozenset(str(step) for error in self.errors for step in error.path)
        return self.pull.model_copy(update={"repo": self.repo or self.pull.repo, "unread": unread})


def parse(data: object, what: str) -> Pull:
    if isinstance(data, list):
        raise BadInput(f"{what} holds a list, not one PR", "save the output of gh pr view --json")
    fields = data if isinstance(data, dict) else {}
    if "message" in fields and "state" not in fields:
        raise _api_error(what, validate(_Error, data, what))
    if fields.keys() & {"data", "errors"}:
        return validate(_Answer, data, what).as_pull(what)
    if fields.keys() & _REST_ONLY or isinstance(fields.get("mergeable"), bool):
        return validate(_RestPull, data, what).as_pull()
    return validate(Pull, data, what)


def _api_error(what: str, error: _Error) -> BadInput:
    return BadInput(
        f"{what} holds an error from GitHub: {error.message[:200]}", "read the PR again"
    )
