"""The fake GitHub as fixtures. A test elsewhere imports `github`, `offline` and `pauses`."""

import os

import pytest

from harness import MAY_SKIP
from issue_fix.fake_github import NO_SCHEMA, SCHEMA, FakeGitHub
from issue_fix.fake_openapi import DESCRIPTION


def require_schema():
    if not (SCHEMA.exists() and DESCRIPTION.exists()):
        (pytest.skip if MAY_SKIP else pytest.fail)(NO_SCHEMA)


@pytest.fixture(autouse=True)
def offline(tmp_path_factory, monkeypatch):
    """Every request, also of a child process, ends at the fake, and `gh` is logged in nowhere."""
    tools = tmp_path_factory.mktemp("tools")
    (tools / "gh").write_text("#!/bin/sh\nexit 1\n")
    (tools / "gh").chmod(0o755)
    with FakeGitHub() as fake:
        environment = fake.environment() | {"PATH": f"{tools}{os.pathsep}{os.environ['PATH']}"}
        for name in os.environ.keys() - environment.keys():
            monkeypatch.delenv(name)
        for name, value in environment.items() - os.environ.items():
            monkeypatch.setenv(name, value)
        yield fake
    assert not fake.strays
    assert not fake.invalid, fake.invalid


@pytest.fixture
def pauses(monkeypatch):
    """The seconds that loopx would have slept in this process."""
    slept = []
    monkeypatch.setattr("loopx_issue_fix.github.sleep", slept.append)
    return slept


@pytest.fixture
def github(offline, pauses):
    require_schema()
    return offline
