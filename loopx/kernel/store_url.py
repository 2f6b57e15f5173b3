"""Which PostgreSQL server, if any, keeps a workspace's ledgers."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from loopx.kernel.model.errors import BadInput, Conflict
from loopx_state import digest, disk

if TYPE_CHECKING:
    from loopx_state.address import Address

_NOTE = "store"
"""The file in a state directory that names its server."""


def of(home: Path) -> "Address | None":
    return named() or noted(home)


def named() -> "Address | None":
    url = os.environ.get("LOOPX_STORE")
    return parse(url, "LOOPX_STORE") if url else None


def noted(home: Path) -> "Address | None":
    try:
        return parse((home / _NOTE).read_text("utf-8-sig", "replace"), str(home / _NOTE))
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return None
    except OSError as error:
        raise BadInput(f"{home / _NOTE} can't be read: {error.strerror}") from None


def parse(url: str, source: str) -> "Address":
    from loopx_state.address import Address

    with reading(source):
        return Address.parse(url)


@contextmanager
def reading(source: str) -> Iterator[None]:
    from loopx_state.address import NoAddress

    try:
        yield
    except NoAddress as error:
        hint = "write it as postgresql://USER@HOST/DATABASE"
        raise BadInput(f"{source} is no URL of a store: {error}", hint) from None


def require_free(home: Path, server: "Address") -> None:
    """Naming a server must not hide a workspace that is there."""
    if (other := of(home)) and other.public != server.public:
        source = "LOOPX_STORE" if named() else home / _NOTE
        raise Conflict(f"{source} names another store, {other.public}", "remove it first")
    if (home / "ledgers").exists():
        hint = f"loopx export FILE, move {home} away, repeat this, and then: loopx restore FILE"
        raise Conflict(f"{home} is a workspace in files", hint)


def note(home: Path, server: "Address") -> None:
    disk.replace(home / _NOTE, [f"{server.public}\n".encode()], home)


def home_of(server: "Address") -> Path:
    """This host's index, logs and worktrees, for a workspace that only LOOPX_STORE names."""
    state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")  # noqa: PTH111
    return Path(state).absolute() / "loopx" / digest(server.public)
