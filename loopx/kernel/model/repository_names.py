"""Names of repositories: `owner/name`, an https or ssh remote, or a path."""

import os
import re
from collections.abc import Iterable

from loopx.kernel.model import limits
from loopx.kernel.model.errors import BadInput
from loopx_state import digest


def parse(repository: str) -> str:
    repository = limits.token(repository, "the repository")
    if re.match(r"https?://[^/]*@|\w+://[^/]*:[^/]*@", repository, re.IGNORECASE):
        raise BadInput("the repository's URL holds credentials, and those are never stored")
    is_local = re.match(r"(\.\.?|~)(/|$)", repository)
    return os.path.realpath(os.path.expanduser(repository)) if is_local else repository  # noqa: PTH111


def identity(repository: str | None) -> str:
    """What all spellings of one repository share: its last two names.

    The host is left out because `owner/name` has none. Todos with no repository share one.
    """
    names = re.split(r"[/:\\]+", (repository or "").casefold().rstrip("/\\").removesuffix(".git"))
    return "/".join([name for name in names if name][-2:])


def identities(remotes: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted({identity(without_credentials(remote)) for remote in remotes}))


def without_credentials(text: str) -> str:
    """In a URL of http, even the user's name may be a token."""
    return re.sub(r"(?i)(?<=://)[^/\s]*:[^/\s]*@|(?:(?<=http://)|(?<=https://))[^/\s]*@", "", text)


def is_remote_of(remote: str, repository: str) -> bool:
    """Whether a checkout's remote is this repository, in whichever spelling."""
    (remote_host, remote_path), (host, path) = _split(remote), _split(repository)
    # A host without a dot may be an alias in an ssh configuration, which could stand for any.
    if "." in remote_host and "." in host:
        return (remote_host, remote_path) == (host, path)
    return f"/{remote_path}".endswith(f"/{path}") or (
        bool(remote_host) and f"/{path}".endswith(f"/{remote_path}")
    )


def _split(repository: str) -> tuple[str, str]:
    """The host, if one is named, and the path."""
    found = re.match(r"\w+://(?:[^/]*@)?([^/:]*)(?::\d*)?/|(?:[^/]*@)?([^/:]+):", repository)
    host = (found[1] or found[2] or "").casefold() if found else ""
    path = repository[found.end() if found else 0 :].casefold().strip("/").removesuffix(".git")
    return re.sub(r"^(ssh|www)\.", "", host), path


def plain_name(key: str) -> str:
    """For a branch or a directory. Git refuses `a..b`, and some disks take `A` for `a`."""
    plain = re.sub(r"[^a-z0-9_-]", "_", key.lower())
    return plain if plain == key else f"{plain}-{digest(key)[:6]}"
