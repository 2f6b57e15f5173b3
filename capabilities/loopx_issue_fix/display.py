"""The display provider: the status report, kept in one comment on a GitHub issue."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pydantic import BaseModel, Field, field_validator

from loopx.capability import BadInput
from loopx.provider import Letter, Provider, ProviderError
from loopx_issue_fix import github, references, sites
from loopx_issue_fix.github import Failure, GitHub, Missing, dig


class Settings(BaseModel):
    issue: str = Field(description="The issue, as OWNER/REPO#7 or its URL")

    @field_validator("issue")
    @classmethod
    def _names_an_issue(cls, issue: str) -> str:
        try:
            references.named_issue(issue, None, None)
        except BadInput:
            raise ValueError("it is not OWNER/REPO#7, or an issue's URL") from None
        return issue


class Comment:
    """It is only ever written. What people change there is overwritten, and never read as input."""

    def __init__(self, settings: Settings) -> None:
        self._ref = references.named_issue(settings.issue, None, None)
        self._issues = f"/repos/{self._ref.repo}/issues"

    def check(self) -> str:
        with self._connected() as site:
            login = site.login()
            site.get(f"{self._issues}/{self._ref.number}")
        return f"signed in as {login}, and can read {self._ref.key}"

    def find(self, letter: Letter) -> None:
        """Sending looks for the comment itself, so it is always safe to repeat."""

    def send(self, letter: Letter) -> str:
        body = {"body": _body(letter)}
        with self._connected() as site:
            for handle in self._handles(site, letter):
                with suppress(Missing):  # someone has deleted it
                    site.patch(f"{self._issues}/comments/{handle}", body)
                    return handle
            return str(dig(site.post(f"{self._issues}/{self._ref.number}/comments", body), "id"))

    def confirm(self, letter: Letter, handle: str) -> bool:
        with self._connected() as site:
            return dig(site.get(f"{self._issues}/comments/{handle}"), "body") == _body(letter)

    def _handles(self, site: GitHub, letter: Letter) -> Iterator[str]:
        """Anyone can copy the marker, so only a comment of the token's own counts."""
        if letter.handle:
            yield letter.handle
        login = site.login().removesuffix("[bot]")
        for comment in site.get_all(f"{self._issues}/{self._ref.number}/comments"):
            is_own = str(dig(comment, "user", "login")).removesuffix("[bot]") == login
            if is_own and str(dig(comment, "body")).startswith(_marker(letter)):
                yield str(dig(comment, "id"))

    @contextmanager
    def _connected(self) -> Iterator[GitHub]:
        try:
            with github.connect(self._ref.host) as site:
                yield site
        except Failure as failure:
            raise ProviderError(str(failure), github.asked_wait(failure)) from None


def _marker(letter: Letter) -> str:
    return f"<!-- loopx status {letter.key} -->"


def _body(letter: Letter) -> str:
    """An indented block is code whatever it holds, so nothing in it is a mention or markup."""
    report = "\n".join(f"    {line}".rstrip() for line in letter.text.split("\n"))
    return f"{_marker(letter)}\n**loopx status.** Edits here change nothing.\n\n{report}"


provider = Provider("display", 1, Settings, Comment, sites.TOKENS)
