"""The small grammars, each against another way of working out its meaning."""

import re
import string
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from types import SimpleNamespace
from urllib.parse import quote

import pytest
from hypothesis import strategies as st
from psycopg.conninfo import conninfo_to_dict

from fuzz.effort import fuzz, no_hang
from fuzz.odd import made_of
from loopx.kernel import store_url
from loopx.kernel.model import limits, repository_names, scopes
from loopx.kernel.model.errors import BadInput
from loopx.kernel.model.times import format_duration, parse_duration, parse_time
from loopx.kernel.planning import routines
from loopx.kernel.todos import authority, conditions
from loopx_issue_fix import references

NOW = datetime(2030, 1, 1, tzinfo=UTC)


def read(parse, *typed):
    """None for a refusal."""
    with no_hang(), suppress(BadInput):
        return parse(*typed)
    return None


@fuzz(40, st.integers(1, 3650 * 86400))
def test_a_spelled_duration_is_read_back(seconds):
    assert parse_duration(format_duration(timedelta(seconds=seconds))).total_seconds() == seconds


@fuzz(80, made_of("1d", "30m", "2H", "90s", "3650d", "0", "7", " ", "-", ".", "m", "٣"))
def test_a_duration_is_the_sum_of_all_that_was_typed(typed):
    if duration := read(parse_duration, typed):
        total, digits = timedelta(), ""
        for letter in "".join(typed.lower().split()):
            if letter in string.digits:
                digits += letter
            else:
                unit = {"d": "days", "h": "hours", "m": "minutes", "s": "seconds"}[letter]
                total, digits = total + timedelta(**{unit: int(digits)}), ""
        assert (duration, digits) == (total, "")
        assert duration <= timedelta(days=3650)


@fuzz(60, st.datetimes(), st.integers(-1439, 1439), st.sampled_from("Tt "))
def test_a_time_is_the_same_instant_in_utc(local, minutes, separator):
    time = local.replace(microsecond=0, tzinfo=timezone(timedelta(minutes=minutes)))
    condition = read(conditions.parse, None, f"at:{time.isoformat(separator)}")
    if condition or 1 < time.year < 9999:
        assert conditions.awaited_time(condition) == time
        assert len(condition) == len("at:2030-01-01T00:00:00.000Z")  # so they sort as text


@fuzz(80, made_of("2030-01-31", "0001-01-01", "9999-12-31", "T", "23:59", ":60", "Z", "+", "-"))
def test_a_time_is_read_back(typed):
    if time := read(parse_time, typed):
        assert time.utcoffset() == timedelta(0)
        assert parse_time(time.isoformat()) == time


@fuzz(60, made_of("at:", "todo_done:", "2030-01-31", "pr_merged:", "a", "#1", " "))
def test_a_stored_condition_is_its_own_spelling_and_of_one_kind(typed):
    state = SimpleNamespace(now=NOW, require=lambda *_: SimpleNamespace(is_gate=False))
    if condition := read(conditions.parse, state, typed):
        assert conditions.parse(state, condition) == condition
        assert bool(conditions.awaited_time(condition)) is typed.strip().startswith("at:")
        assert bool(conditions.awaited_todo(condition)) is typed.strip().startswith("todo_done:")


def cron_field(low, high):
    """Its text, and the numbers that it stands for."""

    def span(a, b, step):
        a, b = sorted((a, b))
        return (f"{a}-{b}/{step}", set(range(a, b + 1, step))) if a < b else (str(a), {a})

    def joined(spans):
        return ",".join(text for text, _ in spans), set().union(*(found for _, found in spans))

    spans = st.builds(span, st.integers(low, high), st.integers(low, high), st.integers(1, 9))
    anything = st.just(("*", set(range(low, high + 1))))
    return anything | st.lists(spans, min_size=1, max_size=2).map(joined)


def first_due(cron, zone="UTC"):
    return next(routines._times(SimpleNamespace(cron=cron, zone=zone), NOW), None)


@fuzz(25, st.tuples(*map(cron_field, (0, 0, 1, 1, 0), (59, 23, 28, 12, 6))))
def test_cron_agrees_with_walking_through_the_calendar(fields):
    texts, (minutes, hours, days, months, weekdays) = zip(*fields, strict=True)
    either = all if "*" in (texts[2], texts[4]) else any
    times = (
        day.replace(hour=hour, minute=minute)
        for day in (NOW + timedelta(days=n) for n in range(800))
        if day.month in months and either([day.day in days, day.isoweekday() % 7 in weekdays])
        for hour in sorted(hours)
        for minute in sorted(minutes)
    )
    assert first_due(" ".join(texts)) == next(time for time in times if time > NOW)


