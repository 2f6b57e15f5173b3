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
            wanted += [
                a.sandbox.switch if a.sandbox else None for a in state.find(Agent) if a.is_startable
            ]
    if all(switch is Switch.OFF for switch in wanted):
        return None
    from loopx.sandbox import support  # `status` asks, and most workspaces get no further

    return support.here() if support.here().problem else None
