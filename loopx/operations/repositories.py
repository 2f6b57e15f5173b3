"""What the kernel has to be told about repositories."""

from pathlib import Path

from loopx.kernel.model import clones
from loopx.kernel.workspace import NOBODY, Workspace


def learn_names(workspace: Workspace) -> None:
    """Store the remotes of each repository that a todo names by its path."""
    with workspace.read() as state:
        paths = list(clones.unknown_paths(state))
    if not paths:
        return
    from loopx.git import checkouts  # most calls have no need to load it

    found = {path: checkouts.at(Path(path)) for path in paths}
    if known := [clones.describe(p, at) for p, at in found.items() if at and at.is_at(p)]:
        with workspace.transaction(NOBODY, "repository names") as tx:
            for clone in known:
                tx.put(clone)
