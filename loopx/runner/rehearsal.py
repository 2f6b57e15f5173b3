"""A night played through by the real rules, in a transaction that is thrown away.

Every run is taken to finish its work, and runs to end in the order in which they began.
"""

import os
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from loopx.kernel import processes
from loopx.kernel.delivery import merge_queue, reviews
from loopx.kernel.liveness import recovery
from loopx.kernel.model import repositories
from loopx.kernel.model.actors import Actor, agent_label
from loopx.kernel.model.records import Agent, Land, Run, RunStatus, Status, Todo
from loopx.kernel.model.state import Transaction
from loopx.kernel.planning import routines
from loopx.kernel.runs import runs
from loopx.kernel.todos import closing, statuses
from loopx.kernel.work import dispatch
from loopx.kernel.work.should_run import should_run


class Start(NamedTuple):
    agent: str
    todo_id: str
    title: str
    reason: str
    at_once: bool
    """It waits for no other run to end."""


class Rehearsal:
    def __init__(self, tx: Transaction, team: Sequence[Agent], parallel: int) -> None:
        self._tx, self._team, self._parallel = tx, team, parallel
        self._me = processes.identify(os.getpid())
        self._turns: Counter[str] = Counter()
        self._under_way: deque[Run] = deque()
        self.starts: list[Start] = []
        self.idle: dict[str, str] = {}
        """Why each agent that gets no run at all doesn't."""

    def play(self, most: int) -> bool:
        """Returns whether the runs go on beyond the first `most`."""
        tx = self._tx
        with tx.as_kernel():
            recovery.recover(tx)
            routines.fire(tx)
            earlier = tx.find(Run, "live IS NOT NULL")
            self._dispatch(most + 1, at_once=True)
            for todo in tx.find(
                Todo, "key IN (SELECT key FROM queue WHERE queue_state = 'landing')"
            ):
                self._pass(todo)
            self._under_way.extendleft(reversed(earlier))
            while self._dispatch(most + 1, at_once=False) and self._under_way:
                self._finish(tx.require(Run, self._under_way.popleft().run_id))
        goes_on = len(self.starts) > most
        del self.starts[most:]
        return goes_on

    def _dispatch(self, most: int, at_once: bool) -> bool:
        """In turn, as the heartbeat does. False once there have been enough."""
        team = list(self._team)
        while team and len(self._under_way) < self._parallel and len(self.starts) < most:
            agent = min(team, key=lambda agent: self._turns[agent.name])
            if not self._start(agent, at_once):
                team.remove(agent)
        return len(self.starts) < most

    def _start(self, agent: Agent, at_once: bool) -> bool:
        tx = self._tx
        with tx.as_kernel():  # which also puts the caller back
            tx.actor = Actor(agent.name)
            answer = should_run(tx)
            run = dispatch.start(tx, answer, self._me)
        if not (run and answer.todo):
            if not self._turns[agent.name]:
                self.idle[agent.name] = answer.reason
            return False
        self.idle.pop(agent.name, None)
        self._turns[agent.name] += 1
        self._under_way.append(run)
        self.starts.append(
            Start(agent.name, answer.todo.key, answer.todo.title, run.reason, at_once)
        )
        return True

    def _finish(self, run: Run) -> None:
        tx = self._tx
        for todo in runs.held(tx, run):
            self._pass(runs.release_locks(tx, todo, ""))
        asked = tx.get(Todo, run.todo_id if run.wake_id else None)
        if asked and asked.reviewer == (label := agent_label(run.agent)):
            self._pass(replace(asked, approvals=(*asked.approvals, label)))
        if not (run := tx.require(Run, run.run_id)).ended_at:
            runs.end(tx, run, RunStatus.SUCCEEDED, "")

    def _pass(self, todo: Todo) -> None:
        """Its checks pass, so it goes to its next reviewer, to its forge, or to its end."""
        tx, repository = self._tx, repositories.of(self._tx, todo)
        if merge_queue.obstacle(tx, todo):
            return
        todo = replace(todo, delivery=None, finalize_pending=False)
        if reviews.is_due(todo):
            reviews.request_review(tx, todo)
        elif repository and repository.land is Land.PR and not repository.auto_merge:
            statuses.move(tx, replace(todo, reviewer=None), Status.IN_REVIEW)
        else:
            closing.close(tx, todo, Status.DONE)
