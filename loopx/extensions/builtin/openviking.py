"""OpenViking, over HTTP."""

import os
from typing import Any

from pydantic import BaseModel, Field

from loopx.extensions.builtin.web import Address, Service
from loopx.extensions.contract import Hit, Provider, Rejected

_KEY = "OPENVIKING_API_KEY"


class Settings(BaseModel):
    base_url: Address = Field("http://127.0.0.1:1933", description="The server's address")
    target_uri: str | None = Field(None, description="Search only here, such as viking://resources")
    repository_uri: str | None = Field(None, description="Where the repository's files are kept")


class OpenViking:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._api = settings, Service("OpenViking", settings.base_url)
        if key := os.environ.get(_KEY, "").strip():  # a server on loopback may need none
            self._api.headers["X-API-Key"] = key

    def check(self) -> str:
        """Its health check answers well whatever the key, so this searches."""
        self.search("loopx", 1)
        return "a search was answered"

    def search(self, query: str, limit: int) -> list[Hit]:
        target = {"target_uri": uri} if (uri := self._settings.target_uri) else {}
        answer = self._api.post("api/v1/search/find", {"query": query, "limit": limit, **target})
        if answer.get("status") != "ok":
            error = answer.get("error") or {}
            raise Rejected(f"OpenViking says: {error.get('message')} ({error.get('code')})")
        kinds = ("memories", "resources", "skills")
        found = [hit for kind in kinds for hit in answer["result"].get(kind) or ()]
        return [self._hit(hit) for hit in sorted(found, key=lambda hit: -(hit.get("score") or 0))]

    def _hit(self, found: Any) -> Hit:
        uri, root = found["uri"], (self._settings.repository_uri or "").rstrip("/")
        tags = dict(tag.split("=", 1) for tag in found.get("tags") or () if "=" in tag)
        below = uri.removeprefix(f"{root}/") if root and uri.startswith(f"{root}/") else None
        hit = Hit(uri, found.get("abstract") or "", below, tags.get("revision"))
        tagged = tags.get("path")  # OpenViking stores a tag in lower case, and a URI as it is
        if not tagged or (below and below.lower() == tagged):
            return hit
        return hit._replace(path=tagged, is_lower_cased=True)


provider = Provider("memory", 1, Settings, OpenViking, [_KEY])
