"""What an unconfined run may do when its program asks, since nobody is there to answer.

This keeps a careless agent to its work. It is no confinement: git alone can run anything.
"""

import os
import re
from collections.abc import Sequence
from pathlib import Path

_OWN = ("loopx", "git")
_HARMLESS = ("cat", "cd", "echo", "grep", "head", "ls", "pwd", "tail", "true", "wc")
"""Claude Code runs these without asking."""

_SIMPLE_COMMAND = r"""(?sx)(?:
    '[^']*+' | "(?:[^"\\`$]|\\.|\$(?!\())*+" | \\. | \$(?![('])
    | \d?>&\d | \d?>[ ]?/dev/null(?![^\s;&|])
    | [^'"\\`$;&|<>()\n\#]
)++"""


def commands(checks: Sequence[str]) -> list[str]:
    """A command may be run if it starts with one of these."""
    return list(dict.fromkeys([*_OWN, *(part for check in checks for part in _parts(check))]))


def may_run(line: str, checks: Sequence[str]) -> bool:
    starts = tuple(f"{command} " for command in (*commands(checks), *_HARMLESS))
    parts = _parts(line)
    return line in checks or (bool(parts) and all(f"{part} ".startswith(starts) for part in parts))


def may_touch(paths: Sequence[str], directory: Path) -> bool:
    top = directory.resolve()
    return all(Path(os.path.realpath(top / path)).is_relative_to(top) for path in paths)


def _parts(line: str) -> list[str]:
    """The commands of a list or a pipeline. None if it substitutes one, or writes to a file."""
    if re.sub(_SIMPLE_COMMAND, "", line).strip(";&|\n"):
        return []
    return [part.strip() for part in re.findall(_SIMPLE_COMMAND, line) if part.strip()]
