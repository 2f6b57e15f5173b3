"""Writes reference.md, beside this file, from the commands and settings themselves."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from loopx.cli import app
from loopx.cli.framework import capabilities
from loopx.kernel.model import settings
from loopx_issue_fix.commands import commands as issue_fix

PAGE = Path(__file__).with_name("reference.md")
_EVERYWHERE = {"agent", "run", "user", "json"}
_LAYOUT = """\
<!-- Don't edit this page. Run: .venv/bin/python docs/write_reference.py -->
# Command reference

Every command also takes `--agent NAME`, `--run RUN`, `--user NAME`, `--json` and `--help`, which
explains its options. Brackets mark what is optional, and `...` what may be repeated.
[Command line](command-line.md) has the JSON, exit codes and limits.

## Commands

| `loopx` | Does | Options |
|---|---|---|
{commands}

## Settings

`config get` shows their values. A person changes one with `config set NAME VALUE`.

| Name | Default | Meaning |
|---|---|---|
{settings}
"""


def page() -> str:
    others = [found for found in capabilities.installed() if found is not issue_fix]
    foreign = {path for found in others for path in found.by_path}
    return _LAYOUT.format(
        commands="\n".join(_command(*one) for one in _walk(app.root()) if one[0] not in foreign),
        settings="\n".join(
            _row(f"`{name}`", known.default, known.meaning)
            for name, known in settings.KNOWN.items()
        ),
    )


def _walk(group: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        if hasattr(command, "list_commands"):
            yield from _walk(command, f"{prefix}{name} ")
        else:
            yield prefix + name, command


def _command(path: str, command: Any) -> str:
    own = [param for param in command.params if param.name not in _EVERYWHERE]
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
