"""`--prove`: a todo's tests have to fail on the target without the rest of its change."""

from loopx.git import merges
from loopx.kernel.delivery.check_runs import failure
from loopx.kernel.model import scopes
from loopx.landing.candidates import Candidate
from loopx.landing.sources import Source
from loopx.landing.trials import Trials


def doubt(source: Source, trials: Trials, candidate: Candidate) -> str | None:
    """Why its tests don't show that its change was needed, if they don't."""
    repo, repository, parent = source.repo, source.repository, candidate.parent
    if candidate.commit == parent:
        return None
    changed = merges.changed_paths(repo, parent, candidate.commit)
    tests = [path for path in changed if scopes.allow(repository.tests, path)]
    before, tree = repo.tree(parent), merges.with_files(repo, parent, candidate.commit, tests)
    if tree == before:
        return (
            f"it has to add or change a test that fails on {repository.target} without its change"
        )
    only_tests = merges.commit(repo, tree, [parent], "Its tests alone")
    commands = list(candidate.commands)
    while (failed := failure(trials.of(only_tests, tree, commands))) and failed.command in commands:
        # The todo's own check may fail there with or without its tests, which shows nothing.
        so_far = commands[: commands.index(failed.command) + 1]
        if failed.command in repository.checks or not failure(trials.of(parent, before, so_far)):
            return None
        commands.remove(failed.command)
    return "its tests pass without the rest of its change, so they prove nothing"
