"""A copy of a project has the original's todos, and may know the way to its repository too."""

import os
from contextlib import suppress
from pathlib import Path

from loopx.git.repos import Repo
from loopx.kernel.location import NAME
from loopx_state import digest, disk


def original(home: Path, repo: Repo) -> Path | None:
    """The workspace that this one is a copy of, if the repository is that one's.

    Otherwise the repository is marked as this one's, for its own copies to find.
    """
    if not (first := _first_commit(home)):
        return None  # on a server, a copy is the same workspace
    home, mark = home.resolve(), repo.common / "loopx" / digest(first.hex())
    others = [repo.top / NAME, repo.common.parent / NAME]
    for record in repo.common.glob("worktrees/*/gitdir"):  # a copy of a worktree isn't listed
        with suppress(OSError):
            others.append(Path(os.fsdecode(record.read_bytes().strip())).parent / NAME)
    with suppress(OSError, ValueError):
        common, marked = map(os.fsdecode, mark.read_bytes().split(b"\0"))
        if (common, marked) == (str(repo.common), str(home)):
            return None
        if common == str(repo.common):  # or else the mark was copied along with the repository
            others.append(Path(marked))
    for other in others:
        if other.resolve() != home and _first_commit(other) == first:
            return other.parent
    with suppress(OSError):
        disk.replace(mark, [os.fsencode(f"{repo.common}\0{home}")], mark.parent)
    return None


def _first_commit(home: Path) -> bytes:
    try:
        with (home / "ledgers" / "commits.jsonl").open("rb") as file:
            return file.readline()
    except OSError:
        return b""
