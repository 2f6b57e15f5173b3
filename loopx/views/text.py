"""Users' text, made safe to show and cut to size."""

import re
from collections.abc import Iterable
from math import floor, log10

import orjson

from loopx.kernel.model.codec import plain
from loopx.kernel.model.errors import LoopxError

NO_GOALS = "No goals yet. Start with: loopx goal add 'What this is all for'"
NO_REPOSITORY = "No repository is registered: loopx repo add --check COMMAND"


def visible(text: str) -> str:
    """The text with each control character written as its escape, so no terminal obeys it."""
    controls = r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"  # the last can reverse a line
    return re.sub(controls, lambda found: repr(found[0])[1:-1], text)


def encodable(path: str) -> str:
    """A path may hold bytes that aren't UTF-8, which JSON can't."""
    return path.encode(errors="backslashreplace").decode()


def dumps(value: object) -> bytes:
    """JSON that is safe to print: it escapes the control characters that the standard doesn't."""
    return re.sub(
        rb"\x7f|\xc2[\x80-\x9f]|\xe2\x80[\xaa-\xae]|\xe2\x81[\xa6-\xa9]",
        lambda found: b"\\u%04x" % ord(found[0].decode()),
        orjson.dumps(plain(value)),
    )


def clip(text: str, size: int) -> str:
    """The text, cut to at most `size` bytes of JSON."""
    if len(text) <= size and len(dumps(text)) <= size:
        return text
    text = text[: max(size, 0)]
    while text and (excess := len(dumps(text + "...")) - size) > 0:
        text = text[: -max(excess // 6, 1)]
    return text + "..."


def quoted(text: str, mark: str) -> list[str]:
    """Someone's lines, each marked so that none can pass for loopx's own."""
    return [visible(f"{mark} {line}".rstrip()) for line in text.expandtabs(4).rstrip().splitlines()]


def numbered(options: Iterable[str]) -> list[str]:
    return [f"{number}. {option}" for number, option in enumerate(options, 1)]


def dollars(amount: float) -> str:
    """In cents or, below one cent, to two digits: what costs something never reads as free."""
    if not 0 < amount < 0.00995:
        return f"${amount:,.2f}"
    return f"${amount:.{1 - floor(log10(amount))}f}".rstrip("0")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def counted_records(count: int, ledger: str) -> str:
    """Several records of a ledger, in the word that people know them by."""
    nouns = {"actions": "alerts", "wakes": "notices", "leases": "reservations of paths"}
    return f"{count:,} {nouns.get(ledger, ledger)}"


def failure(error: LoopxError) -> dict[str, object]:
    """What a program is told of an error, by the command line, the MCP server or the dashboard."""
    told = {"code": error.code, "message": encodable(str(error)), "hint": error.hint}
    return {"ok": False, "error": told | error.details}
