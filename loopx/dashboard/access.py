"""Who may read the page, and who may write through it.

The secret lives only in this process. The printed address has it after the `#`, which a browser
sends to no server, and the page's script passes it on in a header.
"""

import secrets
import time
from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers

from loopx.kernel.model.errors import BadInput, Refused

LOOPBACK = "127.0.0.1"

_TICKET_SECONDS = 120
_NO_SECRET = (
    "open the whole address that `loopx dashboard --user NAME` printed when it last started"
)


class Access:
    def __init__(
        self, user: str | None = None, host: str = LOOPBACK, names: Iterable[str] = ()
    ) -> None:
        """`host` is where the server listens, and `names` are what else it is reached by."""
        self.user, self.secret = user, secrets.token_urlsafe(24) if user else None
        others, address = {_name(name) for name in names}, _address(host)
        is_local = host == "localhost" or bool(address and address.is_loopback)
        self.is_exposed = bool(others) or not is_local
        self._names = {LOOPBACK, "::1", "localhost", host.lower(), *others}
        self._ticket: tuple[str, float] | None = None
        if self.is_exposed and not user:
            hint = "add --user YOUR_NAME, or leave it on this machine and use an SSH tunnel"
            raise BadInput("a page that other machines reach needs a secret", hint)

    def knows(self, headers: Headers) -> bool:
        """A site could point a name of its own at this machine. It can't do so with an address."""
        name = _hostname(headers.get("Host", ""))
        return name in self._names or (self.is_exposed and _address(name) is not None)

    def has_secret(self, headers: Headers) -> bool:
        return _bears(headers, self.secret)

    def require_reader(self, headers: Headers, is_private: bool = False) -> None:
        """Where there is a secret, it also guards what is private: diffs and transcripts."""
        if self.secret and (is_private or self.is_exposed) and not self.has_secret(headers):
            raise Refused("it needs the page's secret", _NO_SECRET, "no_secret")

    def require_writer(self, headers: Headers) -> None:
        if not self.secret:
            raise Refused("this page only reads", "loopx dashboard --user NAME", "read_only")
        _require_own_origin(headers)
        self.require_reader(headers, is_private=True)

    def new_ticket(self) -> str:
        """For a browser's command line, which every user of the machine can see."""
        self._ticket = secrets.token_urlsafe(24), time.monotonic() + _TICKET_SECONDS
        return self._ticket[0]

    def redeem(self, headers: Headers) -> str:
        """The secret, to the first that shows the ticket."""
        _require_own_origin(headers)
        ticket, deadline = self._ticket or (None, 0)
        if not (self.secret and _bears(headers, ticket) and time.monotonic() < deadline):
            raise Refused("this address works only once", _NO_SECRET, "no_secret")
        self._ticket = None
        return self.secret


def _bears(headers: Headers, token: str | None) -> bool:
    given = headers.get("Authorization", "").encode()
    return token is not None and secrets.compare_digest(given, f"Bearer {token}".encode())


def _require_own_origin(headers: Headers) -> None:
    """Its port is the one that the browser used, which behind a tunnel isn't the server's."""
    host = headers.get("Host", "")
    if headers.get("Origin") not in (f"http://{host}", f"https://{host}"):
        hint = "a proxy in front of it has to pass the Host header on unchanged"
        raise Refused("only the page itself may write", hint, "wrong_origin")


def _name(typed: str) -> str:
    if "/" in typed or "*" in typed or not (name := _hostname(typed)):
        raise BadInput(f"{typed[:80]!r} is not a host's name, such as desk.example.net")
    return name


def _hostname(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


def _address(name: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(name)
    except ValueError:
        return None
