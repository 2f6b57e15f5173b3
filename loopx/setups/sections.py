"""loopx's section of a Markdown file of instructions, between two marks."""

import re

from loopx.kernel.model.errors import BadInput

_BEGIN = "<!-- loopx setup {}: begin. It rewrites what is between these marks. -->"
_END = "<!-- loopx setup {}: end -->"


def added(text: str, file: str, name: str, lines: list[str]) -> str:
    """The file ends as it did, with or without a newline, so that removing restores it exactly."""
    newline = "\r\n" if "\r\n" in text or text.endswith("\r") else "\n"
    section = newline.join([_BEGIN.format(name), *lines, _END.format(name)])
    if span := _span(text, file, name):
        return text[: span[0]] + section + text[span[1] :]
    if text and not text.endswith("\n"):
        return text + newline * 2 + section
    gap = newline if text else ""
    return text + gap + section + newline


def removed(text: str, file: str, name: str) -> str:
    span = _span(text, file, name)
    if span is None:
        return text
    before, after = text[: span[0]], text[span[1] :]
    if not after:
        return re.sub(r"(\r?\n){1,2}\Z", "", before)
    return re.sub(r"(?<=\n)\r?\n\Z", "", before) + re.sub(r"\A[ \t]*\r?\n", "", after)


def _span(text: str, file: str, name: str) -> tuple[int, int] | None:
    marks = list(re.finditer(rf"<!-- loopx setup {name}: (begin|end)\b[^>\n]*-->", text))
    if marks and [mark[1] for mark in marks] != ["begin", "end"]:
        line = text.count("\n", 0, marks[-1].start()) + 1
        raise BadInput(
            f"{file}, line {line}: the marks of loopx's section aren't one begin and one end",
            "delete that section by hand, and run this again",
        )
    return (marks[0].start(), marks[1].end()) if marks else None
