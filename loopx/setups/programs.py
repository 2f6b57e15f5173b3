"""What Claude Code and Codex need in a project: a few lines of instructions, and two hooks."""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from loopx.git import checkouts
from loopx.kernel import location
from loopx.kernel.workspace import Workspace
from loopx.setups import files, hooks, sections
from loopx.setups.files import Edit

_CODEX_READS = 32 * 1024
_IMPORT = "@AGENTS.md"


class Program(NamedTuple):
    name: str
    title: str
    agent: str
    """Its name as an agent, unless it is given another."""
    instructions: str
    settings: str
    next_step: str


CLAUDE_CODE = Program(
    "claude-code",
    "Claude Code",
    "claude",
    "CLAUDE.md",
    ".claude/settings.json",
    "start `claude` here, and ask it to take the next todo",
)
CODEX = Program(
    "codex",
    "Codex",
    "codex",
    "AGENTS.md",
    ".codex/hooks.json",
    "start `codex` here, trust the project and its hooks (/hooks), and ask it to take a todo",
)


def root(workspace: Workspace) -> Path:
    """The project's top. A workspace that a variable names, or a worktree's, doesn't show it."""
    here = location.here()
    if here.is_relative_to(workspace.project) and not _naming(workspace):
        return workspace.project
    checkout = checkouts.top_of(here) or here
    within = checkout / checkouts.prefix_of(workspace.project)
    return within if here.is_relative_to(within) else checkout


def agent_of(program: Program, top: Path) -> str:
    """The name that an earlier setup gave it, or else its usual one."""
    file = top / program.settings
    return hooks.agent_in(files.read(file), str(file)) or program.agent


def adding(program: Program, top: Path, agent: str) -> list[Edit]:
    # One file may serve both programs, through a link or an import, so each section says whose.
    lines = [
        f"## Todos, for {program.title}",
        "",
        "loopx keeps this project's todos, and says who may work on which. Unless you have been",
        f"shown its output in this session, run `loopx prime --or-agent {agent}` and follow it.",
    ]
    (page, text), (file, settings) = _texts(program, top)
    if program is CLAUDE_CODE and _would_hide_agents_md(page, text):
        lines += ["", _IMPORT]
    return [
        Edit(page, text, sections.added(text, str(page), program.name, lines)),
        Edit(file, settings, hooks.added(settings, str(file), agent)),
    ]


def removing(program: Program, top: Path) -> list[Edit]:
    (page, text), (file, settings) = _texts(program, top)
    return [
        Edit(page, text, sections.removed(text, str(page), program.name)),
        Edit(file, settings, hooks.removed(settings, str(file))),
    ]


def apply(program: Program, top: Path, edits: list[Edit], home: Path | None) -> None:
    files.apply(edits, home)
    if edits[-1].outcome == "removed":
        with suppress(OSError):  # it holds other files
            (top / program.settings).parent.rmdir()


def warnings(program: Program, top: Path, workspace: Workspace) -> Iterator[str]:
    """What would keep the setup from working, and only its user can fix."""
    if not shutil.which("loopx"):
        yield "loopx isn't on PATH, where the hooks and the agent look for it"
    for name in _naming(workspace):
        yield f"start {program.title} with {name} set as it is now, or it won't find the workspace"
    if program is CODEX and (top / "AGENTS.override.md").exists():
        yield "Codex reads AGENTS.override.md in place of AGENTS.md"
    if program is CODEX and (top / program.instructions).stat().st_size > _CODEX_READS:
        yield "AGENTS.md is over the 32 KB that Codex reads by default: move loopx's section up"


def _would_hide_agents_md(page: Path, text: str) -> bool:
    """Claude Code reads AGENTS.md only where there is no CLAUDE.md, so a new one imports it."""
    if not os.path.lexists(page):
        return page.with_name(CODEX.instructions).is_file()
    return _IMPORT in text and _IMPORT not in sections.removed(text, str(page), CLAUDE_CODE.name)


def _texts(program: Program, top: Path) -> list[tuple[Path, str]]:
    both = top / program.instructions, top / program.settings
    return [(file, files.read(file)) for file in both]


def _naming(workspace: Workspace) -> list[str]:
    return [name for name in workspace.environment() if os.environ.get(name)]
