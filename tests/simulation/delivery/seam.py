"""Where loopx would run git or a check, it meets the model. All above that is the real code."""

from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

from loopx.git import merges
from loopx.git.targets import Refusal
from loopx.kernel.model.records import CheckResult
from loopx.landing import passes, sources, trials
from loopx.system import threads
from simulation.model import checks
from simulation.model.git import files_of, tree_of


class Repo:
    """It stands for `Repo`, and takes over the functions of `merges` that are given one."""

    def __init__(self, world):
        self._world = world

    @property
    def _git(self):
        self._world.before("git")
        return self._world.git

    def commit(self, revision):
        return revision if revision in self._git.commits else None

    def tree(self, commit):
        return tree_of(self._git.files(commit))

    def contains(self, later, earlier):
        return self._git.contains(later, earlier)

    def run(self, *arguments):
        assert "diff" in arguments, arguments
        return "a diff"

    def merge(self, ours, theirs):
        files, conflicts = self._git.merge(ours, theirs)
        return merges.Merge(tree_of(files), conflicts, not conflicts)

    def commit_tree(self, tree, parents, title, todo_id=""):
        return self._git.commit(files_of(tree), parents, lands=todo_id)

    def with_files(self, base, source, paths):
        git = self._git
        kept = {path: git.files(source)[path] for path in paths if path in git.files(source)}
        return tree_of(git.files(base) | kept)

    def forks(self, commit, others):
        git = self._git
        return [max(git.fork(commit, other) for other in others)]

    def changed_paths(self, before, after):
        return self._git.changed(before, after)

    def changed_lines(self, before, after):
        return dict.fromkeys(self.changed_paths(before, after), (1, 0))

    def landings(self, since, target):
        git = self._git
        steps = ((key, git.commits[key]) for key in git.steps(since, target))
        return [merges.Landing(key, [*c.parents], c.lands) for key, c in steps if c.lands]


class Target:
    def __init__(self, world):
        self._world = world

    def newest(self):
        self._world.before("git")
        return self._world.git.target

    newest_known = newest

    def uncommitted(self, with_untracked):
        return set()

    def move(self, old, new):
        world = self._world
        world.before("move")
        if world.git.target != old:
            world.befall("target overtaken", f"the target is no longer at {old}")
        elif world.chance.random() < world.refusals:
            world.befall("move refused", "git refuses to move the target")
        else:
            world.move_target(new)
        world.before("read back")
        if world.git.target == old:
            raise Refusal("a hook said no")
        return world.git.contains(world.git.target, new)


def _run_checks(world, commit, commands):
    world.before("check")
    files, results = world.git.files(commit), []
    for command in commands:
        if checks.faults(command, files):
            return (*results, CheckResult(command, 1))
        if world.chance.random() < world.flakes:
            world.befall("flake", f"{command} fails on {commit} for no reason")
            return (*results, CheckResult(command, world.chance.choice([1, None])))
        world.model.see_pass(command, files)
        results.append(CheckResult(command, 0))
    return tuple(results)


def _checkout(world, todo):
    return SimpleNamespace(
        exists=True,
        top=Path(todo.todo_id),
        status=lambda: (world.heads[todo.todo_id], [], [], False),
        head=lambda: world.heads[todo.todo_id],
        link=_nothing,
        hand_over=_nothing,
    )


def _nothing(*_):
    return None


@contextmanager
def installed(world):
    functions = ("merge", "with_files", "forks", "changed_paths", "changed_lines", "landings")
    stand_ins = [
        *((merges, name, getattr(Repo, name)) for name in functions),
        (merges, "commit", Repo.commit_tree),
        (sources.Source, "_open", lambda _: Repo(world)),
        (sources.Source, "checkout", lambda _, todo: _checkout(world, todo)),
        (sources, "Target", lambda *_: Target(world)),
        (trials.Trials, "run", lambda _, *asked: _run_checks(world, *asked)),
        (trials, "CheckTree", _nothing),
        (threads, "meanwhile", lambda work: work),
        (passes, "_sweep", _nothing),
        # Real hosts don't share this lock, and the world gives each one pass at a time.
        (passes.locks, "held", lambda *_: nullcontext()),
    ]
    with ExitStack() as stack:
        for stand_in in stand_ins:
            stack.enter_context(patch.object(*stand_in))
        yield
