"""One workspace on the simulated machine. Every call goes through here, and is judged at once."""

import shutil
from collections import Counter, deque
from typing import NamedTuple

from loopx.kernel.model.actors import Actor
from loopx.kernel.model.errors import LoopxError
from loopx.kernel.model.reasons import Reason
from loopx.kernel.workspace import Workspace
from loopx_state import StoreError
from simulation.machine import Killed
from simulation.model.calls import NOBODY, Call, Outcome, require
from simulation.model.judge import Model
from simulation.model.ledgers import KEPT
from simulation.operations import OPERATIONS

SAFE_TO_REPEAT = "a lost answer is safe to ask for again"
NEVER_REFUSED = "the heartbeat and recovery are never refused"

_SUPERVISORS = ("dispatch", "launch", "keep alive", "settle", "unfit")
"""These belong to one process each, which doesn't race itself."""


class Faults(NamedTuple):
    """The share of calls that meet each."""

    death: float = 0
    rival: float = 0
    lost_answer: float = 0
    late_echo: float = 0
    lost_index: float = 0


class World:
    def __init__(self, home, machine, chance):
        self.home, self.machine, self.chance = home, machine, chance
        self.faults = Faults()
        self.writers = [self._open(), self._open()]
        self.writers[0].create()
        self.model = self.new_model(home / "ledgers", machine.processes.get)
        self.history, self.tally, self.operations = [], Counter(), 0
        self._recent = deque(maxlen=12)

    def new_model(self, *where):
        return Model(*where)

    def close(self):
        for writer in self.writers:
            writer.store.close()

    def note(self, event):
        self.history.append((self.machine.now, event))

    def befall(self, fault, event):
        self.tally["fault", fault] += 1
        self.note(event)

    def call(self, name, who=NOBODY, /, **args):
        """Make a call, with whatever fault is its lot, and return what its caller hears at last."""
        call, chance, faults = Call(name, who, args), self.chance, self.faults
        if name not in _SUPERVISORS:
            self._recent.append(call)
        if chance.random() < faults.late_echo and self._recent:
            self.befall("late echo", "an earlier call arrives again")
            self._make(chance.choice(self._recent))
        if chance.random() < faults.lost_index:
            self.befall("lost index", "the index is deleted")
            shutil.rmtree(self.home / "cache", ignore_errors=True)
        if chance.random() < faults.death:
            return self._dying(call)
        if chance.random() < faults.rival and self._recent:
            return self._racing(call, chance.choice(self._recent))
        outcome, _ = self._make(call)
        if outcome.accepted and chance.random() < faults.lost_answer:
            self._repeat(call)
        return outcome

    def call_unhindered(self, name, who=NOBODY, /, **args):
        return self._make(Call(name, who, args))[0]

    def _repeat(self, call):
        if self._is_repeatable(call):
            self.befall("lost answer", "that answer is lost")
            again, wrote = self._make(call)
            require(SAFE_TO_REPEAT, not wrote, "the repeat was committed too")
            is_answered = again.accepted or _may_say_what_is_left(call)
            require(SAFE_TO_REPEAT, is_answered, f"the repeat was refused: {again.answer}")

    def _is_repeatable(self, call):
        """A claim has to name its run."""
        if call.name == "claim":
            return bool(call.who.run)
        return OPERATIONS[call.name].repeatable

    def _dying(self, call):
        """The writer dies in one of its appends, with none, some or all of the bytes written."""
        chance, is_late = self.chance, self.chance.random() < 0.5

        def die(file, data, append):
            if file.stem != "commits" and (is_late or chance.random() < 0.5):
                return append(file, data)
            written = chance.choice(
                [0, chance.randrange(len(data)), len(data) - 1, *[len(data)] * 2]
            )
            append(file, data[:written])
            self.note(f"the next writer dies after {written} of {len(data)} bytes to {file.name}")
            raise Killed

        outcome, wrote = self._make(call, die)
        if outcome.fate == "killed":
            self.tally["fault", "death after the commit" if wrote else "death before it"] += 1
            self.writers[0].store.close()
            self.writers[0] = self._open()
            if not wrote and chance.random() < 0.5:
                outcome, _ = self._make(call)
        return outcome

    def _racing(self, call, rival):
        """A rival comes between this call's rows and its commit. Locked out, it goes next."""
        locked_out = []

        def interleave(file, data, append):
            if file.stem == "commits":
                self.befall("rival", f"a rival comes in mid commit of: {call}")
                if self._make(rival, writer=1)[0].fate == "locked out":
                    locked_out.append(rival)
            append(file, data)

        outcome, _ = self._make(call, interleave)
        for waiting in locked_out[:1]:
            self._make(waiting, writer=1)
        return outcome

    def _make(self, call, on_append=None, writer=0):
        """The outcome, and whether the ledgers have the call."""
        self.operations += 1
        self.machine.on_append = on_append
        try:
            outcome = self._attempt(call, self.writers[writer])
        except Exception:
            self.note(f"{call} -> crashed")
            raise
        finally:
            self.machine.on_append = None
        self.note((call, outcome))
        self.tally[outcome.verdict, call.name] += 1
        if outcome.code:
            self.tally["refusal", outcome.code] += 1
        is_wrongly_refused = outcome.fate == "refused" and not OPERATIONS[call.name].refusable
        require(NEVER_REFUSED, not is_wrongly_refused, outcome.answer)
        require(KEPT, outcome.fate != "store failed", outcome.answer)
        return outcome, self.model.judge(call, outcome)

    def _attempt(self, call, workspace):
        operation, actor, tx = OPERATIONS[call.name], Actor(*call.who), None
        try:
            if operation.reads:
                with workspace.read(actor) as state:
                    return Outcome("accepted", operation.run(state, **call.args))
            with workspace.transaction(actor, call.name) as tx:
                answer = operation.run(tx, **call.args)
            if isinstance(answer, Reason):
                raise answer.error()
            return Outcome("accepted", answer, tx.committed)
        except Killed:
            return Outcome("killed")
        except StoreError as error:
            is_locked = error.code == "store_locked"
            return Outcome("locked out") if is_locked else Outcome("store failed", str(error))
        except LoopxError as error:
            return Outcome("refused", str(error), bool(tx and tx.committed), error.code)

    def _open(self):
        return Workspace(self.home, lambda: self.machine.now, lock_timeout=0)


def _may_say_what_is_left(call):
    """Repeated, these are refused with what the todo waits for now: a blocker, hold or review."""
    return call.name in ("unblock", "unhold") or (call.name == "done" and call.who.is_person)
