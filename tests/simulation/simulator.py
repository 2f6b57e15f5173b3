"""One seed: a storm of moves and faults, then the calm, with the model judging every call."""

import os
import random
import re
import traceback
from collections import Counter
from contextlib import suppress
from datetime import timedelta
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from simulation import audits, calm
from simulation.cast import GOALS, Cast, NothingFits
from simulation.delivery import story
from simulation.delivery.world import DeliveryWorld
from simulation.machine import Machine
from simulation.model.calls import Broken, Who
from simulation.moves import MOVES
from simulation.world import Faults, World

NO_CRASH = "the kernel never crashes"

MEMORY = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
"""Where workspaces go, if the system has such a place."""

_LOOK_EVERY = 100
_REPLAY_EVERY = 300
_LAST_STEPS = 15
_STAPLE = 10
"""No seed goes without a move of this weight."""


class Result(NamedTuple):
    seed: int
    operations: int
    tally: Counter
    last_hash: str
    """That of the last commit, which vouches for every byte of the ledgers."""
    steps: list[str]
    broken: str | None = None
    """The promise, if one was."""
    detail: str = ""
    is_delivery: bool = False

    def report(self):
        """With the last steps, and the earlier commits that name what the failure names."""
        named = set(re.findall(r"\b[a-z]+(?:\d+|-[0-9a-f]{6})\b", self.detail + self.steps[-1]))
        commits = (step for step in self.steps[:-_LAST_STEPS] if " -> committed" in step)
        related = [step for step in commits if named & set(re.findall(r"[\w-]+", step))]
        return "\n".join(
            [
                *related[-_LAST_STEPS:],
                "...",
                *self.steps[-_LAST_STEPS:],
                f"Seed {self.seed} broke a promise. {self.detail}",
                how_to_repeat(self.seed, self.is_delivery),
            ]
        )


def how_to_repeat(seed, is_delivery):
    options = f"--seed {seed}" + (" --delivery" if is_delivery else "")
    return f"To repeat it: PYTHONPATH=tests python -m simulation {options}"


def simulate(seed, keep_steps=False, under=MEMORY, delivery=False):
    kind, live_through = (DeliveryWorld, story.live_through) if delivery else (World, _live_through)
    machine, broken, detail = Machine(), None, ""
    with TemporaryDirectory(prefix="loopx-simulation-", dir=under) as top, machine.running():
        world = kind(Path(top) / ".loopx", machine, random.Random(seed))
        try:
            live_through(world)
        except Broken as error:
            broken, detail = error.promise, str(error)
        except Exception:
            broken, detail = NO_CRASH, f"{NO_CRASH}:\n{traceback.format_exc()}"
        finally:
            world.close()
    steps = [_spell(*step) for step in enumerate(world.history)] if broken or keep_steps else []
    last_hash = world.model.ledgers.hash
    return Result(seed, world.operations, world.tally, last_hash, steps, broken, detail, delivery)


def _live_through(world):
    cast = Cast(world)
    founder = Who(user="kim")
    for goal, parent in GOALS.items():
        world.call("goal add", founder, goal=goal, parent=parent)
    for name in cast.agents:
        world.call("agent add", founder, name=name)
        world.call(
            "agent set", founder, name=name, **cast.some(0.5, run_cap_usd=cast.any(1.0, 2.0))
        )
    _storm(world, cast)
    audits.all_stranded_is_shown(world)
    audits.index_equal_to_replay(world)
    world.faults = Faults()
    calm.finish_everything(world)
    audits.index_equal_to_replay(world)
    audits.history_is_intact(world)
    audits.a_backup_is_accepted(world)


def _storm(world, cast):
    """Each seed leaves some moves out and favours others, to reach what an even blend won't."""
    chance, moves, stranded = world.chance, list(MOVES), {}
    favoured = (weight * cast.any(weight >= _STAPLE, 1, 1, 1, 3) for weight in MOVES.values())
    weights = list(accumulate(favoured))
    world.faults = Faults(
        death=cast.any(0.005, 0.03),
        rival=cast.any(0.01, 0.04),
        lost_answer=0.08,
        late_echo=cast.any(0, 0.04),
        lost_index=0.001,
    )
    for turn in range(1, cast.any(300, 600, 1200)):
        world.machine.now += timedelta(milliseconds=cast.any(0, chance.randrange(20_000)))
        with suppress(NothingFits):
            chance.choices(moves, cum_weights=weights)[0](cast)
        stranded = audits.newly_stranded_is_known(world, stranded)
        if turn % _LOOK_EVERY == 0:
            audits.all_stranded_is_shown(world)
        if turn % _REPLAY_EVERY == 0:
            audits.index_equal_to_replay(world)


def _spell(number, step):
    now, event = step
    if not isinstance(event, str):
        call, outcome = event
        said = "" if outcome.answer is None else f": {outcome.answer}"
        event = f"{call} -> {outcome.verdict}{said}"
    return f"{number:5} {now:%m-%d %H:%M:%S}  {event}"
