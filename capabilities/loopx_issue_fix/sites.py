"""Where a GitHub host's API is, and which token may go there."""

import os
import re
import subprocess
from dataclasses import dataclass, field

from loopx.capability import BadInput
from loopx_issue_fix import references

PUBLIC = "github.com"

_CLOUD_TOKENS = ("GH_TOKEN", "GITHUB_TOKEN")
_SERVER_TOKENS = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
TOKENS = _CLOUD_TOKENS + _SERVER_TOKENS
_ADDRESS = r"https?://(?P<host>[\w.-]+(?::\d{1,5})?)(?P<path>(?:/[\w.~-]+)*)"
_LOOPBACK = r"(?:localhost|127\.[\d.]+)(?::\d+)?"
_GH_SECONDS = 10


@dataclass(frozen=True)
class Site:
    host: str
    rest: str
    graphql: str
    token: str | None = field(repr=False)

    @property
    def is_github(self) -> bool:
        """Its name or a setting says so. A host that only a URL names may be any forge."""
        return _is_cloud(self.host) or bool(_token_variables(self.host))

    @property
    def login_hint(self) -> str:
        setting = (_CLOUD_TOKENS if _is_cloud(self.host) else _SERVER_TOKENS)[0]
        if not _token_variables(self.host):
            setting = f"GH_HOST={self.host} and {setting}"
        return f"set {setting}, or run: gh auth login --hostname {self.host}"


def find(host: str | None) -> Site:
    """The site of a host or, if none is named, of the configured one."""
    host = host or _gh_host() or _served_by("GITHUB_API_URL") or PUBLIC
    usual = f"https://api.{host}" if _is_cloud(host) else f"https://{host}/api/v3"
    rest = _address_for(host, "GITHUB_API_URL") or usual
    graphql = _address_for(host, "GITHUB_GRAPHQL_URL") or f"{rest.removesuffix('/v3')}/graphql"
    return Site(host, rest, graphql, _token(host))


def _is_cloud(host: str) -> bool:
    return host == PUBLIC or host.endswith(".ghe.com")


def _gh_host() -> str | None:
    typed = os.environ.get("GH_HOST")
    return references.host(typed, "GH_HOST") if typed else None


def _address(variable: str) -> re.Match[str] | None:
    typed = os.environ.get(variable, "").strip().rstrip("/")
    found = re.fullmatch(_ADDRESS, typed, re.ASCII)
    if typed and not found:
        raise BadInput(f"{variable} is not an address such as https://HOST/api/v3")
    return found


def _served_by(variable: str) -> str | None:
    """The host that an address belongs to. One in no form of GitHub's is the default's proxy."""
    if not (address := _address(variable)):
        return None
    host = references.host(address["host"], variable)
    is_server = address["path"].startswith("/api/") and not re.fullmatch(_LOOPBACK, host)
    return host if _is_cloud(host) or is_server else _gh_host() or PUBLIC


def _address_for(host: str, variable: str) -> str | None:
    address = _address(variable)
    return address[0] if address and _served_by(variable) == host else None


def _token_variables(host: str) -> tuple[str, ...]:
    """None for a host that only a URL names, since anyone can write a URL."""
    if host not in (PUBLIC, _gh_host(), _served_by("GITHUB_API_URL")):
        return ()
    return _CLOUD_TOKENS if _is_cloud(host) else _SERVER_TOKENS


def _token(host: str) -> str | None:
    for variable in _token_variables(host):
        if token := os.environ.get(variable, "").strip():
            return _checked(token, variable)
    token = _stored_by_gh(host)
    return _checked(token, "the output of gh auth token") if token else None


def _checked(token: str, source: str) -> str:
    if not re.fullmatch(r"[!-~]+", token):
        raise BadInput(f"{source} holds a character that no token has")
    return token


def _stored_by_gh(host: str) -> str:
    # gh would hand out the environment's tokens for any host at all.
    try:
        return subprocess.run(
            ["gh", "auth", "token", "--hostname", host],
            env={name: value for name, value in os.environ.items() if name not in TOKENS},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="latin-1",
            timeout=_GH_SECONDS,
            check=True,
        ).stdout.strip()
    except (OSError, subprocess.SubprocessError):
        return ""
