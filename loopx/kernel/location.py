"""Where a workspace's state directory is."""

import os
from pathlib import Path

from loopx.kernel import store_url
from loopx.kernel.model.errors import NotFound

NAME = ".loopx"


def named() -> Path | None:
    home = os.environ.get("LOOPX_HOME")
    path = Path(os.path.expanduser(home)) if home else None  # noqa: PTH111 (Path's would raise)
    return path if path is None or path.is_absolute() else here() / path


def here() -> Path:
    try:
        return Path.cwd()
    except FileNotFoundError:
        raise NotFound(
            "the working directory has been deleted", "cd to your project", "no_workspace"
        ) from None


def find(start: Path | None = None) -> Path:
    """`LOOPX_HOME`, else the nearest `.loopx` upward, unless `LOOPX_STORE` names another store."""
    if home := named():
        return home
    start = start or here()
    home = _nearest(start)
    if server := store_url.named():
        noted = home and store_url.noted(home)
        return (
            home if home and noted and noted.public == server.public else store_url.home_of(server)
        )
    if home is None:
        raise missing(start)
    return home


def _nearest(start: Path) -> Path | None:
    """A linked worktree uses its main one's."""
    for directory in (start, *start.parents):
        if (directory / NAME).is_dir():
            return directory / NAME
        if main := _main_worktree(directory):
            return _nearest(main / start.relative_to(directory))
    return None


def missing(where: object) -> NotFound:
    return NotFound(f"there is no loopx workspace at {where}", "loopx init", "no_workspace")


def for_init() -> Path:
    if home := named():
        return home
    start = here()
    for directory in (start, *start.parents):
        if main := _main_worktree(directory):
            return main / start.relative_to(directory) / NAME
    return start / NAME


def _main_worktree(directory: Path) -> Path | None:
    """If `directory` is the top of a linked git worktree, the top of its main one."""
    try:
        git_dir = directory / (directory / ".git").read_text().removeprefix("gitdir:").strip()
        common = (git_dir / (git_dir / "commondir").read_text().strip()).resolve()
    except (OSError, ValueError):
        return None
    return common.parent if common.name == ".git" else None
