"""Keeping todos in step with a forge's issues."""

from collections.abc import Callable, Collection, Iterator

from loopx.extensions.forge import Issue
from loopx.kernel.delivery import issues, merge_queue, pull_requests
from loopx.kernel.model import limits
from loopx.kernel.model.records import IssueLink, Todo
from loopx.kernel.model.steps import Step
from loopx.landing import forges, posts
from loopx.landing.sources import Source
from loopx.views.text import clip, encodable

_LONG_LIST = 5


class Tracker:
    def __init__(self, source: Source, report: Callable[[Step], None]) -> None:
        self._source, self._repository, self._report = source, source.repository, report
        self._forge = forges.of(source.workspace, source.repository)

    def take_in(self) -> dict[str, str]:
        """Add a todo for each newly labelled issue. Returns why others are no longer wanted."""
        label, linked = self._repository.issue_label, self._linked()
        listed = self._forge.call(lambda f: [*f.labelled(label)], _LONG_LIST) if label else []
        with self._source.workspace.read() as state:
            new = [
                one for one in listed if not issues.is_known(state, self._repository, one.number)
            ]
        for issue in sorted(new):
            self._add(issue, label)
        wanted = {issue.number for issue in listed}
        return dict(self._unwanted([t for t in linked if t.issue and t.issue.number not in wanted]))

    def _add(self, issue: Issue, label: str | None) -> None:
        link = IssueLink(issue.number, limits.token(issue.url, "its URL"), label)
        body = clip(encodable(issue.body), limits.TEXT_BYTES)
        with self._source.writing() as tx:
            todo = issues.take_in(tx, self._repository, link, encodable(issue.title), body)
        if todo:
            self._report(Step("added", f"added for {issue.url}", todo.todo_id))

    def _unwanted(self, unlisted: list[Todo]) -> Iterator[tuple[str, str]]:
        label = self._repository.issue_label
        links = {  # each costs a request, so one that only waits for its merge is left to that
            todo.todo_id: todo.issue
            for todo in unlisted
            if todo.issue and (not todo.pull or (label and todo.issue.label == label))
        }
        if not (numbers := {link.number for link in links.values()}):
            return
        still_open = self._forge.call(
            lambda forge: {n for n in numbers if forge.issue(n).is_open}, 1 + len(numbers)
        )
        for todo_id, link in links.items():
            if link.number not in still_open:
                yield todo_id, f"{link.url} was closed"
            elif label and link.label == label:
                yield todo_id, f"{link.url} has lost its label"

    def withdraw(self, unwanted: dict[str, str], unmerged: Collection[str]) -> None:
        """A merge closes the issue too, so a pull request has to be seen unmerged since."""
        for todo in self._linked():
            may_be_merged = pull_requests.of(todo).pushed and todo.todo_id not in unmerged
            if (reason := unwanted.get(todo.todo_id)) and not may_be_merged:
                with self._source.writing() as tx:
                    is_withdrawn = issues.withdraw(tx, todo.todo_id, reason)
                if is_withdrawn:
                    self._report(Step("cancelled", f"cancelled, as {reason}", todo.todo_id))

    def converse(self) -> None:
        """Post agents' questions, and wake the todos that have had a reply."""
        for todo in self._linked():
            issue = todo.issue
            if issue and issue.asked and (issue.question or issues.awaits_reply(todo)):
                self._converse(todo, issue, issue.asked)

    def _converse(self, todo: Todo, issue: IssueLink, key: str) -> None:
        with self._source.workspace.read() as state:
            is_stopped = merge_queue.obstacle(state, todo)
        if issue.question and not is_stopped:
            text = posts.question(self._source, key, issue.question)
            self._forge.call(lambda forge: forge.comment(issue.number, key, text))
            with self._source.writing() as tx:
                issues.record_asked(tx, todo)
            self._report(Step("asked", f"its comment is on {issue.url}", todo.todo_id))
        elif not issue.question and self._forge.call(lambda f: bool(f.replies(issue.number, key))):
            with self._source.writing() as tx:
                issues.record_reply(tx, todo)
            self._report(Step("resumed", f"there is a reply on {issue.url}", todo.todo_id))

    def _linked(self) -> list[Todo]:
        with self._source.workspace.read() as state:
            return issues.linked(state, self._repository)
