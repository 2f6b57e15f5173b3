"""`loopx land` is killed around its git calls. With FUZZ_SCALE=200, around every one of them."""

import json
import os
import random
import shutil
import signal
from itertools import count

import pytest

import processes
from deadlines import until
from fuzz.effort import SCALE
from harness import Clone, needs_file_store
from loopx.git import git

pytestmark = needs_file_store


class Queue:
    """Two todos that pass and one that fails, all handed in."""

    def __init__(self, project, target):
        self.project, self.loopx, self.holder = project, project.loopx, project.clone
        self.passed = self.loopx.file("passed", "")
        if target == "not checked out":
            project.git("switch -qc elsewhere")
        if target == "remote":
            project.git("clone -q --bare -c core.logAllRefUpdates=true . ../origin.git")
            self.holder = Clone(self.loopx.directory / "origin.git")
            project.git(f"remote set-url origin {self.holder.top}")
        project.register(
            "--target main" + " --remote origin" * (target == "remote"),
            f"sh check.sh && git rev-parse HEAD^{{tree}} >> {self.passed}",
        )
        for todo_id, text in (("a", "fine"), ("b", "fine"), ("c", "broken")):
            project.submit(todo_id, {f"{todo_id}.txt": text})

    def target(self, line):
        return self.holder.git(f"{line} main").decode().split()

    def landings(self):
        return self.target("log --first-parent --format='%(trailers:key=Loopx-Todo,valueonly)'")

    def assert_safe(self):
        """What holds at every moment."""
        done = {key for key, todo in self.loopx.rows("todos").items() if todo["status"] == "done"}
        assert done <= set(self.landings())
        trees = self.target("log --walk-reflogs --format=%T")
        assert set(trees) <= set(self.passed.read_text().split())

    def assert_finished(self):
        self.assert_safe()
        project, todos = self.project, self.loopx.rows("todos")
        assert self.landings() == ["b", "a"]
        steps = self.target("rev-list --first-parent -2")
        assert [todos[key]["delivery"].get("landed_commit") for key in "ba"] == steps
        assert [todos[key]["status"] for key in "ab"] == ["done", "done"]
        assert (todos["c"]["delivery"]["stage"], todos["c"]["delivery"]["failures"]) == (
            "returned",
            1,
        )
        assert project.leftovers() == ["c", "refs/heads/loopx/c"]
        assert (project.git("status --porcelain"), project.asked()) == ("", [])


def start_landing(loopx, at_step):
    """In a process that calls `at_step(number, arguments)` before and after each git call."""
    if pid := processes.fork():
        return pid
    run, numbers = git.run, count()

    def watched(directory, *arguments, **options):
        at_step(next(numbers), arguments)
        try:
            return run(directory, *arguments, **options)
        finally:
            at_step(next(numbers), arguments)

    try:
        git.run = watched
        loopx("land")
        os._exit(0)
    finally:
        os._exit(1)


def exit_code(pid):
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def steps_of_landing(loopx):
    """The arguments of each step's git call."""
    with (loopx.directory / "steps").open("w+", buffering=1) as log:
        pid = start_landing(loopx, lambda _, arguments: print(json.dumps(arguments), file=log))
        assert exit_code(pid) == 0
        log.seek(0)
        return [json.loads(line) for line in log]


def moves_a_branch(arguments):
    return {"merge", "push", "branch"} & {*arguments} or {"fetch", "."} <= {*arguments}


def kill_at(step):
    return lambda number, _: number == step and os.kill(os.getpid(), signal.SIGKILL)


def restore(snapshot, directory):
    shutil.rmtree(directory)
    shutil.copytree(snapshot, directory, symlinks=True)
    os.chdir(directory)


@pytest.mark.parametrize("target", ["checked out", "not checked out", "remote"])
def test_a_landing_that_is_killed_is_finished_by_the_next(project, target, tmp_path_factory):
    queue, loopx, snapshot = Queue(project, target), project.loopx, tmp_path_factory.mktemp("kept")
    shutil.copytree(loopx.directory, snapshot, symlinks=True, dirs_exist_ok=True)
    steps = steps_of_landing(loopx)
    queue.assert_finished()
    writes = [n for n, arguments in enumerate(steps) if moves_a_branch(arguments)][:4]
    others = [n for n in range(len(steps)) if n not in writes]
    sample = random.Random(target).sample(others, min(len(others), SCALE))
    for step in sorted(writes + sample):
        print(f"killed {('before', 'after')[step % 2]} step {step} of {len(steps)}:", *steps[step])
        restore(snapshot, loopx.directory)
        assert exit_code(start_landing(loopx, kill_at(step))) == -signal.SIGKILL
        queue.assert_safe()
        loopx("land")
        queue.assert_finished()


def test_two_land_at_once(project):
    queue = Queue(project, "checked out")
    landers = [project.loopx.spawn("land --json") for _ in range(2)]
    answers = [json.loads(lander.communicate(timeout=120)[0]) for lander in landers]
    assert sorted(answer["landed"] for answer in answers) == [[], ["a", "b"]]
    queue.assert_finished()


def test_a_push_that_outlives_its_lander_arrives_in_the_middle_of_the_next_landing(project):
    queue, pushing = Queue(project, "remote"), project.loopx.directory / "pushing"
    hook = queue.holder.top / "hooks" / "pre-receive"
    hook.write_text(f"""#!/bin/sh
        read old new ref
        if mkfifo {pushing}; then read go < {pushing}; exit; fi
        echo > {pushing}
        tracking={project.clone.top}/.git/refs/remotes/origin/main  # the last that a push writes
        while [ $(cat $tracking) = $old ]; do sleep 0.02; done
    """)
    hook.chmod(0o755)
    lander = project.loopx.spawn("land", env=os.environ | {"GIT_COMMITTER_NAME": "The first"})
    until(pushing.exists)
    lander.kill()
    lander.wait()
    queue.assert_safe()
    project.land()
    queue.assert_finished()
    assert queue.target("log -1 --format=%cn") == ["The", "first"]
