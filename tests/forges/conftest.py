import pytest

from forges import gitea_server
from forges.desks import Desk
from forges.gitea_site import GiteaSite
from harness import MAY_SKIP

FORGES = ["gitea"]
"""Each has a fixture NAME_site."""


@pytest.fixture(scope="session")
def gitea():
    if not gitea_server.program():
        (pytest.skip if MAY_SKIP else pytest.fail)("Gitea is not installed: see docs/gitea.md")
    server = gitea_server.Server()
    yield server
    server.remove()


@pytest.fixture
def gitea_site(gitea, project, monkeypatch):
    return GiteaSite(gitea, project.clone, monkeypatch)


@pytest.fixture(params=FORGES)
def site(request):
    """The project's repository on each forge."""
    return request.getfixturevalue(f"{request.param}_site")


@pytest.fixture
def desk(project, gitea_site):
    """For the rules that don't depend on the forge."""
    return Desk(project, gitea_site)
