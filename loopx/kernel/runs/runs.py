"""Runs: what locks name. A lock is freed only by its run, when it lets go or ends."""

from datetime import datetime, timedelta

from loopx.kernel import processes
from loopx.kernel.model import settings
from loopx.kernel.model.actors import Actor
from loopx.kernel.model.codec import plain
from loopx.kernel.model.errors import BadInput, Conflict, Refused
from loopx.kernel.model.records import Agent, Process, Run, RunStatus, Todo, replace
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.notices import alerts, wakes
from loopx.kernel.notices.alerts import About
from loopx.kernel.processes import Life
from loopx.kernel.runs import leases
from loopx.kernel.team import budgets, circuit_breaker
from loopx_state import digest


def identify(state: State) -> Actor:
    """The caller, with the agent that its run implies."""
    actor = state.actor
    run = state.get(Run, actor.run)
    if run and actor.agent not in (None, run.agent):
        raise Conflict(
            f"run {run.run_id} belongs to agent {run.agent}, not {actor.agent}", code="not_your_run"
        )
    return actor._replace(agent=run.agent) if run else actor


def start(tx: Transaction, agent: Agent, run_id: str | None, goal_id: str | None = None) -> Run:
    ttl, key = settings.duration(tx, "run_ttl"), run_id or tx.new_id(Run, "r")
    run = Run(key, agent.name, RunStatus.RUNNING, tx.now, tx.now + ttl, ttl, started_in=tx.number)
    run = tx.put(replace(run, goal_id=goal_id, cap_usd=budgets.cap(tx, goal_id, agent)))
    budgets.warn(tx)
    return run


def record(tx: Transaction, agent: str, key: str, summary: str) -> None:
    """Add an entry to the run history for something that happened outside any run, once."""
    run_id = f"r-{digest(key)}"
    if not tx.get(Run, run_id):
        ttl = settings.duration(tx, "run_ttl")
        run = Run(run_id, agent, RunStatus.SUCCEEDED, tx.now, tx.now, ttl, ended_at=tx.now)
        tx.put(replace(run, summary=summary, is_free=True))


def renew(
    tx: Transaction, run: Run, ttl: timedelta | None = None, process: Process | None = None
) -> Run:
    ttl = ttl or run.ttl
    process = process or run.process
    return tx.put(replace(run, ttl=ttl, expires_at=tx.now + ttl, output_at=tx.now, process=process))


def current(state: State) -> Run:
    """The caller's run. Until its end is recorded it may write, however late."""
    if not state.actor.run:
        raise BadInput(
            "this command needs a run", "add the --run that claim printed, or set LOOPX_RUN"
        )
    return require_unended(state.require(Run, state.actor.run))


def require_unended(run: Run) -> Run:
    if run.ended_at:
        raise Conflict(
            f"run {run.run_id} has ended ({run.status}: {run.summary})",
            f"stop this work; for more, start a new run: loopx claim --agent {run.agent}",
            "run_ended",
        )
    return run


def refuse_status_only(state: State, action: str) -> None:
    if (run := state.get(Run, state.actor.run)) and run.status_only:
        raise Refused(
            f"run {run.run_id} is status-only, so it can't {action}",
            f"say where things stand in a comment, then hand back: loopx run finish {run.run_id}",
            "status_only",
        )


def loss(state: State, run: Run) -> RunStatus | None:
    """How a run has ended without saying so, if it has."""
    lives = set()
    if state.store.is_past and run.process:  # no process can be looked at as it was
        return None
    # A supervisor outlives its process for as long as it takes to record how that ended.
    for process in filter(None, (run.process, run.supervisor)):
        lives.add(processes.probe(process))
        if Life.ALIVE in lives:
            return None
    if lives == {Life.GONE}:
        return RunStatus.FAILED
    return RunStatus.TIMED_OUT if run.expires_at <= state.now else None


def is_live(state: State, run: Run | None) -> bool:
    if run is None or run.ended_at:
        return False
    return run.run_id == state.actor.run or not loss(state, run)


def live(state: State, agent: str) -> list[Run]:
    return [run for run in state.find(Run, "live = ?", agent) if is_live(state, run)]


def lost(state: State, agent: str | None = None) -> list[Run]:
    """The runs, of one agent or of all, that have ended without saying so."""
    doubtful = state.find(
        Run, "trusted_until <= ? AND coalesce(+agent = ?, true)", state.now, agent
    )
    return [run for run in doubtful if not is_live(state, run)]


def holder(state: State, todo: Todo) -> Run | None:
    """The live run that holds a todo."""
    run = state.get(Run, todo.checkout_run_id)
    return run if is_live(state, run) else None


def held(state: State, run: Run) -> list[Todo]:
    return state.find(Todo, "checkout_run_id = ?", run.run_id)


def active_until(state: State, run: Run) -> datetime:
    """A lost run is taken to have lasted until its deadline, and no longer."""
    return run.ended_at or (state.now if is_live(state, run) else min(state.now, run.expires_at))


