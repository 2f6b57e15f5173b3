"""One repository on GitHub: asking about it, and telling who can write to it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from loopx_issue_fix.github import (
    MOST_PAGES,
    PAGE_SIZE,
    Failure,
    Forbidden,
    GitHub,
    Missing,
    dig,
    parse,
    too_long,
)
from loopx_issue_fix.payloads import Connection, Post, Time, Word
from loopx_issue_fix.pulls import AUTHOR
from loopx_issue_fix.references import Ref
from loopx_packs.issue_fix import digest

COMMENT = f"id body createdAt authorAssociation viewerDidAuthor {AUTHOR}"
WRITING = ("ADMIN", "MAINTAIN", "WRITE")


class Comment(Post):
    created_at: Time | None = None
    author_association: Word = ""
    viewer_did_author: bool = False

    def shows_writer(self, is_in_organization: bool) -> bool:
        """An organisation's members and collaborators may have no more than the right to read."""
        roles = ("OWNER",) if is_in_organization else ("OWNER", "COLLABORATOR")
        return self.author_association in roles


class Repository:
    def __init__(self, github: GitHub, name: str, cache: Path | None = None) -> None:
        self.github, self.name, self.path = github, name, f"/repos/{name}"
        self._cache = cache

    def ref(self, number: int) -> Ref:
        return Ref(self.name, number, self.github.site.host)

    def read(self, fields: str, declared: str = "", **variables: object) -> object:
        return self.github.ask(self.name, fields, declared, **variables).field("repository")

    def each(
        self, path: Sequence[str], fields: str, declared: str, **variables: object
    ) -> Iterator[object]:
        """Every node of the connection that `fields` has at that path."""
        after = None
        for _ in range(MOST_PAGES):
            found = self.read(fields, f"$after: String {declared}", after=after, **variables)
            page = parse(Connection[object], dig(found, *path))
            if page.nodes is None:
                raise Failure("GitHub's answer is not the list that was asked for")
            yield from page.shown
            if not page.has_next_page:
                return
            after = dig(found, *path, "pageInfo", "endCursor")
        raise too_long()

    def by_writers(self, authors: Mapping[str, str]) -> set[str] | None:
        """Of some comments or events, by their ids, those whose author can write.

        Asking may take a request for each author, so with a cache each id is asked about once.
        """
        marks = {key: self._cache / digest(key) for key in authors} if self._cache else {}
        known = {key: mark.read_text() for key, mark in marks.items() if mark.exists()}
        new = {key: login for key, login in authors.items() if not known.get(key)}
        if (writers := self.writers(new.values())) is None:
            return None
        for key, login in new.items():
            known[key] = "writer" if login in writers else "other"
            if mark := marks.get(key):
                mark.parent.mkdir(parents=True, exist_ok=True)
                mark.write_text(known[key])
        return {key for key, role in known.items() if role == "writer"}

    def writers(self, logins: Iterable[str]) -> set[str] | None:
        """Those who can write. None if GitHub won't say, as to a token that can't push."""
        names = sorted(set(logins))
        with suppress(Forbidden):
            pages = (names[start : start + PAGE_SIZE] for start in range(0, len(names), PAGE_SIZE))
            return {name for page in pages for name in self._writers_among(page)}
        # REST asks less of a token than the list of collaborators does.
        with suppress(Forbidden):
            return {name for name in names if self._can_write(name)}
        return None

    def _writers_among(self, logins: Sequence[str]) -> list[str]:
        aliases = {f"user{n}": login for n, login in enumerate(logins)}
        fields = " ".join(
            f"{alias}: collaborators(login: ${alias}, first: 1) "
            "{ edges { permission node { login } } }"
            for alias in aliases
        )
        found = self.read(fields, " ".join(f"${alias}: String!" for alias in aliases), **aliases)
        return [
            login
            for alias, login in aliases.items()
            if dig(found, alias, "edges", 0, "node", "login") == login
            and dig(found, alias, "edges", 0, "permission") in WRITING
        ]

    def _can_write(self, login: str) -> bool:
        try:
            answer = self.github.get(f"{self.path}/collaborators/{quote(login, '')}/permission")
        except Missing:
            return False
        return str(dig(answer, "permission")).upper() in WRITING
