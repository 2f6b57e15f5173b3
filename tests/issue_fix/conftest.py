import pytest

from harness import Clone, Loopx
from issue_fix.fixtures import github, offline, pauses  # noqa: F401
from issue_fix.pulls import PR


@pytest.fixture
def outside(tmp_path, monkeypatch):
    """A directory with no workspace."""
    return Loopx(tmp_path, monkeypatch)


@pytest.fixture
def preview(outside):
    return lambda payload, *flags, exit=0: outside(
        "pr-lifecycle --metadata-json", outside.file("pr.json", payload), *flags, exit=exit
    )


@pytest.fixture
def bucket(preview):
    return lambda payload: preview(payload)["transition"]["bucket"]


class Watcher:
    """Executes transitions in a workspace, and looks at what they left."""

    def __init__(self, loopx):
        self.loopx = loopx

    def line(self, payload, flags="", agent="ada", goal="g"):
        self.loopx.file("pr.json", payload)
        return (
            "pr-lifecycle --metadata-json pr.json --execute-transition "
            f"--goal-id {goal} --claimed-by {agent} {flags}"
        )

    def poll(self, payload, *more, **options):
        return self.loopx(self.line(payload, *more, **options))

    def is_quiet(self, payload):
        before = self.loopx.ledgers()
        return not self.poll(payload)["changed"] and self.loopx.ledgers() == before

    def open(self, task_class):
        todos = self.loopx(f"todo list --class {task_class}")["todos"]
        return [todo for todo in todos if todo["status"] not in ("done", "cancelled")]

    def work(self):
        return [todo["todo_id"] for todo in self.open("advancement_task")]

    def monitors(self):
        """The PRs that each open monitor lists, by the bucket in its title."""
        monitors = self.open("continuous_monitor")
        listed = {todo["title"].split(": ")[1]: todo["subjects"] for todo in monitors}
        assert len(listed) == len(monitors)
        return listed

    def fix(self):
        (todo_id,) = self.work()
        self.loopx.finish(todo_id)

    def decide(self, verb):
        (gate,) = self.loopx.gates()
        reason = "--reason no" if verb == "reject" else ""
        self.loopx(f"gate {verb} {gate} --user maria {reason}")

    def row(self):
        return self.loopx.rows("issue_fix/pr-lifecycle")[PR]


@pytest.fixture
def pr(loopx):
    return Watcher(loopx)


@pytest.fixture
def clone(tmp_path):
    """A checkout of acme/shop with one commit."""
    clone = Clone(tmp_path / "shop", "https://github.com/acme/shop")
    clone.commit("src/cart.py")
    return clone
