"""Which todo of an earlier import each item without an id is, after any edit of the file."""

import re
from collections import Counter, deque
from collections.abc import Callable, Hashable, Mapping
from difflib import SequenceMatcher
from typing import NamedTuple

from loopx.importers.listing import Listing
from loopx.importers.spec_kit import TASK
from loopx.importers.texts import HEADLINE, headline, plain
from loopx.kernel.model.records import FINISHED, Status
from loopx_state import digest

_CANDIDATES = 10
"""How many earlier titles a new one is compared with, so that a rewritten file stays quick."""


class Profile(NamedTuple):
    """An item of the file as it is now, or as it last was. Its texts are plain."""

    title: str
    parent: str | None
    parent_title: str
    labels: tuple[str, ...]
    description: str
    status: Status
    mark: str
    """A digest of all that the file said of it."""
    turn: str
    """Which one it is of the items with its title, such as `2/3`."""
    title_here: str = ""
    is_untouched: bool = True
    """Nobody has taken or finished its todo."""
    is_gone: bool = False
    """The last import already missed it."""

    @property
    def place(self) -> Hashable:
        return self.title, self.parent_title, self.labels


def items(listing: Listing) -> dict[str, Profile]:
    titles = {key: plain(entry.title) for key, entry in listing.entries.items()}
    namesakes, seen, found = Counter(titles.values()), Counter[str](), {}
    for key, entry in listing.entries.items():
        title, parent = titles[key], next(iter(entry.parents), None)
        seen[title] += 1
        description = entry.description and digest(entry.description)
        said = (titles.get(parent or "", ""), entry.labels, description, entry.status)
        mark = digest([title, *said, entry.priority])[:10]
        found[key] = Profile(title, parent, *said, mark, f"{seen[title]}/{namesakes[title]}")
    return found


_SAME_PLACE: tuple[Callable[[Profile], Hashable], ...] = (
    lambda item: (item.mark, item.turn),
    lambda item: item.mark,
    lambda item: (item.place, item.description, item.turn),
    lambda item: (item.place, item.description),
    lambda item: (item.place, item.turn),
    lambda item: item.place,
)
_MOVED: tuple[Callable[[Profile], Hashable], ...] = (
    lambda item: (item.title, item.parent_title),
    lambda item: (item.title, item.labels, item.description),
    lambda item: item.title,
    lambda item: item.title_here or item.title,
)


def match(now: Mapping[str, Profile], before: Mapping[str, Profile]) -> dict[str, str]:
    """The key in `before` of each item in `now` that has one. The surest signs go first."""
    matcher = _Matcher(now, before)
    for sign in _SAME_PLACE:
        matcher.pair_by(sign, lambda new, old: True)
    for sign in _MOVED:
        matcher.pair_by(sign, _may_have_become)
    matcher.pair_by(_without_number, _may_have_become)
    matcher.pair_by(_number, _is_annotated)
    matcher.pair_by(lambda item: headline(item.title)[0], _is_split)
    matcher.pair_by_description()
    matcher.pair_by_wording()
    matcher.pair_by_children()
    return matcher.pairs


def _may_have_become(new: Profile, old: Profile) -> bool:
    """An open item that only resembles a ticked one is new work."""
    return new.status in FINISHED or old.status not in FINISHED


def _number(item: Profile) -> str:
    return task[1] if (task := TASK.match(item.title)) else item.title


def _without_number(item: Profile) -> str:
    return item.title[task.end() if (task := TASK.match(item.title)) else 0 :].strip() or item.title


def _is_annotated(new: Profile, old: Profile) -> bool:
    """Agents add to a task of spec-kit as they tick it. A new plan gives its number away."""
    fewer, more = sorted((set(_words(_without_number(item))) for item in (new, old)), key=len)
    return _may_have_become(new, old) and len(fewer & more) >= 0.8 * len(fewer)


def _is_split(new: Profile, old: Profile) -> bool:
    """Whether one is just the start of the other, which grew too long for a title or shrank."""
    short, long = sorted((new.title, old.title), key=len)
    return _may_have_become(new, old) and len(long) > HEADLINE and headline(long)[0] == short


