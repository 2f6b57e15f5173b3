"""Lark or Feishu, as an app's bot."""

import json
from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import quote

from pydantic import BaseModel, Field

from loopx.extensions.builtin.web import MOST_PAGES, SKEW, Address, Service
from loopx.extensions.contract import Letter, Provider, ProviderError, Rejected, secret

_APP, _SECRET = "LARK_APP_ID", "LARK_APP_SECRET"
_DEDUPLICATED = timedelta(minutes=50)
"""Lark drops a repeated `uuid` for one hour, and no longer."""
_RATE_LIMITS = (99991400, 230020)
"""The app's and the group's. Either may come with HTTP 400."""


class Settings(BaseModel):
    chat_id: str = Field(pattern=r"^[\w-]+$", description="The group's id, such as oc_0123abc")
    base_url: Address = Field(
        "https://open.larksuite.com/open-apis",
        description="For Feishu: https://open.feishu.cn/open-apis",
    )


class Lark:
    def __init__(self, settings: Settings) -> None:
        self._chat, self._api = settings.chat_id, Service("Lark", settings.base_url, _RATE_LIMITS)
        credentials = {"app_id": secret(_APP), "app_secret": secret(_SECRET)}
        answer = _checked(self._api.post("auth/v3/tenant_access_token/internal", credentials))
        self._api.headers["Authorization"] = f"Bearer {answer['tenant_access_token']}"

    def check(self) -> str:
        self._history(page_size=1)
        return f"signed in, and can read {self._chat} back"

    def find(self, letter: Letter) -> str | None:
        try:
            return self._look_for(letter)
        except ProviderError as error:
            if error.wait is None and datetime.now(UTC) - letter.since < _DEDUPLICATED:
                return None
            raise

    def _look_for(self, letter: Letter) -> str | None:
        paging: dict[str, str | int] = {"start_time": int((letter.since - SKEW).timestamp())}
        for _ in range(MOST_PAGES):
            page = self._history(page_size=50, **paging)
            for message in page.get("items") or ():
                if _is(message, letter) and message.get("sender", {}).get("sender_type") == "app":
                    return str(message["message_id"])
            if not page.get("has_more"):
                return None
            paging["page_token"] = page["page_token"]
        raise ProviderError("the group is too busy to look for an earlier try")

    def send(self, letter: Letter) -> str:
        content = json.dumps({"text": f"{letter.text}\n{_marker(letter)}"})
        body = {
            "receive_id": self._chat,
            "msg_type": "text",
            "content": content,
            "uuid": letter.key,
        }
        answer = _checked(self._api.post("im/v1/messages", body, receive_id_type="chat_id"))
        return str(answer["data"]["message_id"])

    def confirm(self, letter: Letter, handle: str) -> bool:
        answer = _checked(self._api.get(f"im/v1/messages/{quote(handle, safe='')}"))
        return any(
            _is(item, letter) and not item.get("deleted") for item in answer["data"]["items"]
        )

    def _history(self, **query: str | int) -> Any:
        query |= {"container_id_type": "chat", "container_id": self._chat}
        return _checked(self._api.get("im/v1/messages", **query))["data"]


def _checked(answer: Any) -> Any:
    if answer.get("code") != 0:
        raise Rejected(f"Lark says: {answer.get('msg')} ({answer.get('code')})")
    return answer


def _marker(letter: Letter) -> str:
    return f"ref {letter.key}"


def _is(message: Any, letter: Letter) -> bool:
    """Lark rewrites parts of a text, so only the marker is compared."""
    return _marker(letter) in message.get("body", {}).get("content", "")


provider = Provider("notification", 1, Settings, Lark, [_SECRET, _APP])
