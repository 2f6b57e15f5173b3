"""ntfy: questions with buttons on a phone, and the answers from a topic."""

import os
import secrets
import textwrap
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, Field, StringConstraints, model_validator

from loopx.extensions.builtin.web import Address, Service
from loopx.extensions.contract import Button, Letter, Provider, ProviderError, Rejected, Reply
from loopx.kernel.model.errors import BadInput
from loopx.views.text import clip, dumps

_TOKEN = "NTFY_TOKEN"
_PUBLIC = "ntfy.sh"
_UNGUESSABLE = 20
_TAG = "loopx"
_BUTTONS = 3
_PAGE, _TITLE, _LABEL = 3000, 250, 60
"""In bytes. ntfy takes a text of under 4,096, and Firebase 4,000 with the title and buttons."""
_SILENT = 2
"""The priority that makes no sound."""
_KEEPALIVES = 100
"""Seconds in which the server, as it comes, sends two."""
_BAD_ACTIONS, _FORBIDDEN = 40018, 40301

Topic = Annotated[str, StringConstraints(pattern=r"^[-_A-Za-z0-9]{1,64}$")]


class Settings(BaseModel):
    topic: Topic = Field(description="The topic that your phone subscribes to")
    reply_topic: Topic | None = Field(
        None, description="Where buttons post; TOPIC-replies if unset"
    )
    base_url: Address = Field(f"https://{_PUBLIC}", description="The server's address")

    @property
    def replies(self) -> str:
        return self.reply_topic or f"{self.topic[:56]}-replies"

    @model_validator(mode="after")
    def _is_hard_to_guess(self) -> Self:
        if urlsplit(self.base_url).hostname == _PUBLIC and len(self.topic) < _UNGUESSABLE:
            raise BadInput(
                f"whoever guesses a topic on {_PUBLIC} can answer as you, so it needs "
                f"{_UNGUESSABLE} characters or more, as in topic=loopx-{secrets.token_hex(12)}"
            )
        return self


