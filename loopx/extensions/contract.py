"""What a provider is. `loopx.provider` makes this public."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol

if TYPE_CHECKING:
    from pydantic import BaseModel

    from loopx.extensions.forge import Forge

API_VERSION = 1


class Provider(NamedTuple):
    """What an entry point in the group `loopx.providers` names."""

    kind: Literal["notification", "memory", "display", "forge"]
    api_version: int
    settings: "type[BaseModel]"
    """What a person sets with `extension enable --set`. It is stored, so it holds no secret."""
    connect: "Callable[[Any], Sink | Fanout | Memory | Forge]"
    """Called with the settings."""
    secrets: Sequence[str] = ()
    """The variables that it reads secrets from. Their values are removed from its errors."""
    takes_replies: bool = False
    """For a notification provider: `connect` gives an `Asker`."""


class ProviderError(Exception):
    """A call failed. `wait` is how long the service asked to be left alone."""

    def __init__(self, message: str, wait: timedelta | None = None) -> None:
        super().__init__(message)
        self.wait = wait


class Rejected(ProviderError):
    """The service understood, said no, and did nothing."""


class Letter(NamedTuple):
    key: str
    """The same on every try: an idempotency key, or a marker to find it by."""
    text: str
    since: datetime
    """No try came before this."""
    handle: str | None
    """For a display: where its last text was put."""


class Sink(Protocol):
    """A notification or a display provider."""

    def check(self) -> str:
        """Make a real, authenticated call that changes nothing, and say what it showed."""

    def find(self, letter: Letter) -> str | None:
        """The handle of the letter if an earlier try sent it. None lets it be sent."""

    def send(self, letter: Letter) -> str | None:
        """Returns a handle to read it back by, or None if that can't be done."""

    def confirm(self, letter: Letter, handle: str) -> bool:
        """Whether the service has it."""


class Button(NamedTuple):
    """One answer to a question. A reply that starts with its secret gives that answer."""

    label: str
    effect: str
    secret: str
    asks: str = ""
    """What the person may say after the secret, such as "Why"."""
    needs_words: bool = False


class Reply(NamedTuple):
    id: str
    text: str


class Asker(Sink, Protocol):
    """A notification provider that brings a person's answers back."""

    def ask(self, letter: Letter, buttons: Sequence[Button]) -> str | None:
        """As `send`, for a question."""

    def replies(self, after: str | None, wait: bool) -> Iterator[Reply]:
        """Those that came after the one with this id. With `wait`, each new one as it comes."""


class Fanout(ABC):
    """A notification provider with several targets, which fail separately and can't be read."""

    @abstractmethod
    def targets(self) -> Sequence[str]:
        """A name for each, which is stored."""

    @abstractmethod
    def send_to(self, target: str, letter: Letter) -> None: ...


class Hit(NamedTuple):
    uri: str
    text: str
    path: str | None = None
    """The file that it cites, relative to the repository."""
    revision: str | None = None
    """The commit at which it cites that."""
    is_lower_cased: bool = False
    """The service has lost the capitals of `path`."""


class Memory(Protocol):
    def check(self) -> str:
        """Make a real, authenticated call that changes nothing, and say what it showed."""

    def search(self, query: str, limit: int) -> Sequence[Hit]: ...


def secret(variable: str) -> str:
    if value := os.environ.get(variable, "").strip():
        return value
    raise Rejected(f"{variable} is not set")
