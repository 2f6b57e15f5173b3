"""Issues on GitHub, and the comments on them and on pull requests."""

from pydantic import Field

from loopx.provider import Issue, Remark, marker
from loopx_issue_fix.batches import paged
from loopx_issue_fix.forges.github_repository import COMMENT, Comment, Repository
from loopx_issue_fix.github import PAGE_SIZE, Failure, Forbidden, Missing, dig, parse
from loopx_issue_fix.payloads import Connection, Node, at

_ISSUE = "number url title body state"
_LABELLED = paged(
    "issues",
    f"""{_ISSUE} timelineItems(last: {PAGE_SIZE}, itemTypes: [LABELED_EVENT]) {{
      pageInfo {{ hasPreviousPage }}
      nodes {{ ... on LabeledEvent {{ id label {{ name }} actor {{ __typename login }} }} }}
    }}""",
    "states: [OPEN], labels: [$label], orderBy: {field: CREATED_AT, direction: ASC}",
)
_PAGE = paged("comments", COMMENT)
_COMMENTS = f"""issueOrPullRequest(number: $number) {{
  ... on Issue {{ {_PAGE} }} ... on PullRequest {{ {_PAGE} }}
}}"""


class _Labelling(Node):
    id: str = ""
    label: str = Field(default="", validation_alias=at("label.name"))
    login: str = Field(default="", validation_alias=at("actor.login"))
    actor_kind: str = Field(default="", validation_alias=at("actor.__typename"))


class _Issue(Node):
    number: int
    url: str
    title: str = ""
    body: str = ""
    state: str
    timeline_items: Connection[_Labelling] = Connection[_Labelling]()

    def labelling(self, label: str) -> _Labelling | None:
        """The last time that it was given the label, if a person did that."""
        for event in reversed(self.timeline_items.shown):
            if event.label.lower() == label.lower():
                return event if event.actor_kind == "User" else None
        if self.timeline_items.is_cut:
            raise Failure(f"issue {self.number} has had too many labels to tell who gave {label}")
        return None

    def as_issue(self) -> Issue:
        return Issue(self.number, self.url, self.title, self.body, self.state == "OPEN")


def labelled(repository: Repository, label: str) -> list[Issue]:
    """A label alone shows nothing: the triage role can give one, and so can an issue template."""
    nodes = repository.each(["issues"], _LABELLED, "$label: String!", label=label)
    issues = [(found, found.labelling(label)) for found in (parse(_Issue, node) for node in nodes)]
    vouched = repository.by_writers({event.id: event.login for _, event in issues if event})
    if vouched is None:
        raise Forbidden(
            f"GitHub won't tell this token who can write to {repository.name}",
            "use the token of someone who can",
        )
    return [found.as_issue() for found, event in issues if event and event.id in vouched]


def issue(repository: Repository, number: int) -> Issue:
    fields = f"nameWithOwner issue(number: $number) {{ {_ISSUE} repository {{ nameWithOwner }} }}"
    answer = repository.github.ask(repository.name, fields, "$number: Int!", number=number)
    name = dig(answer.data, "repository", "nameWithOwner")
    # A repository that the token can't see is missing too, and says nothing of its issues.
    if not (name and isinstance(answer.failures.get("repository"), Missing)):
        node = dig(answer.field("repository"), "issue")
        found = parse(_Issue, node)
        if dig(node, "repository", "nameWithOwner") == name:
            return found.as_issue()
    url = f"https://{repository.github.site.host}/{name}/issues/{number}"
    return Issue(number, url, "", "", is_open=False)


def comment(repository: Repository, number: int, key: str, text: str) -> None:
    if _since(repository, number, key) is None:
        repository.github.post(f"{repository.path}/issues/{number}/comments", {"body": text})


def replies(repository: Repository, number: int, key: str) -> list[Remark]:
    said = [comment for comment in _since(repository, number, key) or () if comment.is_by_person]
    if not said:
        return []
    fields = """isInOrganization issueOrPullRequest(number: $number) {
      ... on Issue { author { login } } ... on PullRequest { author { login } }
    }"""
    found = repository.read(fields, "$number: Int!", number=number)
    is_in_organization = dig(found, "isInOrganization") is not False
    heard = {comment.login for comment in said if comment.shows_writer(is_in_organization)}
    heard.add(str(dig(found, "issueOrPullRequest", "author", "login") or ""))
    heard |= repository.writers({comment.login for comment in said} - heard) or set()
    return [Remark(f"{c.login} in a comment", c.body) for c in said if c.login in heard]


def _since(repository: Repository, number: int, key: str) -> list[Comment] | None:
    """The comments after the one with that key. Anyone can copy a marker, so it is the token's."""
    path = ["issueOrPullRequest", "comments"]
    nodes = repository.each(path, _COMMENTS, "$number: Int!", number=number)
    comments = [parse(Comment, node) for node in nodes]
    for place, found in enumerate(comments):
        if found.viewer_did_author and marker(key) in found.body:
            return comments[place + 1 :]
    return None
