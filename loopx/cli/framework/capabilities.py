"""Finding the installed plug-ins. A broken one is reported and skipped."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from loopx.cli.framework import output
from loopx.cli.framework.calls import Commands

if TYPE_CHECKING:
    from loopx.views.panels import Filler


def load_each() -> Iterator[tuple[str, Commands | str]]:
    """Each one's name, with its commands or with what is wrong with it."""
    from importlib.metadata import entry_points

    for entry in entry_points(group="loopx.capabilities"):
        try:
            loaded = entry.load()
        except (Exception, SystemExit) as error:
            yield entry.name, f"{type(error).__name__}: {error}"
        else:
            yield (
                entry.name,
                loaded if isinstance(loaded, Commands) else "it names no Commands object",
            )


def installed() -> Iterator[Commands]:
    for name, loaded in load_each():
        if isinstance(loaded, str):
            output.warn(f"the plug-in {name} was skipped: {loaded}")
        else:
            yield loaded


def panels() -> list[tuple[str, "Filler"]]:
    return [panel for commands in installed() for panel in commands.panels.items()]
