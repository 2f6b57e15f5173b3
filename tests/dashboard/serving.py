"""The real server, in a thread, so that it shares the test's clock; and its pages as words."""

import html
import re
import threading

import httpx

from loopx.cli.framework import capabilities
from loopx.dashboard import server
from loopx.dashboard.access import Access
from loopx.dashboard.pages import Site
from loopx.kernel import workspace


class Served:
    def __init__(self, user=None, **reached):
        found, listener = workspace.find(), server.listen(0)
        self.access, self.url = Access(user, **reached), server.address(listener)
        self.address = f"{self.url}#secret={self.access.secret}" if user else self.url
        self.client = httpx.Client(base_url=self.url, trust_env=False, verify=False, timeout=60)
        self.headers = {"Origin": self.url[:-1], "Authorization": f"Bearer {self.access.secret}"}
        self._server = server.server(found, Site("shop", capabilities.panels(), 50), self.access)

        def run():
            self._server.run([listener])
            found.store.close()

        self._thread = threading.Thread(target=run, daemon=True)
        self._thread.start()

    def stop(self):
        self.client.close()
        self._server.should_exit = True
        self._thread.join()

    def get(self, path):
        response = self.client.get(path, headers=self.headers)
        assert response.status_code == 200, words(response.text)
        return body(response.text)

    def act(self, action, code=200, **fields):
        response = self.client.post("/act", json={"action": action, **fields}, headers=self.headers)
        assert response.status_code == code, response.text
        return response.json()


def body(page):
    """Without the page's own style and script."""
    return re.sub(r"<(style|script)>.*?</\1>", "", page, flags=re.DOTALL)


def element(page, element_id):
    start = re.search(rf'<(\w+) [^>]*\bid="{re.escape(element_id)}"', page)
    assert start, f"there is no {element_id}"
    depth = 0
    for tag in re.finditer(rf"<(/?){start[1]}\b[^>]*>", page[start.start() :]):
        if not (depth := depth + (-1 if tag[1] else 1)):
            return page[start.start() : start.start() + tag.end()]
    raise AssertionError(f"{element_id} is never closed")


def words(page, element_id=None):
    inner = element(page, element_id) if element_id else body(page)
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", inner)).split())


def links(page, containing=""):
    found = re.findall(r'<a [^>]*?href="([^"]*)"[^>]*>(.*?)</a>', page, re.DOTALL)
    return [html.unescape(url) for url, inner in found if containing in inner]