class Ntfy:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._api = settings, Service("ntfy", settings.base_url)
        self._topics = ",".join(dict.fromkeys([settings.topic, settings.replies]))
        if token := os.environ.get(_TOKEN, "").strip():  # an open server needs none
            self._api.headers["Authorization"] = f"Bearer {token}"

    def check(self) -> str:
        """The right to publish shows only by publishing."""
        topic, replies = self._settings.topic, self._settings.replies
        _checked(self._api.get(f"{self._topics}/auth"))
        test = {"message": "This test message shows that loopx can reach you.", "tags": [_TAG]}
        if not self._has(id=self._publish(test | {"priority": _SILENT})):
            raise ProviderError("the server keeps no messages, so answers would be lost")
        anyone = Service("ntfy", self._settings.base_url)
        pressed = anyone.post("", test | {"topic": replies, "priority": _SILENT})
        if pressed.get("code") == _FORBIDDEN:
            raise Rejected(
                "buttons carry no token, so everyone must be allowed to post to the reply topic: "
                f"ntfy access everyone {replies} write-only"
            )
        _checked(pressed)
        if anyone.get(f"{topic}/auth").get("success"):
            return "sent a test message. Anyone who knows the topic's name can answer as you"
        return "sent a test message. Reading the topic takes a login"

    def find(self, letter: Letter) -> str | None:
        return self._has(tags=_mark(letter))

    def send(self, letter: Letter) -> str:
        return self.ask(letter, ())

    def ask(self, letter: Letter, buttons: Sequence[Button]) -> str:
        """The first page goes last. So it is on top, and finding it shows that all were sent."""
        title, _, body = letter.text.partition("\n")
        legend = [line for button in buttons for line in _explained(button)]
        lines = [*(body or title).split("\n"), *([""] if legend else []), *legend]
        pages = list(zip_longest(_pages(lines), self._rows(buttons)))
        for number, (text, actions) in reversed(list(enumerate(pages, 1))):
            count = f" {number}/{len(pages)}" if len(pages) > 1 else ""
            own = {"tags": [_TAG, _mark(letter)]} if number == 1 else {"priority": _SILENT}
            page = {"title": _literal(title, _TITLE) + count, "message": text or "More choices"}
            handle = self._publish(page | {"tags": [_TAG], "actions": actions or []} | own)
        return handle

    def confirm(self, letter: Letter, handle: str) -> bool:
        return self._has(id=handle) is not None

    def replies(self, after: str | None, wait: bool) -> Iterator[Reply]:
        """Buttons post to the reply topic, and a person types under the question."""
        for message in self._messages(self._topics, wait, since=after or "all"):
            if _TAG not in message.get("tags", ()):
                yield Reply(message["id"], message.get("message", ""))

    def _rows(self, buttons: Sequence[Button]) -> list[list[dict[str, object]]]:
        """Each choice that takes no words gets a button. The others fill the places left over."""
        ordered = sorted(buttons, key=lambda button: bool(button.asks))
        starts = range(0, sum(not button.asks for button in buttons) or 1, _BUTTONS)
        return [[self._action(button) for button in ordered[n : n + _BUTTONS]] for n in starts]

    def _action(self, button: Button) -> dict[str, object]:
        """It never holds the token, which the server would store, and show to every reader."""
        label = _literal(button.label, _LABEL)
        if button.needs_words:
            return {"action": "copy", "label": f"{label} (copy code)", "value": f"{button.secret} "}
        url = f"{self._settings.base_url.rstrip('/')}/{self._settings.replies}"
        return {"action": "http", "label": label, "url": url, "body": button.secret, "clear": True}

    def _publish(self, message: dict[str, Any]) -> str:
        message = message | {"topic": self._settings.topic}
        answer = self._api.post("", message)
        # An older server has no `copy`. The text has the code as well.
        if answer.get("code") == _BAD_ACTIONS:
            taps = [action for action in message["actions"] if action["action"] == "http"]
            answer = self._api.post("", message | {"actions": taps})
        return str(_checked(answer)["id"])

    def _has(self, **matching: str) -> str | None:
        found = [m["id"] for m in self._messages(self._settings.topic, False, **matching)]
        return str(found[0]) if found else None

    def _messages(self, topics: str, wait: bool, **query: str) -> Iterator[Any]:
        path = f"{topics}/json"
        if wait:
            events = self._api.stream(path, query, _KEEPALIVES)
        else:
            events = self._api.stream(path, query | {"poll": "1"})
        return (event for event in map(_checked, events) if event["event"] == "message")


def _checked(answer: Any) -> Any:
    if "error" in answer:
        hint = f"; is {_TOKEN} set, and right?" if answer.get("http") in (401, 403) else ""
        raise Rejected(f"ntfy says: {answer['error']} ({answer.get('code')}){hint}")
    return answer


def _mark(letter: Letter) -> str:
    return f"ref-{letter.key[:12]}"


def _literal(text: str, size: int) -> str:
    """ntfy decodes `=?utf-8?q?...?=` even in JSON, so such a label could rewrite its button."""
    return clip(text.replace("=?", "=\N{FULLWIDTH QUESTION MARK}"), size)


def _explained(button: Button) -> Iterator[str]:
    if button.effect:
        yield f"{button.label}: {button.effect}"
    if button.asks:
        yield f"  Send {button.secret} here, followed by {button.asks.lower()}."


def _pages(lines: list[str]) -> list[str]:
    pages: list[list[str]] = [[]]
    for line in lines:
        for part in textwrap.wrap(line, _PAGE // 6) if len(dumps(line)) > _PAGE else [line]:
            if pages[-1] and len(dumps("\n".join([*pages[-1], part]))) > _PAGE:
                pages.append([])
            pages[-1].append(part)
    return [text for page in pages if (text := "\n".join(page).strip())]


provider = Provider("notification", 1, Settings, Ntfy, [_TOKEN], takes_replies=True)
