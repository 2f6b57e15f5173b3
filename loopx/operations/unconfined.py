"""A workspace whose runs and checks would be confined, if the sandbox worked on this machine."""

from typing import TYPE_CHECKING

from loopx.kernel.model.records import Agent, Repository, Switch
from loopx.kernel.team import confinement
from loopx.kernel.workspace import Workspace

if TYPE_CHECKING:
    from loopx.sandbox.support import Support


def find(workspace: Workspace) -> "Support | None":
    """What is wrong with it, unless nothing is or nobody wants it."""
    with workspace.read() as state:
        wanted = [confinement.of_checks(state, r).switch for r in state.every(Repository)]
        if wanted:
            team = (agent for agent in state.find(Agent) if agent.is_startable)
            wanted += [agent.sandbox.switch if agent.sandbox else None for agent in team]
    if all(switch is Switch.OFF for switch in wanted):
        return None
    from loopx.sandbox import support  # `status` asks, and most workspaces get no further

    return support.here() if support.here().problem else None
