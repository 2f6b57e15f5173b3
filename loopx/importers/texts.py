"""Making a file's texts fit: as an id, a title, a description, or a quote in a warning."""

import re
import unicodedata

from loopx.kernel.model import limits
from loopx_state import digest

HEADLINE = 200
"""How much of a text that is too long for a title may become one."""
_UNFIT_FOR_ID = re.compile(r"[^A-Za-z0-9._-]+")


def as_id(typed: str) -> str:
    """The id itself if a todo can have it, else one that only it leads to."""
    legible = _UNFIT_FOR_ID.sub("-", typed).lstrip("-")
    if legible == typed and len(typed) <= limits.ID_LENGTH:
        return typed
    return f"{legible[:30]}-{digest(ascii(typed))[:6]}".lstrip("-")


def headline(text: str) -> tuple[str, str]:
    """The first sentence and the rest; or, if that is long too, the first words and the whole."""
    text = text.strip()
    end = re.search(
        r"(?<!\b\w\.\w)(?<!\betc)(?<!\bvs)[.!?][*_)]*(?=\s)|[。\uff01\uff1f]", text[10:HEADLINE]
    )
    if end:
        return text[: 10 + end.end()], text[10 + end.end() :].strip()
    if len(text) <= HEADLINE:
        return text, ""
    return re.sub(r"\s+\S{0,30}$", "", text[: HEADLINE // 2]) + "…", text


def described(description: str, parts: dict[str, str]) -> str:
    """A description, and under a heading each the other texts that an item has."""
    more = (f"## {heading}\n\n{text.strip()}" for heading, text in parts.items() if text.strip())
    return "\n\n".join(filter(None, (description, *more)))


def tidy(title: str) -> str:
    """A title as it is kept: on one line, and with its accents composed."""
    return " ".join(unicodedata.normalize("NFC", title).split())


def plain(title: str) -> str:
    """A title as it is compared."""
    return tidy(title).casefold()


def quote(text: str) -> str:
    return repr(text if len(text) <= 60 else f"{text[:59]}…")
