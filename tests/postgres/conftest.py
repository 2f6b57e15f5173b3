import pytest

from postgres.cable import Cable


@pytest.fixture
def store_kind():
    return "postgres"


@pytest.fixture
def cable(server):
    cable = Cable(server.port)
    yield cable
    cable.close()
