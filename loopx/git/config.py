"""Git's settings: reading them, and passing them on."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from loopx.git import git

Settings = list[tuple[str, str]]
"""In order, since a key may come several times and the last counts."""

_NOBODY = {"name": "loopx", "email": "loopx@localhost"}


def read(directory: Path, keys: str, file: Path | None = None) -> Settings:
    """Those whose keys match a regular expression. A key alone means true."""
    only = [f"--file={file}"] if file else []
    listed = git.query(directory, "config", *only, "-z", "--get-regexp", keys) or ""
    entries = (entry.partition("\n") for entry in git.names(listed))
    return [(key, value if has_value else "true") for key, has_value, value in entries]


def missing_identity(settings: Settings) -> Settings:
    """What lets git commit where nobody has told it a name."""
    known = {key for key, value in settings if value}
    known |= {"user.email"} if os.environ.get("EMAIL") else set()
    return [(f"user.{key}", value) for key, value in _NOBODY.items() if f"user.{key}" not in known]


def is_true(settings: Settings, key: str) -> bool:
    return dict(settings).get(key, "").lower() in ("true", "yes", "on", "1")


def as_options(settings: Iterable[tuple[str, str]]) -> list[str]:
    return [word for key, value in settings for word in ("-c", f"{key}={value}")]


def as_variables(settings: Settings, environment: Mapping[str, str] = os.environ) -> dict[str, str]:
    """For a child's environment, after those that it has."""
    first = int(environment.get("GIT_CONFIG_COUNT") or 0)
    variables = {"GIT_CONFIG_COUNT": str(first + len(settings))} if settings else {}
    for number, (key, value) in enumerate(settings, first):
        variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return variables


def as_file(settings: Settings) -> bytes:
    lines = []
    for key, value in settings:
        section, *middle, name = key.split(".")
        heading = f"{section} {_quoted('.'.join(middle))}" if middle else section
        lines.append(f"[{heading}]\n\t{name} = {_quoted(value)}\n")
    return os.fsencode("".join(lines))


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
