"""Write scopes: repository-relative globs, where a path covers everything below it.

Overlap is never missed. Where a spelling has two readings (`[id]` as a class or as a name, `A` and
`a` on a disk that ignores case), both count. Only a directory that is named like a file, such as
`notes.md/`, is not thought of.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import TypeVar

from loopx.kernel.model import limits
from loopx.kernel.model.errors import BadInput
from loopx.kernel.model.lists import distinct

T = TypeVar("T")

_BRACES = r"\{([^{}]*,[^{}]*)\}"
_INNER_DOUBLE_STAR = r"(?<=[^/*])\*\*|\*\*(?=[^/*])"
_CLASS = r"\[[!^]?+\]?+[^\]]*\]"  # a `]` that comes first is a member, so `[]` is no class
_WIDEST_RANGE = 256
_FILE_ENDINGS = (
    *("md", "rst", "txt", "json", "toml", "yaml", "yml", "ini", "cfg", "lock", "xml", "csv", "sql"),
    *("py", "rb", "rs", "go", "java", "kt", "c", "h", "cpp", "cs", "sh", "php", "html", "css"),
    *("ts", "tsx", "jsx", "mjs", "cjs", "vue", "svelte", "scss", "mdx", "adoc", "tex", "ipynb"),
    *("pyi", "cc", "hpp", "swift", "scala", "ex", "exs", "hs", "lua", "dart", "tf", "proto", "po"),
    *("png", "jpg", "svg", "pdf", "tsv", "jsonl"),
)

Letters = frozenset[str] | str
"""What one position of a name may hold: a set of letters, `?` or `*`."""


def parse(scopes: Iterable[str]) -> tuple[str, ...]:
    """The scopes in their plain spelling."""
    parsed = distinct(*map(_parse, scopes))
    limits.at_most(limits.WRITE_SCOPES, parsed, "write scopes")
    return parsed


def _parse(scope: str) -> str:
    typed = limits.token(scope, "a write scope").replace("\\", "/")
    for path in _alternatives(typed):
        if re.match(r"/|~(/|$)|[A-Za-z]:/", path) or ".." in path.split("/"):
            raise BadInput(
                f"the write scope {scope!r} must be relative to the repository, without '..'"
            )
    plain = "/".join(_segments(typed)) or "**"
    return plain if plain == scope else _parse(plain)  # dropping `./` may bare a space or a `~`


def overlap(first: Iterable[str], second: Sequence[str]) -> tuple[str, str] | None:
    """A scope from each side that could cover the same path."""
    return next(((a, b) for a in first for b in second if _overlap(a, b)), None)


def within(inner: Sequence[str], outer: Sequence[str]) -> bool:
    """Whether `inner` provably allows no more than `outer`. No scopes at all allow anything."""
    if not (inner and outer):
        return not outer
    wide = [_segments(path) for scope in outer for path in _alternatives(scope)]
    return all(
        any(_covers(pattern, _segments(path), _name_covers) for pattern in wide)
        for scope in inner
        for path in _alternatives(scope)
    )


def allow(scopes: Sequence[str], path: str) -> bool:
    """Whether a real path may be written. No scopes at all allow anything."""
    patterns = (p for scope in scopes for p in _alternatives(unicodedata.normalize("NFC", scope)))
    names = unicodedata.normalize("NFC", path).split("/")
    return not scopes or any(_covers(_segments(p), names, _name_matches) for p in patterns)


def _covers(
    pattern: Sequence[str], path: Sequence[str], covers: Callable[[str, str], bool]
) -> bool:
    reached = {0}  # how many segments of the path the pattern so far may have taken
    for segment in pattern:
        if segment == "**":
            reached = set(range(min(reached), len(path) + 1))
        else:
            reached = {i + 1 for i in reached if i < len(path) and covers(segment, path[i])}
        if not reached:
            return False
    return True


def _name_covers(pattern: str, name: str) -> bool:
    if re.search(r"[*?[]", name):
        return pattern in (name, "*") and name != "**"
    return _name_matches(pattern, name)


def _name_matches(pattern: str, name: str) -> bool:
    return pattern == name or fnmatchcase(name, _for_fnmatch(pattern))


@lru_cache(maxsize=4096)
def _for_fnmatch(pattern: str) -> str:
    """Spelled so that fnmatch finds the same classes as `_parts`. Only `!` negates there."""
    return "".join(
        "[[]" if part == "[" else re.sub(r"^\[\^", "[!", part) for part in _parts(pattern)
    )


@lru_cache(maxsize=4096)
def _overlap(first: str, second: str) -> bool:
    return any(
        _paths_meet(_segments(a), _segments(b))
        for a in _alternatives(unicodedata.normalize("NFC", first))
        for b in _alternatives(unicodedata.normalize("NFC", second))
    )


def _paths_meet(first: list[str], second: list[str]) -> bool:
    return _reaches(first, second) or _reaches(second, first)


def _reaches(outer: list[str], inner: list[str]) -> bool:
    """Whether `inner` can name what `outer` names, or something below that.

    Nothing is below `docs/*.md`, unless the other scope itself goes through a name like that.
    """
    if not (outer and _is_file(outer[-1])):
        return _meet([*outer, "**"], inner, "**", _names_meet)
    ends = (end for end, name in enumerate(inner, 1) if end == len(inner) or "." in name)
    return any(_meet(outer, inner[:end], "**", _names_meet) for end in ends)


def _is_file(name: str) -> bool:
    """`conf.d`, `*.lproj` and `three.js` are directories, so only a known ending counts."""
    stem, _, ending = name.rpartition(".")
    return bool(stem) and (ending in _FILE_ENDINGS or (ending == "js" and stem.endswith("*")))


def _names_meet(first: str, second: str) -> bool:
    return any(_meet(a, b, "*", _letters_meet) for a in _readings(first) for b in _readings(second))


def _letters_meet(first: Letters, second: Letters) -> bool:
    return isinstance(first, str) or isinstance(second, str) or not first.isdisjoint(second)


def _meet(a: Sequence[T], b: Sequence[T], star: T, agree: Callable[[T, T], bool]) -> bool:
    """Whether two patterns match a common sequence. `star` stands for any run of items."""
    seen, pending = {(0, 0)}, [(0, 0)]
    while pending:
        i, j = pending.pop()
        if i == len(a) and j == len(b):
            return True
        if (i < len(a) and a[i] == star) or (j < len(b) and b[j] == star):
            steps = {(min(i + 1, len(a)), j), (i, min(j + 1, len(b)))}
        elif i < len(a) and j < len(b) and agree(a[i], b[j]):
            steps = {(i + 1, j + 1)}
        else:
            continue
        pending += steps - seen
        seen |= steps
    return False


@lru_cache(maxsize=4096)
def _readings(name: str) -> tuple[tuple[Letters, ...], ...]:
    as_glob, as_name = _parts(name), list(name)
    return tuple({tuple(map(_letters, parts)) for parts in (as_glob, as_name)})


def _parts(name: str) -> list[str]:
    """Its classes and single letters. A `[` that opens no class is a letter."""
    return re.findall(f"{_CLASS}|.", name)


def _letters(part: str) -> Letters:
    if part in ("*", "?"):
        return part
    if len(part) == 1:
        return frozenset({part.casefold()})
    # With case ignored, a negated class admits nearly every letter in one spelling or the other.
    if part[1] in "!^":
        return "?"
    codes: list[int] = []
    for low, high in re.findall(r"(.)(?:-(.))?", part[1:-1]):
        # fnmatch drops a backward range, and then takes a `!` behind it for a negation.
        if not 0 <= ord(high or low) - ord(low) <= _WIDEST_RANGE:
            return "?"
        codes += range(ord(low), ord(high or low) + 1)
    return frozenset(chr(code).casefold() for code in codes)


@lru_cache(maxsize=4096)
def _alternatives(scope: str) -> tuple[str, ...]:
    """The scope with `{a,b}`, and `**` inside a name, written out."""
    done: list[str] = []
    pending = [scope]
    while pending:
        path = re.sub(r"\*{3,}", "**", pending.pop())
        if found := re.search(_BRACES, path):
            options = found[1].split(",")
        elif found := re.search(_INNER_DOUBLE_STAR, path):
            options = ["*", "*/**/*"]
        else:
            done.append(path)
            continue
        pending += [path[: found.start()] + option + path[found.end() :] for option in options]
        if len(done) + len(pending) > limits.SCOPE_ALTERNATIVES:
            raise BadInput(
                f"the write scope {scope!r} has more than the limit of "
                f"{limits.SCOPE_ALTERNATIVES} alternatives"
            )
    return tuple(done)


def _segments(path: str) -> list[str]:
    return [segment for segment in path.split("/") if segment not in ("", ".")]
