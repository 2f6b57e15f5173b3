"""Talking to GitHub: timeouts, bounded retries, rate limits, and errors inside HTTP 200."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from functools import cache
from ssl import SSLContext
from time import monotonic, sleep
from typing import NamedTuple, TypeVar

import httpx
from pydantic import BaseModel

from loopx.capability import BadInput, NotFound, OutsideFailure, validate
from loopx_issue_fix import sites

M = TypeVar("M", bound=BaseModel)

TIMEOUT = timedelta(seconds=15)
"""GitHub itself gives up after ten seconds, and says so."""
MOST_PAGES = 50
PAGE_SIZE = 100

_PAUSES = (timedelta(seconds=1), timedelta(seconds=3))
_MOST_FAILURES = 3
_AFTER_LIMIT = timedelta(minutes=1)
_AFTER_OUTAGE = timedelta(minutes=5)
_AFTER_REFUSAL = timedelta(minutes=30)
_LONGEST_WAIT = timedelta(hours=2)


class Failure(OutsideFailure):
    """`wait` is how long another try would be in vain."""

    wait = _AFTER_OUTAGE


class Denied(Failure):
    """GitHub understood, said no, and did nothing."""

    wait = _AFTER_REFUSAL


class Forbidden(Denied):
    pass


class Missing(Denied):
    code, exit_code = NotFound.code, NotFound.exit_code


class Overloaded(Failure):
    """The query asked for too much at once."""


class Halt(Failure):
    """Any other request would fail as well."""


class Unauthorized(Halt):
    code = "github_token"
    wait = _AFTER_REFUSAL


class Limited(Halt):
    code = "rate_limited"

    def __init__(self, wait: timedelta) -> None:
        super().__init__(
            "GitHub's rate limit is reached", f"try again in {wait.total_seconds():.0f} seconds"
        )
        self.wait = wait


class Gap(NamedTuple):
    """A place in an answer that GraphQL failed to fill."""

    path: Sequence[str | int]
    failure: Failure


class Answer(NamedTuple):
    """What GraphQL gave."""

    data: object
    gaps: Sequence[Gap]

    @property
    def failures(self) -> Mapping[str, Failure]:
        """The first below each field."""
        return {str(gap.path[0]): gap.failure for gap in reversed(self.gaps)}

    def field(self, name: str) -> object:
        """One with an error anywhere below it counts as not read."""
        if name in self.failures:
            raise self.failures[name]
        if (found := dig(self.data, name)) is None:
            raise Failure("GitHub's answer lacks what was asked for")
        return found


class _Error(BaseModel):
    type: str | None = None
    message: str = "no reason is given"
    path: list[str | int] | None = None


class _Envelope(BaseModel):
    data: object = None
    errors: list[_Error] | None = None


class GitHub:
    def __init__(self, site: sites.Site, client: httpx.Client) -> None:
        self.site, self._client = site, client
        self._halt: Failure | None = None
        self._failures_in_a_row = 0

    def require_token(self) -> None:
        if not self.site.token:
            raise Unauthorized(f"this needs a token for {self.site.host}", self.site.login_hint)

    def login(self) -> str:
        return str(dig(self.query("query { viewer { login } }").field("viewer"), "login"))

    def ask(self, repo: str, fields: str, declared: str = "", **variables: object) -> Answer:
        """For these fields of a repository, which the answer has under `repository`."""
        owner, name = repo.split("/")
        text = (
            f"query($owner: String!, $name: String! {declared}) "
            f"{{ repository(owner: $owner, name: $name) {{ {fields} }} }}"
        )
        return self.query(text, owner=owner, name=name, **variables)

    def query(self, text: str, **variables: object) -> Answer:
        self.require_token()
        with self._unless_halted():
            body = {"query": text, "variables": variables}
            response = self._retrying("POST", self.site.graphql, body)
            envelope = parse(_Envelope, _json(response))
            gaps = []
            for error in envelope.errors or ():
                if error.type in ("RATE_LIMITED", "RATE_LIMIT") or _says_limited(error.message):
                    raise Limited(_limit_wait(response))
                if not error.path:
                    raise self._of_error(error)
                gaps.append(Gap(error.path, self._of_error(error)))
            return Answer(envelope.data, gaps)

    def get(self, path: str) -> object:
        with self._unless_halted():
            return _json(self._retrying("GET", self.site.rest + path))

    def get_all(self, path: str, *inside: str) -> list[object]:
        """Every item of a REST list. `inside` leads to it, where an object wraps it."""
        items: list[object] = []
        for number in range(1, MOST_PAGES + 1):
            page = dig(self.get(f"{path}?per_page={PAGE_SIZE}&page={number}"), *inside)
            if not isinstance(page, list):
                raise Failure("GitHub's answer is not the list that was asked for")
            items += page
            if len(page) < PAGE_SIZE:
                return items
        raise too_long()

    def get_end(self, path: str, size: int, deadline: float) -> bytes:
        """The last bytes of a download, which is given up at that `monotonic` time."""
        end = b""
        with self._expecting_answer(), self._client.stream("GET", self.site.rest + path) as stream:
            if not stream.is_success:
                stream.read()
                raise self._of_status(stream)
            for chunk in stream.iter_bytes():
                if monotonic() > deadline:
                    raise Failure("the download takes too long")
                end = (end + chunk)[-size:]
        return end

    def post(self, path: str, body: Mapping[str, str | Sequence[str]]) -> object:
        """Never repeated: a write that seems to have failed may have landed."""
        return _json(self._send("POST", self.site.rest + path, body))

    def patch(self, path: str, body: Mapping[str, str]) -> None:
        self._send("PATCH", self.site.rest + path, body)

    def put(self, path: str, body: Mapping[str, str]) -> None:
        self._send("PUT", self.site.rest + path, body)

    @contextmanager
    def _expecting_answer(self) -> Iterator[None]:
        try:
            yield
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise Halt(f"{self.site.host} gave no answer: {type(error).__name__}") from None

    @contextmanager
    def _unless_halted(self) -> Iterator[None]:
        """A limit or an outage is met once, and not once for every PR."""
        if self._halt:
            raise self._halt
        try:
            yield
        except Failure as failure:
            self._failures_in_a_row += not isinstance(failure, Denied)
            if isinstance(failure, Halt) or self._failures_in_a_row >= _MOST_FAILURES:
                self._halt = failure
            raise
        self._failures_in_a_row = 0

    def _retrying(self, method: str, url: str, body: object = None) -> httpx.Response:
        for wait in _PAUSES:
            try:
                return self._send(method, url, body)
            except (Denied, Limited, Unauthorized):
                raise
            except Failure:
                pause(wait)
        return self._send(method, url, body)

    def _send(self, method: str, url: str, body: object) -> httpx.Response:
        with self._expecting_answer():
            response = self._client.request(method, url, json=body)
        if not response.is_success:
            raise self._of_status(response)
        return response

    def _of_status(self, response: httpx.Response) -> Failure:
        status, said = response.status_code, response.reason_phrase
        with suppress(Failure):
            body = _json(response)
            said = parse(_Error, body).message
            if detail := dig(body, "errors", 0, "message"):
                said = f"{said}: {detail}"
        is_spent = response.headers.get("x-ratelimit-remaining") == "0"
        is_limit = is_spent or "retry-after" in response.headers or _says_limited(said)
        if status == 429 or (status == 403 and is_limit):
            return Limited(_limit_wait(response))
        kinds = {401: Unauthorized, 403: Forbidden, 404: Missing, 410: Missing}
        kind = kinds.get(status, Failure if status >= 500 else Denied)
        needs_token = status == 401 or (status == 404 and not self.site.token)
        hint = self.site.login_hint if needs_token else ""
        return kind(f"GitHub answered {status}: {self._quoted(said)}", hint)

    def _of_error(self, error: _Error) -> Failure:
        kinds = {
            "NOT_FOUND": Missing,
            "FORBIDDEN": Forbidden,
            "INSUFFICIENT_SCOPES": Forbidden,
            "RESOURCE_LIMITS_EXCEEDED": Overloaded,
        }
        return kinds.get(error.type or "", Failure)(f"GitHub says: {self._quoted(error.message)}")

    def _quoted(self, said: str) -> str:
        return (said.replace(self.site.token, "***") if self.site.token else said)[:200]


@contextmanager
def connect(host: str | None) -> Iterator[GitHub]:
    site = sites.find(host)
    headers = {
        "Accept": "application/vnd.github+json",
        "User-Agent": "loopx",
        "X-GitHub-Api-Version": "2022-11-28",
    }
    if site.token:
        headers["Authorization"] = f"Bearer {site.token}"
    # httpx drops the token from a redirect that leaves the origin.
    with httpx.Client(
        headers=headers,
        timeout=TIMEOUT.total_seconds(),
        follow_redirects=True,
        max_redirects=5,
        verify=_trusted(),
    ) as client:
        yield GitHub(site, client)


@cache
def _trusted() -> SSLContext:
    """Loading certificates is the slowest part of connecting, and a heartbeat connects often."""
    return httpx.create_ssl_context()


def pause(wait: timedelta) -> None:
    sleep(wait.total_seconds())


def parse(model: type[M], data: object) -> M:
    with bad_input_as_failure():
        return validate(model, data, "the answer")


@contextmanager
def bad_input_as_failure() -> Iterator[None]:
    """What is bad input in a file is an outside failure in an answer."""
    try:
        yield
    except BadInput as error:
        raise Failure(f"GitHub's answer can't be used: {error}") from None


def dig(data: object, *path: str | int) -> object:
    """What lies at a path in JSON, or None."""
    for step in path:
        if isinstance(data, list) and isinstance(step, int):
            data = data[step] if step < len(data) else None
        else:
            data = data.get(step) if isinstance(data, dict) else None
    return data


def asked_wait(failure: Failure) -> timedelta | None:
    """How long GitHub itself has asked to be left alone."""
    return failure.wait if isinstance(failure, Limited) else None


def too_long() -> Failure:
    return Denied(f"a list on GitHub is longer than the limit of {MOST_PAGES * PAGE_SIZE} entries")


def _json(response: httpx.Response) -> object:
    try:
        return response.json()
    except (ValueError, RecursionError):
        raise Failure("GitHub's answer is not JSON") from None


def _says_limited(message: str) -> bool:
    return "rate limit" in message.lower()


def _limit_wait(response: httpx.Response) -> timedelta:
    headers, seconds = response.headers, _AFTER_LIMIT.total_seconds()
    with suppress(KeyError, ValueError, OverflowError):
        if "retry-after" in headers:
            seconds = int(headers["retry-after"])
        elif headers["x-ratelimit-remaining"] == "0":
            # The reset is on GitHub's clock, which may not be ours.
            now = parsedate_to_datetime(headers["date"]) if "date" in headers else datetime.now(UTC)
            seconds = int(headers["x-ratelimit-reset"]) - now.timestamp()
    return timedelta(seconds=min(max(seconds, 1), _LONGEST_WAIT.total_seconds()))
