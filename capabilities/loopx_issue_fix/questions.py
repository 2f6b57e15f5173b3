"""Watching for the reply to a comment that an agent has posted on an issue by itself."""

import re
from typing import NamedTuple

from loopx.capability import BadInput, Call, Proposal, execute, read
from loopx_issue_fix import references
from loopx_issue_fix.causes import WORK
from loopx_issue_fix.github import Denied, Failure, Unauthorized, connect, dig
from loopx_issue_fix.references import Ref
from loopx_packs.issue_fix import digest

WATCH = "watch_replies"


class _News(NamedTuple):
    issue: Ref
    is_open: bool
    has_reply: bool


def poll(call: Call, goal_id: str | None) -> list[str]:
    """Returns the issues that have had a reply. Each gets a todo."""
    with read(call, goal_id) as reading:
        monitors = reading.due_monitors(WATCH)
    answered = []
    for monitor in monitors:
        seen = {comment: _look(comment) for comment in monitor.subjects}
        failure = next((news for news in seen.values() if isinstance(news, Failure)), None)
        problem = f"GitHub's issues can't be read: {failure}. {failure.hint}" if failure else None
        with execute(call, monitor.goal_id) as execution:
            for comment, news in seen.items():
                if isinstance(news, Failure) or (news.is_open and not news.has_reply):
                    continue
                if not news.is_open:
                    execution.unwatch(comment)
                elif execution.propose(_follow_up(comment, news.issue)).todo_id:
                    execution.unwatch(comment)
                    answered.append(news.issue.key)
            execution.report_outage("issues", problem, isinstance(failure, Unauthorized))
            execution.polled(monitor.todo_id, False, failure.wait if failure else None)
    return answered


def _look(comment: str) -> _News | Failure:
    try:
        issue = references.named_issue(comment, None, None)
        with connect(issue.host) as github:
            github.require_token()
            path = f"/repos/{issue.repo}/issues/{issue.number}"
            found, comments = github.get(path), github.get_all(f"{path}/comments")
    except Failure as failure:
        return failure
    except BadInput as error:
        return Denied(str(error), error.hint)
    return _News(issue, dig(found, "state") == "open", _has_reply(comment, found, comments))


def _has_reply(own: str, issue: object, comments: list[object]) -> bool:
    """By the issue's author, or by someone of the repository's. A bare URL names no comment."""
    named = re.search(r"#issuecomment-(\d+)$", own)
    ids = [str(dig(comment, "id")) for comment in comments]
    later = comments[ids.index(named[1]) + 1 :] if named and named[1] in ids else comments[-1:]
    return any(
        dig(comment, "user", "login") == dig(issue, "user", "login")
        or (named and dig(comment, "author_association") in ("OWNER", "MEMBER", "COLLABORATOR"))
        for comment in later
    )


def _follow_up(comment: str, issue: Ref) -> Proposal:
    return Proposal(
        key=f"issue:{issue.key}:reply:{digest(comment)}",
        kind=WORK,
        title=f"Read the reply on {issue.key}",
        description=f"{comment} has had a reply. Judge the issue again with "
        "`loopx issue-fix feasibility`.",
        subjects=[issue.key],
        action_kind="read_reply",
    )
