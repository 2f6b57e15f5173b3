"""A workspace that lies in a git checkout, with no repository registered."""

import json
import re
import shlex
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from loopx.git import checkouts
from loopx.kernel.model.records import Repository
from loopx.kernel.workspace import Workspace


class Suggestion(NamedTuple):
    check: str | None = None
    setup: str | None = None

    @property
    def command(self) -> str:
        setup = ["--setup", self.setup] if self.setup else []
        return shlex.join(["loopx", "repo", "add", *setup, "--check", self.check or "COMMAND"])


class Unchecked(NamedTuple):
    top: Path
    suggestion: Suggestion

    @property
    def warning(self) -> str:
        return f"work in {self.top} goes unchecked, and nothing lands it"


_BY_FILE = {
    "uv.lock": Suggestion("uv run pytest -q", "uv sync"),
    "poetry.lock": Suggestion("poetry run pytest -q", "poetry install"),
    **dict.fromkeys(
        ("pytest.ini", "pyproject.toml", "setup.py"), Suggestion("python3 -m pytest -q")
    ),
    "Cargo.toml": Suggestion("cargo test"),
    "go.mod": Suggestion("go test ./..."),
    "pom.xml": Suggestion("mvn -q test"),
    "gradlew": Suggestion("./gradlew test"),
}
_NODE = {
    "pnpm-lock.yaml": Suggestion("pnpm test", "pnpm install --frozen-lockfile"),
    "yarn.lock": Suggestion("yarn test", "yarn install"),
    "package-lock.json": Suggestion("npm test", "npm ci"),
    "package.json": Suggestion("npm test", "npm install"),
}


def find(workspace: Workspace) -> Unchecked | None:
    with workspace.read() as state:
        if state.every(Repository):
            return None
    top = checkouts.top_of(workspace.project)
    return Unchecked(top, _suggest(top)) if top else None


def _suggest(top: Path) -> Suggestion:
    """From the project's own files. It is only offered, so a file that can't be read is skipped."""
    with suppress(OSError):
        if re.search(rb"(?m)^test\s*:(?!=)", (top / "Makefile").read_bytes()):
            return Suggestion("make test")
    by_file = _BY_FILE
    with suppress(OSError, ValueError, LookupError, TypeError):
        script = json.loads((top / "package.json").read_bytes())["scripts"]["test"]
        if "no test specified" not in script:
            by_file = _NODE
    return next((found for name, found in by_file.items() if (top / name).exists()), Suggestion())
