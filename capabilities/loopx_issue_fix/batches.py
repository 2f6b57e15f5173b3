"""Reading many PRs in few GraphQL requests."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from loopx_issue_fix.github import (
    MOST_PAGES,
    PAGE_SIZE,
    Answer,
    Denied,
    Failure,
    GitHub,
    Halt,
    Overloaded,
    dig,
    too_long,
)
from loopx_issue_fix.references import Ref

SIZE = 10
"""Few enough for GitHub to answer within its ten seconds."""

T = TypeVar("T")
U = TypeVar("U")
Path = tuple[str | int, ...]


class Selection(NamedTuple):
    """What to ask of a `PullRequest`. Names and numbers travel only as variables."""

    fields: str
    lists: Mapping[Path, str]
    """The selection of each connection, by where it lies in the answer."""
    allows_gaps: bool = False
    """A PR with errors below it is kept, and its `unread` names the fields that lead to them."""

    def plus(self, connection: str, nodes: str, fields: str = "") -> "Selection":
        lists = {**self.lists, (connection,): paged(connection, nodes)}
        return Selection(f"{self.fields} {fields}", lists, self.allows_gaps)


def paged(name: str, nodes: str, arguments: str = "") -> str:
    return (
        f"{name}(first: {PAGE_SIZE}, after: $after {arguments}) "
        f"{{ pageInfo {{ hasNextPage endCursor }} nodes {{ {nodes} }} }}"
    )


def read(github: GitHub, refs: Sequence[Ref], selection: Selection) -> dict[Ref, object]:
    """Each PR's node, or the `Failure` that kept it from being read."""
    found: dict[Ref, object] = {}
    for start in range(0, len(refs), SIZE):
        found |= _batch(github, refs[start : start + SIZE], selection)
    return found


def each(found: Mapping[Ref, T | Failure], work: Callable[[Ref, T], U]) -> dict[Ref, U | Failure]:
    """One PR's failure, before the work or in it, holds up no other."""
    done: dict[Ref, U | Failure] = {}
    for ref, one in found.items():
        try:
            done[ref] = one if isinstance(one, Failure) else work(ref, one)
        except Failure as failure:
            done[ref] = failure
    return done


def read_one(github: GitHub, ref: Ref, selection: Selection) -> object:
    node = read(github, [ref], selection)[ref]
    if isinstance(node, Failure):
        raise node
    return node


def _batch(github: GitHub, refs: Sequence[Ref], selection: Selection) -> dict[Ref, object]:
    try:
        answer = _ask(github, refs, " ".join([selection.fields, *selection.lists.values()]))
        if len(refs) > 1 and any(isinstance(gap.failure, Overloaded) for gap in answer.gaps):
            raise Overloaded("the batch is too large")
    except Failure as failure:
        if len(refs) == 1 or isinstance(failure, Halt | Denied):
            return dict.fromkeys(refs, failure)
        # One huge PR can time out a whole batch.
        return {ref: _batch(github, [ref], selection)[ref] for ref in refs}
    found: dict[Ref, object] = {}
    for place, ref in enumerate(refs):
        try:
            found[ref] = node = _node(answer, place, selection)
            for path in selection.lists:
                _complete(github, ref, node, path, selection)
        except Failure as failure:
            found[ref] = failure
    return found


def _ask(github: GitHub, refs: Sequence[Ref], fields: str, after: object = None) -> Answer:
    variables: dict[str, object] = {"after": after}
    declared, asked = ["$after: String"], []
    for n, ref in enumerate(refs):
        owner, name = ref.repo.split("/")
        variables |= {f"owner{n}": owner, f"name{n}": name, f"number{n}": ref.number}
        declared.append(f"$owner{n}: String!, $name{n}: String!, $number{n}: Int!")
        asked.append(
            f"pr{n}: repository(owner: $owner{n}, name: $name{n}) "
            f"{{ pullRequest(number: $number{n}) {{ ...Wanted }} }}"
        )
    return github.query(
        f"query({', '.join(declared)}) {{ {' '.join(asked)} }} "
        f"fragment Wanted on PullRequest {{ headRefOid {fields} }}",
        **variables,
    )


def _node(answer: Answer, place: int, selection: Selection) -> dict[str, Any]:
    alias = f"pr{place}"
    node = dig(answer.data, alias, "pullRequest")
    gaps = [gap for gap in answer.gaps if gap.path[0] == alias]
    if gaps and not (node and selection.allows_gaps):
        raise gaps[0].failure
    if not isinstance(node, dict):
        raise Failure("GitHub's answer lacks the PR")
    return node | {"unread": {str(step) for gap in gaps for step in gap.path}}


def _complete(
    github: GitHub, ref: Ref, node: dict[str, Any], path: Path, selection: Selection
) -> None:
    """Add the further pages of one connection to the node."""
    connection = dig(node, *path)
    for _ in range(MOST_PAGES):
        if not (isinstance(connection, dict) and dig(connection, "pageInfo", "hasNextPage")):
            return
        after = dig(connection, "pageInfo", "endCursor")
        later = _node(_ask(github, [ref], selection.lists[path], after), 0, selection)
        node["unread"] |= later["unread"]
        known, more = connection.get("nodes"), dig(later, *path, "nodes")
        if more is None and later["unread"]:
            return
        is_same_head = dig(later, "headRefOid") == dig(node, "headRefOid")
        if not (is_same_head and isinstance(known, list) and isinstance(more, list)):
            raise Failure("the PR changed while it was being read")
        connection.update(nodes=known + more, pageInfo=dig(later, *path, "pageInfo"))
    raise too_long()
