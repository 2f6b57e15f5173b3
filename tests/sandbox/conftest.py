import pytest

from sandbox.boxes import Box, require_bubblewrap


@pytest.fixture
def is_confined():
    return True


@pytest.fixture
def box(project, team, is_confined, monkeypatch):
    require_bubblewrap()
    box = Box(project, team, is_confined)
    monkeypatch.setenv("HOME", str(box.home))
    return box