class _Matcher:
    def __init__(self, now: Mapping[str, Profile], before: Mapping[str, Profile]) -> None:
        self.now, self.before = now, before
        self.pairs: dict[str, str] = {}
        self.new = dict(now)
        # Of two equal items, the one that left the file is the one that was worked on.
        self.old = dict(sorted(before.items(), key=lambda o: (o[1].is_gone, not o[1].is_untouched)))

    def pair(self, key: str, earlier: str) -> None:
        self.pairs[key] = earlier
        del self.new[key], self.old[earlier]

    def pair_by(
        self, sign: Callable[[Profile], Hashable], fits: Callable[[Profile, Profile], bool]
    ) -> None:
        waiting: dict[Hashable, deque[str]] = {}
        for earlier, item in self.old.items():
            waiting.setdefault(sign(item), deque()).append(earlier)
        for key, item in list(self.new.items()):
            if (queue := waiting.get(sign(item))) and fits(item, self.old[queue[0]]):
                self.pair(key, queue.popleft())

    def may_be_reworded(self, key: str, earlier: str) -> bool:
        old = self.old.get(earlier)
        return old is not None and not old.is_gone and _may_have_become(self.new[key], old)

    def pair_by_description(self) -> None:
        """One that several items share is a template, and tells nothing."""
        uses = [Counter(i.description for i in side.values()) for side in (self.now, self.before)]
        described = {item.description: key for key, item in self.old.items() if item.description}
        for key, item in list(self.new.items()):
            is_own = all(count[item.description] == 1 for count in uses)
            if is_own and self.may_be_reworded(key, described.get(item.description, "")):
                self.pair(key, described[item.description])

    def pair_by_wording(self) -> None:
        using: dict[str, list[str]] = {}
        for earlier, item in self.old.items():
            for word in () if item.is_gone else ("", *_words(item.title)):
                using.setdefault(word, []).append(earlier)
        scored = []
        for key, item in self.new.items():
            rarest = sorted((using.get(word, []) for word in (*_words(item.title), "")), key=len)
            near = dict.fromkeys(earlier for found in rarest for earlier in found[:_CANDIDATES])
            for earlier in list(near)[:_CANDIDATES]:
                old = self.old[earlier]
                if score := likeness(item.title, old.title, loosely=old.is_untouched):
                    scored.append((score, item.parent_title == old.parent_title, key, earlier))
        for *_, key, earlier in sorted(scored, key=lambda found: found[:2], reverse=True):
            if key in self.new and self.may_be_reworded(key, earlier):
                self.pair(key, earlier)

    def pair_by_children(self) -> None:
        """A new parent over most of an old one's children is the old one, renamed."""
        children = Counter(item.parent for item in self.before.values() if not item.is_gone)
        votes: Counter[tuple[str, str]] = Counter()
        voters = deque(self.pairs.items())
        while voters:
            child, earlier_child = voters.popleft()
            key, earlier = self.now[child].parent, self.before[earlier_child].parent
            if key and earlier and key in self.new and self.may_be_reworded(key, earlier):
                votes[key, earlier] += 1
                if 2 * votes[key, earlier] > children[earlier]:
                    self.pair(key, earlier)
                    voters.append((key, earlier))


def likeness(one: str, other: str, loosely: bool = False) -> float:
    """The share of their words that two plain titles have in common; 0 if they are other work.

    To take new work for work that is done would lose it, so words may only be respelt. `loosely`,
    they may also be added or dropped, or replaced among many that stay; a number may not.
    """
    ours, theirs = _words(one), _words(other)
    if ours and len(ours) == len(theirs) and all(map(_is_respelt, ours, theirs)):
        return 1
    added, dropped = set(ours) - set(theirs), set(theirs) - set(ours)
    if not loosely or re.search(r"\d", "".join(added | dropped)):
        return 0
    share = len(set(ours) - added) / max(len(ours), len(theirs), 1)
    return share if share >= (0.75 if added and dropped else 0.3) else 0


def _is_respelt(one: str, other: str) -> bool:
    if one == other or one[0] != other[0] or not (one + other).isalpha():
        return one == other
    return SequenceMatcher(None, sorted(one), sorted(other)).ratio() >= 0.85


def _words(title: str) -> list[str]:
    return [w for w in re.findall(r"\w+(?:\.\d+)*", title) if w not in ("an", "the")]