@fuzz(
    60,
    st.integers(0, 4),
    made_of(*"*/,-#LW0159²", "31", "mon", "feb", "9" * 30),
    st.just("Europe/Berlin") | made_of("Europe", "/", "Berlin", "UTC", "..", "zone.tab"),
)
def test_an_odd_cron_field_or_zone_is_refused_or_comes_due(position, field, zone):
    cron = " ".join(field if n == position else "*" for n in range(5))
    assert (read(first_due, cron, zone) or NOW + timedelta(1)) > NOW


@fuzz(60, made_of("a", "Z", "0", ".", "_", "-", "\n", "é", "x" * 31))
def test_an_id_is_taken_exactly_when_the_manual_says(typed):
    letters = set(string.ascii_letters + string.digits + "._-")
    is_good = 0 < len(typed) <= 64 and set(typed) <= letters and typed[0] != "-"
    assert read(limits.identifier, typed, "the id") == (typed if is_good else None)


GLOBS = made_of(*"ab/./*?[]!^-{,}\\~ ", "**", "..", "{a,b}", "[a-c]", "C:")


@fuzz(150, GLOBS)
def test_a_stored_write_scope_is_accepted_again_and_conflicts_with_itself(typed):
    if parsed := read(scopes.parse, [typed]):
        assert scopes.parse(parsed) == parsed
        assert scopes.overlap(parsed, parsed)
        assert scopes.within(parsed, parsed)
        assert not re.search(r"^/|(^|/)\.\.(/|$)", parsed[0])


@fuzz(100, GLOBS, st.data())
def test_a_scope_that_allows_a_path_overlaps_it(typed, data):
    fill = lambda _: data.draw(st.sampled_from(["a", "b", "-", "]", "!", ""]))  # noqa: E731
    if parsed := read(scopes.parse, [typed]):
        path = re.sub(r"\[.+?\]|\{.*\}|[*?]", fill, parsed[0])
        if {"", ".", ".."}.isdisjoint(path.split("/")) and scopes.allow(parsed, path):
            assert scopes.overlap(parsed, [path]) or set(path) & set("{}")


@fuzz(60, *[made_of("merge", "mer", ":", ":a/b", "#1", "2", "-", " ")] * 2)
def test_a_grant_covers_whole_parts_only(first, second):
    granted, asked = read(authority.parse_scope, first), read(authority.parse_scope, second)
    if granted and asked:
        parts = granted.split(":")
        assert authority.covers(granted, asked) is (asked.split(":")[: len(parts)] == parts)


OWNERS = st.text("aB0-_", min_size=1, max_size=4)
SPELLINGS = st.sampled_from(
    [
        "{}",
        "https://h.test/{}",
        "https://h.test/{}.git/",
        "git@h.test:{}.git",
        "ssh://git@h.test/{}",
    ]
)


@fuzz(50, OWNERS, OWNERS.map("{}.js".format) | OWNERS, SPELLINGS, SPELLINGS)
def test_every_spelling_names_the_same_repository(owner, name, first, second):
    plain = f"{owner}/{name}"
    typed = repository_names.parse(first.format(plain))
    assert repository_names.identity(typed) == plain.lower()
    assert references.repository(typed, "--repo").repo == plain.lower()
    assert repository_names.is_remote_of(second.format(plain), typed)
    assert not repository_names.is_remote_of(second.format(f"x{plain}"), typed)


@fuzz(
    80, made_of("https://", "h.test", "a/b", "/pull/", "#", "12", "/", "@", ":", ".git", "./", "~")
)
def test_an_odd_repository_or_pr_is_refused_or_read_back(typed):
    if repository := read(repository_names.parse, typed):
        assert repository_names.is_remote_of(repository, repository)
    if (named := read(references.pull, typed, "--url")) and named.repo:
        assert f"{named.repo}" in typed.lower()
        again = references.pull(f"{named.repo}#{named.number}", "--url")
        assert again == named._replace(host=None)


@pytest.mark.parametrize("form", ["u:{}@h.test/d", "u@h.test:1/d?password={}&sslmode=require"])
@fuzz(30, st.text(st.characters(codec="utf-8", min_codepoint=1), min_size=1))
def test_a_store_url_is_split_as_libpq_reads_it(form, password):
    url = "postgresql://" + form.format(quote(password, safe=""))
    address = store_url.parse(url, "--store")
    assert address.secrets == {"password": password}
    assert conninfo_to_dict(address.public) | address.secrets == conninfo_to_dict(url)


@fuzz(150, made_of(*":@/?&=,u", "h.test", "?password=", "&password=", "?pass%77ord=", "SECRET"))
def test_what_libpq_takes_for_a_password_is_never_public(rest):
    if address := read(store_url.parse, f"postgresql://{rest}", "--store"):
        assert store_url.parse(address.public, "--store").public == address.public
        with suppress(Exception):  # libpq refuses it too
            address = conninfo_to_dict(address.public)
        assert not (isinstance(address, dict) and address.get("password"))


def test_a_write_scope_is_judged_in_its_plain_spelling():
    assert scopes.parse(["./ a /"]) == ("a",)
    assert read(scopes.parse, ["./~"]) is None
