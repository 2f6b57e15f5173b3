"""Files from outside: read within their limits, and refused with the cause."""

import io
import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, BinaryIO, TypeVar

from loopx.kernel.model import limits
from loopx.kernel.model.errors import BadInput
from loopx.system import requester

if TYPE_CHECKING:
    from pydantic import BaseModel

M = TypeVar("M", bound="BaseModel")

STDIN = "-"


def name(file: str) -> str:
    return "standard input" if file == STDIN else file


def read_bytes(file: str, limit: int) -> bytes:
    with _opened(file) as stream:
        fits = file == STDIN or os.fstat(stream.fileno()).st_size <= limit
        if not fits or len(data := stream.read(limit + 1)) > limit:
            raise BadInput(f"{name(file)} is larger than the limit of {limits.size_name(limit)}")
    return data


def read_text(file: str, limit: int = limits.TEXT_BYTES) -> str:
    return "".join(read_lines(file, limit))


def read_lines(file: str, limit: int) -> Iterator[str]:
    """UTF-8, with or without a byte-order mark, and with any system's line ends."""
    try:
        yield from io.TextIOWrapper(io.BytesIO(read_bytes(file, limit)), encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise BadInput(f"{name(file)} is not UTF-8 text", "save it as UTF-8") from None


def read_json(file: str) -> object:
    return parse_json(read_bytes(file, limits.PAYLOAD_BYTES), name(file))


def parse_json(data: bytes | str, what: str) -> object:
    if not data.strip():
        raise BadInput(f"{what} is empty")
    try:
        return json.loads(data)
    except UnicodeDecodeError:
        raise BadInput(f"{what} is not UTF-8 text", "save it as UTF-8") from None
    except RecursionError:
        raise BadInput(f"{what} is nested too deeply") from None
    except ValueError as error:
        raise BadInput(f"{what} is not JSON: {error}") from None


def validate(model: type[M], data: object, what: str) -> M:
    """The data as a pydantic model, or bad input that names the first wrong field."""
    from pydantic import ValidationError

    if not isinstance(data, dict):
        raise BadInput(f"{what} is not a JSON object")
    try:
        return model.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"]))[:200]
        raise BadInput(f"{what}: {field}: {first['msg']}") from None


@contextmanager
def _opened(file: str) -> Iterator[BinaryIO]:
    try:
        if file == STDIN:
            yield sys.stdin.buffer
        else:
            with requester.open_file(file, "rb") as stream:
                yield stream
    except OSError as error:
        raise BadInput(f"{name(file)} can't be read: {error.strerror}") from None
