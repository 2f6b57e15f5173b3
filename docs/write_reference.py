"""Writes the tables of reference.md, beside this file, from the commands and settings."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from loopx.cli import app
from loopx.kernel.model import settings
from loopx_issue_fix.commands import commands as issue_fix

PAGE = Path(__file__).with_name("reference.md")
_EVERYWHERE = {"--agent", "--run", "--user", "--json", "--idempotency-key", "--seen"}
_MARKED = re.compile(r"(<!-- (\w+): written by .+? -->\n).*?(<!-- end -->)", re.DOTALL)


def page() -> str:
    """The page as it is, with what stands between each pair of marks written anew."""
    tables = {"commands": "\n".join(_commands()), "settings": "\n".join(_settings())}
    return _MARKED.sub(lambda mark: f"{mark[1]}{tables[mark[2]]}\n\n{mark[3]}", PAGE.read_text())


def _commands() -> Iterator[str]:
    """Under the headings of `loopx --help`, and without any plug-in but the built-in one."""
    headings = {heading: " ".join(group.values()).split() for heading, group in app._GROUPS.items()}
    headings["The issue-fix plug-in"] = [path.split()[0] for path in issue_fix.by_path]
    known = list(_walk(app.root()))
    for heading, words in headings.items():
        yield f"\n### {heading}\n\n| `loopx` | Does | Options |\n|---|---|---|"
        yield from (_command(path, found) for path, found in known if path.split()[0] in words)


def _settings() -> Iterator[str]:
    yield "\n| Name | Default | Meaning |\n|---|---|---|"
    for name, known in settings.KNOWN.items():
        yield _row(f"`{name}`", known.default, known.meaning)


def _walk(group: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        if hasattr(command, "list_commands"):
            yield from _walk(command, f"{prefix}{name} ")
        else:
            yield prefix + name, command


def _command(path: str, command: Any) -> str:
    own = [param for param in command.params if param.opts[0] not in _EVERYWHERE]
    inline = [param for param in own if param.required or param.param_type_name == "argument"]
    inline.sort(key=lambda param: (_spelled(param).startswith("-- "), param.opts[0][0] == "-"))
    return _row(
        f"`{' '.join([path, *map(_spelled, inline)])}`",
        " ".join(command.help.split("\n\n")[0].split()),
        " ".join(f"`{_spelled(param)}`" for param in own if param not in inline),
    )


def _spelled(param: Any) -> str:
    choices = "|".join(getattr(param.type, "choices", ()))
    value = (param.metavar or choices or param.name.rstrip("_").upper()).strip("[].")
    more = "..." if param.multiple or param.nargs == -1 else ""
    if param.param_type_name == "argument":
        return (value if param.required else f"[{value}]") + more
    return param.opts[0] if param.is_flag else f"{param.opts[0]} {value}{more}"


def _row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


if __name__ == "__main__":
    PAGE.write_text(page())
