"""Asking one reviewer, at most once a head: authority, intent, look, send, read back, receipt."""

from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from loopx.capability import (
    BadInput,
    Call,
    Conflict,
    Execution,
    NotFound,
    OutsideFailure,
    Refused,
    TodoFacts,
    execute,
    read,
)
from loopx_issue_fix import audiences, lifecycle, proposals, pulls, reviewers
from loopx_issue_fix.audiences import Audience
from loopx_issue_fix.github import TIMEOUT, Denied, Failure, Forbidden, GitHub, Missing, pause
from loopx_issue_fix.references import Ref
from loopx_packs.issue_fix import PR_LIFECYCLE, Ask, AskStage, PullRequestRow, Via

HOLD = timedelta(seconds=45)
"""How long an intent keeps other callers from sending. After it, a send has landed or is lost."""

_TIME_TO_LAND = 2 * TIMEOUT
_BETWEEN_LOOKS = timedelta(seconds=5)
_BETWEEN_WRITES = timedelta(seconds=1)


class Asked(NamedTuple):
    pr: str
    reviewer: str
    via: Via | None
    receipt: str | None
    """None if the reviewer covered the PR without being asked from here."""
    sent: bool = False


def request(
    call: Call, goal_id: str | None, github: GitHub, ref: Ref, reviewer: str | None, directory: Path
) -> Asked:
    audience, seen = audiences.read(github, ref), pulls.observe(github, ref)
    with read(call) as reading:
        row = lifecycle.known(reading, seen) or seen
    reviewer = reviewer or _choose(github, ref, row, audience, directory)
    if reason := audience.exclusion_reason(reviewer):
        raise BadInput(f"{reviewer} can't be asked to review {ref.key}: {reviewer} {reason}")
    asking = _Asking(call, goal_id, github, seen, reviewer)
    for _ in range(HOLD // _BETWEEN_LOOKS + 2):
        if asked := asking.attempt(audience):
            return asked
        pause(_BETWEEN_LOOKS)
        audience = audiences.read(github, ref)
    raise Conflict(f"another call is asking {reviewer} to review {ref.key}", "try again later")


def _choose(
    github: GitHub, ref: Ref, row: PullRequestRow, audience: Audience, directory: Path
) -> str:
    """A retry keeps the earlier choice, which a new ranking would leave out as covering the PR."""
    if earlier := [name for name, ask in row.asks.items() if ask.stage is not AskStage.DROPPED]:
        return earlier[0]
    for candidate in reviewers.rank(github, ref, audience, directory).candidates:
        if candidate.reviewer not in row.asks:
            return candidate.reviewer
    raise NotFound(f"nobody is left to ask about {ref.key}", "name someone with --reviewer")


class _Asking:
    def __init__(
        self, call: Call, goal_id: str | None, github: GitHub, seen: PullRequestRow, reviewer: str
    ) -> None:
        self.call, self.goal_id, self.github = call, goal_id, github
        self.seen, self.reviewer = seen, reviewer
        self.ref = Ref(seen.repo, seen.pr_ref, seen.host)

    def attempt(self, audience: Audience) -> Asked | None:
        """None while another caller's intent holds."""
        with execute(self.call, self.goal_id) as execution:
            row, via = self._row(execution), audience.covers(self.reviewer)
            ask, head = row.asks.get(self.reviewer), audience.head_ref_oid
            again = audience.outdated_review(self.reviewer) is not None
            is_done = ask is not None and ask.stage is AskStage.VERIFIED
            if via or (ask and is_done and (ask.head == head or not again)):
                return self._settle(execution, via)
            if audience.state != "OPEN":
                raise Conflict(f"{row.key} is {audience.state.lower()}, so it needs no review")
            if ask and ask.until and ask.until > execution.now:
                return None
            refusal, until = self._lack_of_authority(execution, row), execution.now + HOLD
            intent = Ask(stage=AskStage.INTENDED, until=until, head=head, again=again)
            if not refusal:
                self._note(execution, intent)
            elif ask is None or is_done:
                self._note(execution, Ask(stage=AskStage.GATED))
        if refusal:  # only now, so that the gate is committed
            raise refusal
        return self._deliver(intent, until)

    def _deliver(self, intent: Ask, until: datetime) -> Asked:
        # An earlier caller's send may have landed between the last look and this intent.
        audience = audiences.read(self.github, self.ref)
        is_needed, failure = not audience.covers(self.reviewer), None
        if is_needed:
            try:
                self._send(audience, until)
            except Failure as error:  # it may have landed all the same
                failure = error
            audience = audiences.read(self.github, self.ref)
        via = audience.covers(self.reviewer)
        if failure and not via and not isinstance(failure, Denied):
            raise failure
        with execute(self.call, self.goal_id) as execution:
            if via:
                return self._settle(execution, via)._replace(sent=is_needed)
            self._note(execution, Ask(stage=AskStage.DROPPED, head=intent.head, again=intent.again))
            self._withdraw(execution, f"GitHub did not ask {self.reviewer}")
        raise OutsideFailure(
            f"{self.reviewer} was not asked: {failure or 'GitHub dropped the name without a word'}",
            "check the name, or leave out --reviewer to ask the next in the ranking",
            "reviewer_dropped",
        )

    def _send(self, audience: Audience, until: datetime) -> None:
        repo, number = f"/repos/{audience.repo}", self.ref.number
        _, _, team = self.reviewer.partition("/")
        if audience.permission != "READ":
            body = {"team_reviewers": [team]} if team else {"reviewers": [self.reviewer]}
            try:
                self._require_time(until)
                self.github.post(f"{repo}/pulls/{number}/requested_reviewers", body)
                return
            except (Forbidden, Missing):
                pause(_BETWEEN_WRITES)
        if not team:  # a mention of nobody would read back like any other
            self.github.get(f"/users/{self.reviewer}")
        self._require_time(until)
        comment = {"body": audiences.mention(self.reviewer)}
        self.github.post(f"{repo}/issues/{number}/comments", comment)

    def _require_time(self, until: datetime) -> None:
        with read(self.call) as reading:
            if reading.now + _TIME_TO_LAND > until:
                raise Failure("too much time has passed to send safely", "run it again")

    def _settle(self, execution: Execution, via: Via | None) -> Asked:
        row = self._row(execution)
        ask = row.asks.get(self.reviewer)
        if ask and ask.stage in (AskStage.INTENDED, AskStage.DROPPED):
            self._announce(execution, row, ask)
        self._withdraw(execution, f"{self.reviewer} covers {row.key}")
        if ask is None or ask.stage is AskStage.GATED:
            return Asked(row.key, self.reviewer, via, None)
        ask = Ask(stage=AskStage.VERIFIED, via=ask.via or via, head=ask.head, again=ask.again)
        self._note(execution, ask)
        return Asked(row.key, self.reviewer, ask.via, row.receipt(self.reviewer, ask))

    def _announce(self, execution: Execution, row: PullRequestRow, ask: Ask) -> None:
        """Tell the team's chat too, under the same authority."""
        text = f"{self.reviewer} is asked to review {row.key}\n{proposals.url(row)}"
        key = f"{row.key} {ask.occasion(self.reviewer)}"
        for todo_id in self._authorizing_todos(execution, row):
            execution.notify(key, text, proposals.publishing(row.repo), todo_id)

    def _authorizing_todos(self, execution: Execution, row: PullRequestRow) -> list[str | None]:
        """The approval that opened a PR covers asking for its review, as does the goal's grant."""
        own = self._todo(execution, row)
        todos = [own] if own else [lifecycle.maker(execution, row), None]
        return [todo.todo_id if todo else None for todo in todos]

    def _lack_of_authority(self, execution: Execution, row: PullRequestRow) -> Refused | None:
        scope = proposals.publishing(row.repo)
        todos = self._authorizing_todos(execution, row)
        if any(execution.may_act(scope, todo_id) for todo_id in todos):
            return None
        outcome = execution.propose(proposals.review_request(row, self.reviewer))
        why = outcome.reason or f"{outcome.todo_id} doesn't have it"
        hint = f"loopx why {outcome.todo_id}" if outcome.todo_id else ""
        return Refused(f"nothing was sent, for lack of {scope}: {why}", hint, "needs_authority")

    def _todo(self, execution: Execution, row: PullRequestRow) -> TodoFacts | None:
        key = proposals.review_request(row, self.reviewer).key
        todos = execution.todos_about(row.key)
        return next((todo for todo in todos if todo.proposal_key == key and todo.is_open), None)

    def _withdraw(self, execution: Execution, reason: str) -> None:
        if todo := self._todo(execution, self._row(execution)):
            execution.withdraw(todo.todo_id, reason)

    def _note(self, execution: Execution, ask: Ask) -> None:
        row = self._row(execution).asking(self.reviewer, ask)
        execution.put(PR_LIFECYCLE, row.key, row.record())

    def _row(self, execution: Execution) -> PullRequestRow:
        """A PR that is new here is watched from now on, as every open PR with a row is."""
        row = lifecycle.known(execution, self.seen)
        row = row or lifecycle.execute(execution, self.seen, None).plan.row
        execution.require_may_handle(row.key)
        return row
