"""What agents do in their checkouts, and how they hand it in."""

from loopx.kernel.model.records import Repository, Todo
from loopx.landing import changes
from loopx.landing.sources import Source
from simulation.model import checks
from simulation.model.calls import Who
from simulation.operations import REPOSITORY


def _new_file(kind):
    return lambda files, name: files | {name: f"{kind} {name}"}


def _with_test(kind):
    return lambda files, name: (
        checks.mended(files) | {name: "fine", checks.TESTS + name: f"{kind} {name}"}
    )


EDITS = {
    "good": _new_file("fine"),
    "proven": _with_test("test"),
    "with an idle test": _with_test("fine"),
    "lying": _new_file("bug"),
    "untidy": _new_file("untidy"),
    "left of a pair": _new_file("left"),
    "right of a pair": _new_file("right"),
    "conflicting": lambda files, name: files | {"shared": f"fine {name}"},
    "protected": lambda files, name: files | {checks.PROTECTED: f"fine {name}"},
    "nothing new": None,
}
"""Each writes something that was never written before, so new work is never the same files."""


def take_up(world, todo_id):
    """Merge the target into the checkout."""
    git = world.git
    head = world.heads.get(todo_id) or world.model.facts.todos[todo_id].get("branch_commit")
    if not head or git.contains(git.target, head):
        head = git.target
    elif not git.contains(head, git.target):
        files, conflicts = git.merge(head, git.target)
        files |= dict.fromkeys(conflicts, f"fine after {head} and {git.target}")
        head = git.commit(files, [head, git.target], work_on=todo_id if conflicts else "")
    world.heads[todo_id] = head


def hand_in(world, run, todo_id, edit):
    git, head = world.git, world.heads[todo_id]
    if EDITS[edit]:
        files = EDITS[edit](git.files(head), f"f{len(git.commits)}")
        head = world.heads[todo_id] = git.commit(files, [head], work_on=todo_id)
    with world.writers[0].read() as state:
        repository, todo = state.require(Repository, REPOSITORY), state.require(Todo, todo_id)
    work = changes.work(Source(world.writers[0], repository), todo)
    has_changes = bool(git.changed(git.fork(head, git.target), head))
    if world.call("submit", Who(run=run), todo=todo_id, work=work, changes=has_changes).wrote:
        world.tally["work", edit if has_changes else "no change"] += 1
