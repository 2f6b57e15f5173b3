"""The records of a JSON file or of front matter, taken field by field."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from loopx.importers.listing import Listing, at
from loopx.kernel.model.errors import BadInput

Records = Iterable[tuple[str, Any]]
"""Each with its place in the file."""
Texts = Annotated[
    tuple[str, ...], BeforeValidator(lambda value: value if isinstance(value, list) else [value])
]
_DECODER = json.JSONDecoder(parse_float=lambda typed: typed.removesuffix(".0"))
"""Numbers keep their digits, since the subtask 2.10 is not 2.1."""
_VALUE = re.compile(r"\S")


class Model(BaseModel):
    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)


M = TypeVar("M", bound=Model)


def one_a_line(lines: Iterable[str], listing: Listing) -> Iterator[tuple[str, Any]]:
    for number, line in enumerate(lines, 1):
        if line.startswith("<<<<<<<"):
            raise BadInput(f"line {number} of {listing.file} is not JSON, but a merge conflict")
        with listing.trying(place := f"line {number}"):
            yield from ((place, record) for record in list(_values(line.rstrip())))


def whole(lines: Iterable[str], listing: Listing) -> Iterator[tuple[str, Any]]:
    with at(listing.file):
        found = list(_values("".join(lines)))
    return ((f"item {number}", record) for number, record in enumerate(found, 1))


def _values(text: str) -> Iterator[object]:
    """One array; or several, or bare objects, as `>>` and `jq '.[]'` leave them."""
    end = 0
    while start := _VALUE.search(text, end):
        try:
            found, end = _DECODER.raw_decode(text, start.start())
        except RecursionError:
            raise BadInput("it is nested too deeply") from None
        except ValueError as error:
            raise BadInput(f"it is not JSON: {error}") from None
        if isinstance(found, dict) and {"schema_version", "data"} <= found.keys():
            found = found["data"]  # the envelope that bd can put around its answers
        yield from found if isinstance(found, list) else [found]


def parse(model: type[M], record: object, place: str, listing: Listing) -> M:
    """The record without the fields that can't be read, unless it needs them."""
    if not isinstance(record, dict):
        raise BadInput("it is not a JSON object")
    given = {name: value for name, value in record.items() if value is not None}
    try:
        found = model.model_validate(given)
    except ValidationError as error:
        faults = {str(fault["loc"][0]): fault for fault in error.errors() if fault["loc"]}
        if not faults or not faults.keys() <= given.keys():
            missing = next(iter(faults.keys() - given.keys()), "name for a field")
            raise BadInput(f"it has no readable {missing}") from None
        found = parse(model, {k: v for k, v in given.items() if k not in faults}, place, listing)
        listing.park(place, f"these fields can't be read: {', '.join(faults)}")
    listing.unused |= {name: None for name, value in (found.model_extra or {}).items() if value}
    return found
