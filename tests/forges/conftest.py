from importlib import import_module

import pytest

from forges import gitea_server
from forges.desks import Desk
from forges.gitea_site import GiteaSite
from forges.github_site import GitHubSite
from harness import MAY_SKIP
from issue_fix.fixtures import github, offline, pauses  # noqa: F401

FORGES = ["gitea", "github"]
"""Each has a fixture NAME_site."""


@pytest.fixture(scope="session")
def gitea():
    if not gitea_server.program():
        (pytest.skip if MAY_SKIP else pytest.fail)("Gitea is not installed: see .ci/run")
    server = gitea_server.Server()
    yield server
    server.remove()


@pytest.fixture
def gitea_site(gitea, project, monkeypatch):
    return GiteaSite(gitea, project.clone, monkeypatch)


@pytest.fixture
def github_site(github, project, monkeypatch):  # noqa: F811
    return GitHubSite(github, project.clone, monkeypatch)


@pytest.fixture(params=FORGES)
def site(request):
    """The project's repository on each forge."""
    return request.getfixturevalue(f"{request.param}_site")


@pytest.fixture
def desk(project, github_site):
    """For the rules that don't depend on the forge."""
    return Desk(project, github_site)


@pytest.fixture(scope="session", autouse=True)
def loaded():
    """Each call of a forge is a fork of the test's process, which would load these again."""
    for forge in FORGES:
        import_module(f"loopx_issue_fix.forges.{forge}")
    import_module("loopx_issue_fix.github")._trusted()
    import_module("httpcore")
