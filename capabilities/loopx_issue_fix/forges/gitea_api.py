"""Gitea's REST API: where a remote's repository is, and how to call it."""

import re
import ssl
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import timedelta
from itertools import count
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import httpx

from loopx.provider import ProviderError, Rejected, secret

TOKEN = "GITEA_TOKEN"
Json = dict[str, Any]

_PAGE, _MOST_PAGES, _MOST_REDIRECTS = 50, 200, 5
_USUAL_WAIT, _LONGEST_WAIT = 60, 86400
_SCP = re.compile(r"(?:[^@/:]+@)?(\[[^]/]+\]|[^@/:]+):(?!//)(.+)")
_PATH = re.compile(r"(.*)/([\w.-]+/[\w.-]+?)(?:\.git)?/*")


class Refused(Rejected):
    """Gitea said no to one request, and may answer others."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class Broken(ProviderError):
    """Gitea failed at one request, and may answer others."""


class Remote(NamedTuple):
    address: str
    name: str
    """OWNER/NAME."""


def locate(url: str) -> Remote:
    """A remote's URL may hold a password, so neither the result nor the error repeats it."""
    scp = _SCP.fullmatch(url)
    try:
        parts = urlsplit(f"ssh://{scp[1]}/{scp[2]}" if scp else url)
        host, port, path = parts.hostname, parts.port, _PATH.fullmatch(parts.path)
        if host and path and parts.scheme in ("http", "https"):
            address = httpx.URL(scheme=parts.scheme, host=host, port=port)
            return Remote(f"{address}{path[1]}", path[2])
        if host and path and parts.scheme in ("ssh", "git+ssh"):
            return Remote(str(httpx.URL(scheme="https", host=host)), path[2])
    except (ValueError, httpx.InvalidURL):
        pass
    raise Rejected("the remote's URL is not an http, https or ssh one that ends in OWNER/NAME")


class Api:
    """A path is below the repository's, unless it starts with a slash."""

    def __init__(self, remote: Remote, client: httpx.Client) -> None:
        self.remote, self._client = remote, client

    def get(self, path: str, **query: str | int) -> Any:
        return _json(self._send("GET", self._url(path, query)))

    def find(self, path: str, **query: str | int) -> Any:
        """None if it isn't there, or if this token may not see it."""
        try:
            return self.get(path, **query)
        except Refused as refusal:
            if refusal.status in (403, 404):
                return None
            raise

    def write(self, method: str, path: str, **body: object) -> Any:
        return _json(self._send(method, self._url(path, {}), body))

    def pages(self, path: str, **query: str) -> Iterator[list[Json]]:
        """For a search that may stop early. It misses what moves up to a page that was read."""
        return (items for items, _ in self._pages(path, None, True, query))

    def every(
        self, path: str, inside: str | None = None, counted: bool = True, **query: str
    ) -> list[Json]:
        """A whole list. `counted` is false where Gitea's total is only that of the page."""
        for _ in range(3):
            pages = list(self._pages(path, inside, counted, query))
            if len({total for _, total in pages}) == 1:
                return [item for items, _ in pages for item in items]
        raise ProviderError(f"Gitea's list of {path} kept changing while it was read")

    def tail(self, url: str, size: int) -> str:
        """The end of a text below the server's address."""
        end = b""
        with closing(self._send("GET", httpx.URL(self.remote.address + url), stream=True)) as text:
            for chunk in text.iter_bytes():
                end = (end + chunk)[-size:]
        is_page = "html" in text.headers.get("content-type", "")  # such as the one to sign in
        return "" if is_page else end.decode(errors="replace")

    def _pages(
        self, path: str, inside: str | None, counted: bool, query: Mapping[str, str]
    ) -> Iterator[tuple[list[Json], str]]:
        """A short page isn't the last: a server may have a lower limit, or hide some items."""
        seen: set[int] = set()
        for page in count(1):
            if page > _MOST_PAGES:
                raise ProviderError(f"Gitea's list of {path} has more than {_MOST_PAGES} pages")
            response = self._send("GET", self._url(path, {**query, "limit": _PAGE, "page": page}))
            items = _json(response)[inside] if inside else _json(response)
            new = [item for item in items or () if item["id"] not in seen]
            seen.update(item["id"] for item in new)
            total = response.headers.get("x-total-count", "") if counted else ""
            yield new, total
            if not new or (total.isdecimal() and len(seen) >= int(total)):
                return

    def _url(self, path: str, query: Mapping[str, str | int]) -> httpx.URL:
        path = path if path.startswith("/") else f"/repos/{self.remote.name}/{path}".rstrip("/")
        return httpx.URL(f"{self.remote.address}/api/v1{path}", params=query)

    def _send(
        self, method: str, url: httpx.URL, body: object = None, stream: bool = False
    ) -> httpx.Response:
        """A renamed repository redirects. httpx would follow that with a GET, and to anywhere."""
        for _ in range(_MOST_REDIRECTS):
            request = self._client.build_request(method, url, json=body)
            response = self._client.send(request, stream=stream)
            if response.is_success:
                return response
            response.read()
            if not response.next_request:
                raise _failure(response)
            target = response.next_request.url
            if (target.scheme, target.netloc) != (url.scheme, url.netloc):
                origin = f"{target.scheme}://{target.netloc.decode()}"
                raise Rejected(f"Gitea redirects to {origin}, where {TOKEN} is not sent")
            url = target
        raise Rejected("Gitea redirects too many times")


@contextmanager
def connect(url: str) -> Iterator[Api]:
    token, remote = secret(TOKEN), locate(url)
    if not (token.isascii() and token.isprintable()):
        raise Rejected(f"{TOKEN} holds a character that no token has")
    headers = {"Authorization": f"token {token}"}
    # Loading the certificates takes longer than most calls. Plain HTTP gets a context with none.
    verify = remote.address.startswith("https:") or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        with httpx.Client(headers=headers, verify=verify, timeout=20) as client:
            yield Api(remote, client)
    except httpx.HTTPError as error:
        cause = str(error) or type(error).__name__
        raise ProviderError(f"{remote.address} gave no answer: {cause}") from None
    except (KeyError, TypeError) as error:
        raise ProviderError(f"{remote.address} doesn't answer as Gitea does: {error!r}") from None


def _json(response: httpx.Response) -> Any:
    try:
        return response.json() if response.content else None
    except ValueError:
        raise ProviderError(f"the answer to {response.url.path} is not JSON") from None


def _failure(response: httpx.Response) -> ProviderError:
    status = response.status_code
    if status == 401:
        return Rejected(f"Gitea doesn't accept {TOKEN}")
    if status == 429:
        asked = response.headers.get("retry-after", "")
        seconds = min(int(asked), _LONGEST_WAIT) if asked.isdecimal() else _USUAL_WAIT
        return ProviderError("Gitea's rate limit is reached", timedelta(seconds=seconds))
    try:
        cause = " ".join(response.json()["message"].split())[:200]
    except (ValueError, KeyError, TypeError, AttributeError):
        cause = ""
    asked = f"{response.request.method} {response.url.path}"
    message = f"Gitea answered {status} to {asked}: {cause or response.reason_phrase}"
    return Refused(message, status) if response.is_client_error else Broken(message)