def describe_loss(state: State, run: Run) -> str:
    if run.ended_at:
        return f"{run.status}, {run.summary}"
    return "its process is gone" if loss(state, run) is RunStatus.FAILED else "its deadline passed"


def record_loss(tx: Transaction, run: Run) -> Run:
    status = loss(tx, run) or RunStatus.FAILED
    return end(tx, run, status, describe_loss(tx, run), min(tx.now, run.expires_at))


def end(
    tx: Transaction, run: Run, status: RunStatus, summary: str, at: datetime | None = None
) -> Run:
    """End a run, and clear the locks that still point at it. Recovery sees to their todos."""
    left = held(tx, run)
    for todo in left:
        _unlock(tx, replace(todo, lost_run=run.run_id), at or tx.now)
    alerts.close(tx, About.RUN.subject(run.run_id), "the run has ended")
    run = tx.put(
        replace(
            run, status=status, ended_at=at or tx.now, summary=summary, left_unfinished=bool(left)
        )
    )
    if run.by_heartbeat:
        circuit_breaker.count(tx, run, is_clean=not left)
        wakes.redeliver(tx, run)
    return run


def release_locks(tx: Transaction, todo: Todo, summary: str) -> Todo:
    """Store `todo` without its locks and lease. A run that a claim made ends with its last."""
    run = tx.get(Run, todo.checkout_run_id)
    is_supervised = run is not None and run.supervisor is not None and is_live(tx, run)
    todo = replace(
        todo, lost_run=None, leaving_run=todo.checkout_run_id if is_supervised else todo.leaving_run
    )
    todo = _unlock(tx, todo, active_until(tx, run) if run else tx.now)
    if run is None or run.ended_at or held(tx, run):
        return todo
    by_itself = run.run_id == tx.actor.run
    is_taken = run.by_heartbeat and tx.actor.label and not by_itself
    if not is_live(tx, run):
        record_loss(tx, run)
    elif is_supervised and is_taken:  # its supervisor stops the process, and then ends it
        tx.put(replace(run, cancelled_by=tx.actor.label))
    elif is_taken or not run.standalone:
        end(tx, run, RunStatus.SUCCEEDED if by_itself else RunStatus.CANCELLED, summary)
    return todo


def _unlock(tx: Transaction, todo: Todo, at: datetime) -> Todo:
    leases.release(tx, todo, at)
    return tx.put(replace(todo, checkout_run_id=None, execution_run_id=None))


def require_holding(state: State, todo_id: str | None) -> Todo:
    """The todo that the caller's run holds. It needs naming only if the run holds several."""
    run = current(state)
    if todo_id is None:
        match held(state, run):
            case [todo]:
                return todo
            case several:
                raise BadInput(f"run {run.run_id} holds {len(several)} todos, so name the todo")
    todo = state.require(Todo, todo_id)
    if todo.checkout_run_id != run.run_id:
        now = f"run {todo.checkout_run_id} does" if todo.checkout_run_id else f"it is {todo.status}"
        raise Conflict(
            f"run {run.run_id} doesn't hold {todo_id}: {now}",
            f"loopx todo show {todo_id}",
            "not_holder",
        )
    return todo


def require_not_held_by_other(state: State, todo: Todo) -> None:
    run = holder(state, todo)
    if run and run.run_id != state.actor.run:
        raise Conflict(
            f"{todo.todo_id} is held by run {run.run_id} of agent {run.agent}",
            f"a person can free it: loopx release {todo.todo_id} --force",
            "claimed",
        )


def require_not_held_by_rival(state: State, todo: Todo) -> None:
    """For small changes, an agent that names no run isn't taken for a rival of its own."""
    if state.actor.run or state.actor.agent != todo.claimed_by:
        require_not_held_by_other(state, todo)


def replayed(state: State, todo_id: str | None, *call: object) -> Todo | None:
    """The todo that this very call already let go, so that a lost answer is safe to ask again."""
    run = state.get(Run, state.actor.run)
    if run is None or any(todo_id in (None, todo.todo_id) for todo in held(state, run)):
        return None
    todo = state.get(Todo, todo_id or run.todo_id)
    return todo if todo and run.last_call == digest(plain([todo.todo_id, *call])) else None


def record_call(tx: Transaction, todo: Todo, *call: object) -> None:
    if run := tx.get(Run, tx.actor.run):
        tx.put(replace(run, todo_id=todo.todo_id, last_call=digest(plain([todo.todo_id, *call]))))


def fence(tx: Transaction, before: Run | None) -> None:
    """Refuse the writes of a run that had already ended, and renew any other."""
    if before and tx.actor.run:
        require_unended(before)
    run = tx.require(Run, tx.actor.run) if tx.actor.run else None
    if run and not run.ended_at and (run.output_at, run.expires_at) != (tx.now, tx.now + run.ttl):
        renew(tx, run)
