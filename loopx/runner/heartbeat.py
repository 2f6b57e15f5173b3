"""A beat: recover, fire what is due, poll, land, and start each agent that should-run admits."""

import os
import signal
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from enum import Enum, auto
from math import inf

from loopx.kernel import processes
from loopx.kernel.liveness import monitors, pending, recovery
from loopx.kernel.model.actors import Actor
from loopx.kernel.model.records import Agent, ProviderKind, Routine, Run, RunStatus
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.model.steps import Step
from loopx.kernel.notices import outbox
from loopx.kernel.planning import routines
from loopx.kernel.team import agents
from loopx.kernel.todos import conditions
from loopx.kernel.work import agent_setup, dispatch
from loopx.kernel.work.should_run import should_run
from loopx.kernel.workspace import NOBODY, Workspace
from loopx.operations import repositories, unconfined, worktrees
from loopx.runner import digests, environment, logs, supervisor
from loopx.runner.confining import Commands
from loopx.runner.landers import Landers
from loopx.runner.listeners import Listeners
from loopx.runner.vigil import Vigil
from loopx.system.signals import Signals
from loopx.views import forecast, outcomes
from loopx_state import StoreError

Pollers = Mapping[str, Callable[[Actor], object]]
"""By the action kind of the monitors that each polls."""

_LOOK = 0.25
"""Seconds between looks at whether anything has been committed."""
_FIRST_RETRY = 1
"""Seconds until a store that has failed is tried again."""
_LONGEST_SLEEP = 60
"""The death of a process that is nobody's child here announces itself by no commit."""
_NEVER_BEGUN = dispatch.Outcome(RunStatus.FAILED, "its supervisor ended before it began")


class Until(Enum):
    ONE_BEAT = auto()
    IDLE = auto()
    NOTHING_OPEN = auto()
    """It waits for answers and for agents' limits to pass, unless another heartbeat does."""
    STOPPED = auto()


