"""Every bound on input, and the checks of ids and texts against them."""

import re
from collections.abc import Iterable, Sized

from loopx.kernel.model.errors import BadInput
from loopx.kernel.model.lists import distinct

MB = 1024 * 1024

ID_LENGTH = 64
TITLE_LENGTH = 500
TOKEN_LENGTH = 300
"""Labels, capabilities, scopes, keys, repositories and URLs."""
TOKENS = 1000
"""How many of them one list may hold."""
WRITE_SCOPES = 100
SCOPE_ALTERNATIVES = 64
TEXT_BYTES = MB
PAYLOAD_BYTES = 25 * MB
IMPORT_BYTES = 1024 * MB
PACK_BYTES = 2048 * MB
"""The new commits of one todo."""
PROPOSALS = 1000
CHILDREN = 1000
"""Those of one decomposition."""
DEPTH = 1000
PRIORITIES = range(5)
NUMBER = 10**9
TOKENS_SPENT = 10**12
LOG_BYTES = 2 * MB
LOGS = 1000
"""How many runs' logs are kept."""
DURATION_DAYS = 3650
COMMAND_LENGTH = 10_000
COMMENT_LENGTH = 20_000
"""Of a text that is posted on a forge."""
CHECKS = 100
OPTIONS = 10
"""Those of one gate."""
MENTIONS = 20
"""The people that one comment reaches."""
BATCH = 64
"""How many queued todos are checked together."""
RETURNS = 3
"""At this one, a person is asked."""
GATE_DIFF = 20_000
"""Bytes of a diff that a gate shows."""
TAIL_BYTES = 4000
"""What is kept of a check's output."""
REQUEST_BYTES = 4 * MB
"""A confined run's command line."""
REQUESTS_AT_ONCE = 8
REQUESTS_A_SECOND = 20
REQUEST_BURST = 200


def identifier(value: str, what: str) -> str:
    no_longer_than(ID_LENGTH, value, what)
    if not re.fullmatch(r"[A-Za-z0-9._][A-Za-z0-9._-]*", value):
        raise BadInput(
            f"{what} {value!r} may hold only letters, digits, '.', '_' and, after the first, '-'"
        )
    return value


def title(value: str, what: str = "the title") -> str:
    no_longer_than(TITLE_LENGTH, value, what)
    return statement(value, what)


def statement(value: str, what: str) -> str:
    """A text that has to say something."""
    if not value.strip():
        raise BadInput(f"{what} is empty")
    return text(value, what)


def text(value: str, what: str) -> str:
    try:
        size = len(value.encode())
    except UnicodeEncodeError:
        raise BadInput(f"{what} is not valid UTF-8") from None
    if size > TEXT_BYTES:
        raise BadInput(f"{what} is larger than the limit of {size_name(TEXT_BYTES)}")
    return value


def token(value: str, what: str) -> str:
    """A short name on one line. It is compared, so space around it is dropped."""
    value = statement(value, what).strip()
    no_longer_than(TOKEN_LENGTH, value, what)
    if re.search(r"[\x00-\x1f\x7f-\x9f]", value):
        raise BadInput(f"{what} {value!r} holds a control character")
    return value


def tokens(values: Iterable[str], what: str) -> tuple[str, ...]:
    listed = distinct(*(token(value, f"a {what}") for value in values))
    at_most(TOKENS, listed, f"{what} values")
    return listed


def variables(names: Iterable[str], option: str) -> tuple[str, ...]:
    listed = list(names)
    if not all(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) for name in listed):
        raise BadInput(f"{option} takes a variable's name alone, never its value")
    return tokens(listed, "variable")


def parse_size(typed: str) -> int:
    """Bytes, from such as 512M or 8G."""
    found = re.fullmatch(r"([0-9]{1,6}(?:\.[0-9]{1,3})?) ?([MGT])(?:I?B)?", typed.strip().upper())
    if not found or not (count := int(float(found[1]) * MB * 1024 ** "MGT".index(found[2]))) >= MB:
        raise BadInput(f"{typed[:40]!r} is not a size such as 512M or 8G")
    return count


def commands(values: Iterable[str]) -> tuple[str, ...]:
    """For `sh -c`, which can't be given a NUL."""
    listed = distinct(*(statement(value, "a command") for value in values))
    at_most(CHECKS, listed, "commands")
    for command in listed:
        no_longer_than(COMMAND_LENGTH, command, "a command")
        if "\0" in command:
            raise BadInput("a command holds a NUL character")
    return listed


def no_longer_than(limit: int, value: str, what: str) -> None:
    if len(value) > limit:
        raise BadInput(f"{what} is longer than the limit of {limit} characters")


def at_most(limit: int, values: Sized, what: str) -> None:
    if len(values) > limit:
        raise BadInput(f"{len(values)} {what} are more than the limit of {limit}")


def priority(value: int) -> int:
    if value not in PRIORITIES:
        raise BadInput(f"priority {value} is not between 0 (first) and {PRIORITIES[-1]}")
    return value


def number(value: int, what: str, least: int = 0) -> int:
    if not least <= value <= NUMBER:
        raise BadInput(f"{what} must be between {least} and {NUMBER:,}, not {value}")
    return value


def dollars(value: float, what: str) -> float:
    if not 0 <= value <= NUMBER:  # false for NaN too
        raise BadInput(f"{what} must be between 0 and {NUMBER:,} dollars, not {value}")
    return value


def token_count(value: int) -> int:
    if not 0 <= value <= TOKENS_SPENT:
        raise BadInput(f"the tokens must be between 0 and {TOKENS_SPENT:,}, not {value}")
    return value


def size_name(size: int) -> str:
    return f"{size / (1024 * MB):g} GB" if size >= 1024 * MB else f"{size / MB:g} MB"
