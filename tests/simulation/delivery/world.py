"""A workspace with one registered repository, and two hosts that land work in it."""

import os
from contextlib import ExitStack, closing, contextmanager
from unittest.mock import patch

from loopx.kernel.delivery import stages
from loopx.kernel.workspace import Workspace
from loopx.landing import passes
from loopx.system import locks
from simulation.delivery import seam
from simulation.delivery.hosts import Pass
from simulation.machine import Killed
from simulation.model.calls import NOBODY, Call, Outcome
from simulation.model.delivery import DeliveryModel
from simulation.model.git import Git
from simulation.operations import REPOSITORY
from simulation.world import World

HOSTS = ("north", "south")


class DeliveryWorld(World):
    def __init__(self, home, machine, chance):
        self.git = Git()
        super().__init__(home, machine, chance)
        self.heads = {}
        """The commit that each todo's checkout is on."""
        self.flakes = self.refusals = 0
        self.passes = {}
        """By host, those that are under way."""
        self._running = None
        self._patches = ExitStack()
        self._patches.enter_context(patch.dict(os.environ, LOOPX_HOST="desk"))
        self._patches.enter_context(seam.installed(self))

    def new_model(self, *where):
        return DeliveryModel(*where, self.git, stages.MOVES)

    def close(self):
        with self._patches:
            for host in list(self.passes):
                self.land(host, fault=Killed())
        for (old, new), times in self.model.stage_changes.items():
            self.tally["stage", f"{old or 'nothing'} -> {new}"] = times
        super().close()

    def land(self, host, **how):
        """Let a host's pass go on, or start one."""
        self._running = self.passes.pop(host, None) or Pass(host, self._pass)
        try:
            self._running.go_on(**how)
            if not self._running.is_over:
                self.passes[host] = self._running
                self.note(f"{host} pauses before: {self._running.next_call}")
        finally:
            self._running = None

    def before(self, call):
        """Only passes are interrupted."""
        if self._running:
            self._running.before(call)

    def move_target(self, new):
        host, old = self._running.host, self.git.target
        landed = [self.git.commits[step].lands for step in self.git.steps(old, new)]
        self.note(f"{host} moves the target to {new} -> committed: {' '.join(landed)}")
        self.tally["queue", "moved for several" if landed[1:] else "moved for one"] += 1
        self.git.target = new
        self.model.judge_move(host, old, new)

    def judge_landing(self, wrote):
        host = self._running.host
        call, outcome = Call("land", NOBODY, {"host": host}), Outcome("accepted", None, wrote)
        self.operations += 1
        self.tally[outcome.verdict, call.name] += 1
        if wrote:
            self.note((call, outcome))
        self.model.judge(call, outcome)
        self.model.see_lock_released(host)

    def _pass(self):
        workspace = _HostsWorkspace(self)
        with closing(workspace.store):
            passes.run(workspace, REPOSITORY, self._report, locks.never, self.chance.random() < 0.7)

    def _report(self, step):
        self.tally["queue", step[0]] += 1
        self.note(f"{self._running.host} reports: {' '.join(filter(None, step))}")


class _HostsWorkspace(Workspace):
    def __init__(self, world):
        super().__init__(world.home, lambda: world.machine.now, lock_timeout=0)
        self._world = world

    def read(self, *arguments):
        self._world.before("read")
        return super().read(*arguments)

    @contextmanager
    def transaction(self, *arguments):
        self._world.before("write")
        with super().transaction(*arguments) as tx:
            yield tx
        self._world.judge_landing(tx.committed)
