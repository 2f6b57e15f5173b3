import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from harness import MAY_SKIP

expect.set_options(timeout=30_000)


@pytest.fixture(scope="session")
def context():
    """One browser for all. It finds the made-up name desk.test on this machine."""
    if not (chromium := shutil.which("chromium")):
        (pytest.skip if MAY_SKIP else pytest.fail)("chromium is not on PATH")
    with sync_playwright() as playwright:
        named = ["--host-resolver-rules=MAP desk.test 127.0.0.1", "--no-proxy-server"]
        browser = playwright.chromium.launch(executable_path=chromium, args=named)
        yield browser.new_context(permissions=["clipboard-read", "clipboard-write"])
        browser.close()


@pytest.fixture
def page(context):
    """A test fails if its script does, or if the page breaks its own policy."""
    opened, problems = context.new_page(), []
    opened.on("pageerror", lambda error: problems.append(error))
    opened.on("console", lambda said: "Security Policy" in said.text and problems.append(said.text))
    yield opened
    opened.close()
    assert not problems


@pytest.fixture
def maria(shop, serve, page):
    """The shop's server, whose printed address the page has opened."""
    served = serve("maria")
    page.goto(served.address)
    return served
