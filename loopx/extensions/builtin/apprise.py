"""Mail, Discord and the rest, through Apprise. None of them can be read back."""

from typing import Any

from pydantic import BaseModel

from loopx.extensions.contract import Fanout, Letter, Provider, ProviderError, Rejected, secret
from loopx_state import digest

_URLS = "LOOPX_APPRISE_URLS"


class Settings(BaseModel):
    """Apprise's URLs hold passwords, so they are a secret and no setting."""


class Apprise(Fanout):
    def __init__(self, settings: Settings) -> None:
        try:
            import apprise
        except ImportError:
            raise Rejected("it needs loopx's extra `apprise`: pip install apprise") from None
        self._targets: dict[str, tuple[int, Any]] = {}
        for number, url in enumerate(secret(_URLS).split(), 1):
            if not (services := apprise.Apprise(url)):
                raise Rejected(f"Apprise can't use URL number {number} in {_URLS}")
            for service in list[Any](services):  # commas may part URLs too
                name = digest(service.url(privacy=True))  # a password's hash could be cracked
                while name in self._targets:
                    name = digest(name)
                if "overflow=" not in url:  # or a service with a limit refuses a long notice
                    service.overflow_mode = apprise.OverflowMode.SPLIT
                self._targets[name] = number, apprise.Apprise(service)

    def check(self) -> str:
        """Sending is the only call that Apprise has."""
        for target in self._targets:
            self._notify(
                target,
                "loopx extension doctor",
                "This test message shows that loopx can reach you.",
            )
        return f"sent a test message to {len(self._targets)} of {len(self._targets)} services"

    def targets(self) -> list[str]:
        return list(self._targets)

    def send_to(self, target: str, letter: Letter) -> None:
        title, _, body = letter.text.partition("\n")
        self._notify(target, title, body or title)

    def _notify(self, target: str, title: str, body: str) -> None:
        number, service = self._targets[target]
        if not service.notify(title=title, body=body, body_format="text"):
            raise ProviderError(f"URL number {number} in {_URLS} didn't take the message")


provider = Provider("notification", 1, Settings, Apprise, [_URLS])
