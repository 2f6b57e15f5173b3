"""Long runs of one piece that end badly, which is what makes a regular expression backtrack."""

from contextlib import suppress
from itertools import product
from random import Random
from types import SimpleNamespace

import pytest

from fuzz.effort import SCALE, SEED, no_hang
from loopx.cli.framework import moments
from loopx.kernel import store_url
from loopx.kernel.model import limits, repository_names, scopes, times
from loopx.kernel.model.errors import BadInput
from loopx.kernel.todos import authority, thread
from loopx.views import text
from loopx_issue_fix import labels, references

STARTS = ["", "postgresql://", "postgresql://h?", "https://", "https://h/a/b/pull/1", "```", "["]
PIECES = [*"a1 .-/:@,[{*`\n%\x1b", "a/", "a.", "a=&", "1d", "1d ", "1:", "**/", "{a,", "*a", " @a"]
LENGTHS = [limits.TOKEN_LENGTH - 30, 2**17]
"""Within the limit on names, and the longest argument that Linux passes."""


def scope(typed):
    parsed = scopes.parse([typed])
    return scopes.overlap(parsed, [f"{typed[:-1]}b"]), scopes.allow(parsed, "a" * 200)


def repository(typed):
    return repository_names.is_remote_of(repository_names.parse(typed), "a/b")


PARSERS = {
    "duration": times.parse_duration,
    "time": times.parse_time,
    "moment": lambda typed: moments.past(typed, times.parse_time("2030-01-01")),
    "write scope": scope,
    "decision scope": authority.parse_scope,
    "repository": repository,
    "store": lambda typed: store_url.parse(typed, "--store"),
    "pr": lambda typed: references.pull(typed, "--url"),
    "repo": lambda typed: references.repository(typed, "--repo"),
    "label": lambda typed: labels.parse(typed, "--label"),
    "mentions": lambda typed: thread.mentioned(SimpleNamespace(find=lambda _: []), typed),
    "clip": lambda typed: text.clip(typed, 8000),
}


@pytest.mark.parametrize("name", PARSERS)
def test_no_parser_hangs(name):
    cases = list(product(STARTS, PIECES, LENGTHS))
    for start, piece, length in Random(SEED).sample(cases, min(15 * SCALE, len(cases))):
        print(repr(start), repr(piece), length)
        with no_hang(), suppress(BadInput):
            PARSERS[name](start + piece * (length // len(piece)) + "!")