class Heartbeat:
    def __init__(
        self,
        workspace: Workspace,
        parallel: int,
        only: str | None,
        find_pollers: Callable[[], Pollers],
        commands: Commands,
        report: Callable[[Step | Run], None],
    ) -> None:
        self._commands, self._pid = commands, os.getpid()
        self._workspace, self._home = workspace, workspace.store.home
        self._parallel, self._only = parallel, only
        self._retry, self._vigil = _FIRST_RETRY, Vigil(self._home, only)
        self._find_pollers, self._report = find_pollers, report
        self._supervised: dict[int, str] = {}
        """Run ids, by the pid of their supervisor."""
        self._ended: list[str] = []
        """The runs whose supervisors have ended, until the store can be asked about them."""
        self._starts: Counter[str] = Counter()
        self.changed = False

    def run(self, until: Until, deadline: datetime | None = None) -> int | None:
        """Returns the signal that stopped it, if one did.

        From the deadline on it starts no run, and ends once those under way have, and have landed.
        """
        self._deadline = deadline
        self._landers = Landers(self._workspace, self._report_change, until is not Until.ONE_BEAT)
        stays = until in (Until.NOTHING_OPEN, Until.STOPPED)
        self._listeners = Listeners(self._workspace, self._report_change, stays)
        with Signals(self._pass_on_stop) as signals:
            try:
                if until is Until.ONE_BEAT:
                    self._one_beat(signals)
                else:
                    self._beats(signals, until)
            finally:
                self._listeners.close()
                self._stop_runs(signals)
                self._vigil.end()
            return signals.stop

    def _one_beat(self, signals: Signals) -> None:
        """Each agent is asked until it says no, or has had as many runs as it may have at once."""
        self._housekeeping()
        while not signals.stop:
            self._listeners.collect()
            self._dispatch(once=True)
            self._landers.start()
            if not self._children:
                break
            self._notify()
            self._sleep(signals, _LONGEST_SLEEP)
        if self._starts:
            self._sweep()
        self._notify()

    def _beats(self, signals: Signals, until: Until) -> None:
        while not signals.stop:
            try:
                self._reap()
                version, is_last = self._workspace.store.version(), self._is_over(until)
                self._housekeeping()
                self._listeners.collect()
                self._dispatch(once=False)
                self._landers.start()
                self._notify()
                self._retry = _FIRST_RETRY
                if version != self._workspace.store.version():
                    continue  # what this beat did may have made more to do
                if is_last and not self._children:
                    return
                seconds = self._time_to_deadline()
                if is_last or not self._is_over(until):  # the deadline may have passed meanwhile
                    self._sleep(signals, seconds, version=version)
            except StoreError as error:
                if until is Until.IDLE or (self._deadline and self._deadline <= datetime.now(UTC)):
                    raise
                self._report(Step("error", str(error)))
                signals.wait(self._retry)
                self._retry = min(self._retry * 2, _LONGEST_SLEEP)

    def _is_over(self, until: Until) -> bool:
        """Whether there is nothing to wait for but its own processes."""
        if until is Until.IDLE or self._deadline is None:
            return until is Until.IDLE
        with self._workspace.read() as state:
            if self._is_late(state) or until is Until.STOPPED:
                return self._is_late(state)
            is_staffed = any(a.is_startable and self._serves(a) for a in state.find(Agent))
            due = (routines.next_due(state, routine) for routine in state.find(Routine))
            has_routine = any(time and time <= self._deadline for time in due)
            has_more = has_routine or (is_staffed and forecast.open_work(state))
        return not (has_more and self._vigil.is_ours())

    def _is_late(self, state: State) -> bool:
        return self._deadline is not None and self._deadline <= state.now

    def _housekeeping(self) -> None:
        """All that needs no agent, and so costs no tokens."""
        with self._writing() as tx:
            steps = recovery.recover(tx)
            steps += [Step("routine", f"added: {t.title}", t.todo_id) for t in routines.fire(tx)]
            steps += digests.queue_due(tx)
        for step in steps:
            self._report(step)
        self._sweep()
        self._poll()

    def _sweep(self) -> None:
        with self._noting_changes():
            for step in worktrees.sweep(self._workspace):
                self._report(step)

    def _poll(self) -> None:
        with self._workspace.read() as state:
            requests = [r for r in pending.monitor_requests(state) if not r.obstacle]
        due = {(r.agent.name, r.todo.action_kind or "") for r in requests if self._serves(r.agent)}
        pollers = self._find_pollers() if due else {}
        with self._noting_changes():
            for name, kind in sorted(due):
                try:
                    if kind in pollers:
                        pollers[kind](Actor(name))
                except Exception as error:  # a plug-in's fault mustn't stop the team
                    self._report(Step("error", f"polling {kind} for {name} failed: {error}"))

    def _notify(self) -> None:
        """After dispatch, so that a slow provider keeps no agent waiting."""
        with self._workspace.read() as state:
            if not outbox.enabled(state, ProviderKind.NOTIFICATION, ProviderKind.DISPLAY):
                return
        from loopx.extensions import sending  # finding entry points is slow

        with self._noting_changes():
            for problem in sending.drain(self._workspace):
                self._report(Step("error", problem))

    def _dispatch(self, once: bool) -> None:
        """Give the agents runs in turn, the one with the fewest so far first."""
        repositories.learn_names(self._workspace)
        team = self._able_team()
        with self._workspace.read() as state:
            most = {agent.name: agents.max_runs(state, agent) if once else inf for agent in team}
        while team and len(self._supervised) < self._parallel:
            agent = min(team, key=lambda agent: self._starts[agent.name])
            if self._starts[agent.name] >= most[agent.name] or not self._start(agent):
                team.remove(agent)

    def _able_team(self) -> list[Agent]:
        with self._workspace.read() as state:
            team = [a for a in state.find(Agent) if a.is_startable and self._serves(a)]
            noted = {a.name for a in team if agent_setup.setup_alerts(state, a)}
        problems = {agent.name: self._missing_requirement(agent) for agent in team}
        able = [agent for agent in team if not problems[agent.name]]
        for agent in team:
            if missing := problems[agent.name]:
                self._refuse(agent, missing, able)
            elif agent.name in noted:
                with self._writing() as tx:
                    agent_setup.clear_setup_alerts(tx, agent)
        return able

    def _missing_requirement(self, agent: Agent) -> str | None:
        missing = environment.missing_requirement(self._workspace.project, agent)
        if missing and self._workspace.server:
            return f"on {processes.host()}, {missing}"
        return missing

    def _refuse(self, agent: Agent, problem: str, able: list[Agent]) -> None:
        with self._writing() as tx:
            todo = agent_setup.report_unstartable(tx, agent, problem, able)
        if tx.committed:
            self._report(Step("blocked", problem, todo.todo_id if todo else None))

    def _start(self, agent: Agent) -> bool:
        with self._workspace.read(Actor(agent.name)) as state:
            if self._is_late(state) or not should_run(state).should_run:
                return False
        me = processes.identify(os.getpid())
        run = None
        try:
            with self._writing(Actor(agent.name)) as tx:
                run = None if self._is_late(tx) else dispatch.start(tx, should_run(tx), me)
        except StoreError:
            if run:  # only the answer may have been lost
                self._ended.append(run.run_id)
            raise
        if run is None:
            return False
        if not self._starts.total() % 100:
            logs.prune(self._home)
        is_first = not self._starts.total()
        if is_first and (lack := unconfined.find(self._workspace)):
            self._report(Step("unconfined", f"{lack.warning}. To fix it: {lack.mend}"))
        self._starts[agent.name] += 1
        pid = supervisor.fork(self._workspace, run, self._commands, is_first)
        self._supervised[pid] = run.run_id
        self._report(run)
        return True

    @property
    def _children(self) -> list[int]:
        return [*self._supervised, *self._landers.pids]

    def _report_change(self, step: Step) -> None:
        self.changed = True
        self._report(step)

    def _reap(self) -> None:
        self._landers.reap()
        for pid in [pid for pid in self._supervised if os.waitpid(pid, os.WNOHANG)[0]]:
            self._ended.append(self._supervised.pop(pid))
        while self._ended:
            run_id = self._ended[0]
            with self._writing() as tx:  # under the lock, no commit is still on its way
                run = tx.get(Run, run_id)
                if run and run.status is RunStatus.QUEUED:  # it rests on this process, which lives
                    run = dispatch.record_outcome(tx, run_id, _NEVER_BEGUN, None)
            self._ended.pop(0)
            if run and run.ended_at:
                with self._workspace.read() as state:
                    sequel = outcomes.sequel(state, run)
                self._report(run)
                for step in sequel:
                    self._report(step)

    def _pass_on_stop(self) -> None:
        for pid in self._children if os.getpid() == self._pid else ():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGTERM)

    def _stop_runs(self, signals: Signals) -> None:
        """Only when asked to. After an error here, the runs are better off going on."""
        while self._children and signals.stop:
            self._pass_on_stop()  # again and again, since a new one may not listen yet
            signals.wait(_LOOK)
            self._reap()

    def _time_to_deadline(self) -> float:
        with self._workspace.read() as state:
            every = (self._deadline, *_deadlines(state))
            times = (time for time in every if time and time > state.now)
            return min([_LONGEST_SLEEP, *((time - state.now).total_seconds() for time in times)])

    def _sleep(self, signals: Signals, seconds: float, version: int | None = None) -> None:
        """Until a run ends, the time is up or, given the store's version, anything is committed."""
        end = time.monotonic() + seconds
        while not signals.stop and (left := end - time.monotonic()) > 0:
            before = self._children
            self._reap()
            if self._children != before:
                return
            if version is not None and version != self._workspace.store.version():
                return
            signals.wait(min(left, _LOOK))

    def _serves(self, agent: Agent) -> bool:
        return self._only in (None, agent.name)

    @contextmanager
    def _noting_changes(self) -> Iterator[None]:
        """For work that has transactions of its own."""
        version = self._workspace.store.version()
        yield
        self.changed |= version != self._workspace.store.version()

    @contextmanager
    def _writing(self, actor: Actor = NOBODY) -> Iterator[Transaction]:
        with self._workspace.transaction(actor, "heartbeat") as tx:
            yield tx
        self.changed |= tx.committed


def _deadlines(state: State) -> Iterator[datetime | None]:
    yield from (conditions.next_time(state), outbox.next_due(state))
    yield from (routines.next_due(state, routine) for routine in state.find(Routine))
    yield from (run.expires_at for run in state.find(Run, "live IS NOT NULL"))
    for agent in state.find(Agent):
        yield from (agent.limited_until, monitors.next_due(state, agent.name))
