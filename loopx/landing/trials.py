"""Checking a commit, unless its files have been checked before."""

from collections.abc import Sequence
from dataclasses import replace

from loopx.kernel.delivery import check_runs
from loopx.kernel.delivery.check_runs import failure
from loopx.kernel.model.records import CheckResult, CheckRun
from loopx.landing.check_tree import CheckTree
from loopx.landing.checks import Shell
from loopx.landing.sources import Source
from loopx.system.locks import Stop

Results = tuple[CheckResult, ...]


class Trials:
    """Those of one pass of the queue, whose lock the caller holds."""

    def __init__(self, source: Source, stop: Stop) -> None:
        self._source, self._repository = source, source.repository
        self.tree = CheckTree(source, stop)
        self._seen: dict[str, Results] = {}
        self._passed_trees: set[str] = set()

    def of(
        self, commit: str, tree: str, commands: Sequence[str], *, trusts_failure: bool = False
    ) -> Results:
        """A stored pass is always reused. A stored failure may have had another cause."""
        key = check_runs.key(self._repository, tree, commands)
        if key not in self._seen:
            with self._source.workspace.read() as state:
                stored = state.get(CheckRun, key)
            if stored and (trusts_failure or not failure(stored.results)):
                return stored.results
            self._record(key, tree, self.run(commit, commands) if commands else ())
        return self._seen[key]

    def again(self, commit: str, tree: str, commands: Sequence[str]) -> Results:
        """The one retry after a failure."""
        failed = failure(self.of(commit, tree, commands))
        results = self.run(commit, commands)
        if failed and not failure(results):
            results = tuple(replace(r, flaky=r.command == failed.command) for r in results)
        self._record(check_runs.key(self._repository, tree, commands), tree, results)
        return results

    def target_fails(self, commit: str, *, trusts_failure: bool = False) -> bool:
        """An older pass isn't trusted: a service that the checks need may have gone since."""
        tree, commands = self._source.repo.tree(commit), self._repository.checks
        key = check_runs.key(self._repository, tree, commands)
        if tree in self._passed_trees:
            return False
        if key not in self._seen:
            with self._source.workspace.read() as state:
                stored = state.get(CheckRun, key) if trusts_failure else None
            if stored and failure(stored.results):
                return True
            self._record(key, tree, self.run(commit, commands))
        with self._source.writing() as tx:
            check_runs.record_target(tx, self._repository, self._seen[key])
        return failure(self._seen[key]) is not None

    def _record(self, key: str, tree: str, results: Results) -> None:
        self._seen[key] = results
        if not failure(results):
            self._passed_trees.add(tree)
        with self._source.writing() as tx:
            check_runs.record(tx, self._repository, key, results)

    def run(self, commit: str, commands: Sequence[str]) -> Results:
        """Up to the first failure. The set-up is listed only if it is that."""
        ready = self.tree.set_up(commit)
        return tuple(ready.until_failure(commands)) if isinstance(ready, Shell) else (ready,)
