"""What the providers that speak JSON over HTTP share."""

import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from typing import Annotated, Any

import httpx
from pydantic import StringConstraints

from loopx.extensions.contract import ProviderError, Rejected

Address = Annotated[str, StringConstraints(pattern=r"^https?://[^/@\s?#]+(/[^\s?#]*)?$")]
"""With no room for credentials, since settings are stored."""

MOST_PAGES = 20
SKEW = timedelta(minutes=5)
"""How far a service's clock may be behind this one's."""

_TIMEOUT = 10
_USUAL_WAIT, _LONGEST_WAIT = 60, 86400


class Service:
    def __init__(self, name: str, address: str, rate_limits: Collection[int] = ()) -> None:
        """`rate_limits` are the values of an answer's `code` that mean what HTTP 429 does."""
        self._name, self._rate_limits = name, rate_limits
        self._client = httpx.Client(base_url=address, timeout=_TIMEOUT)
        self.headers = self._client.headers

    def get(self, path: str, **query: str | int) -> Any:
        with self._reaching():
            return self._answer(self._client.get(path, params=query))

    def post(self, path: str, body: Mapping[str, object], **query: str) -> Any:
        with self._reaching():
            return self._answer(self._client.post(path, params=query, json=body))

    def stream(
        self, path: str, query: Mapping[str, str], silence: float = _TIMEOUT
    ) -> Iterator[Any]:
        """The JSON of each line as it comes, or of a 4xx. It may be silent for some seconds."""
        timeout = httpx.Timeout(_TIMEOUT, read=silence)
        with (
            self._reaching(),
            self._client.stream("GET", path, params=query, timeout=timeout) as response,
        ):
            if not response.is_success:
                response.read()
                yield self._answer(response)
                return
            rest = b""
            for chunk in response.iter_bytes():  # iter_lines would also split at U+0085
                *lines, rest = (rest + chunk).split(b"\n")
                yield from map(json.loads, lines)

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except httpx.HTTPError as error:
            kind = Rejected if isinstance(error, httpx.ConnectError) else ProviderError
            raise kind(f"{self._name} gave no answer: {type(error).__name__}") from None

    def _answer(self, response: httpx.Response) -> Any:
        """Its JSON. That of a 4xx too, since it says what was wrong."""
        try:
            answer = response.json()
        except ValueError:
            answer = None
        status, is_object = response.status_code, isinstance(answer, dict)
        if status == 429 or (is_object and answer.get("code") in self._rate_limits):
            raise Rejected(f"{self._name}'s rate limit is reached", _wait(response.headers))
        if status >= 500 or not is_object:
            raise ProviderError(f"{self._name} answered {status}")
        return answer


def _wait(headers: httpx.Headers) -> timedelta:
    asked = headers.get("retry-after") or headers.get("x-ogw-ratelimit-reset", "")
    return timedelta(seconds=min(int(asked), _LONGEST_WAIT) if asked.isdecimal() else _USUAL_WAIT)
