"""The merge queue. Its one rule: the target moves only to a commit that has passed."""

from collections.abc import Callable, Sequence

from loopx.git import merges
from loopx.git.targets import Refusal
from loopx.kernel.delivery import check_runs, merge_queue, protection, stages
from loopx.kernel.delivery.check_runs import failure
from loopx.kernel.model import limits
from loopx.kernel.model.reasons import format_list
from loopx.kernel.model.records import Stage, Todo
from loopx.kernel.model.steps import Step
from loopx.kernel.notices import alerts
from loopx.kernel.notices.alerts import About
from loopx.landing import candidates, proofs
from loopx.landing.candidates import Candidate
from loopx.landing.sources import Source
from loopx.landing.trials import Results, Trials
from loopx.system import threads
from loopx.views.text import clip, encodable

_OVERTAKEN = 5
"""How often in a row the target may move under a batch before that waits for the next pass."""


class MergeQueue:
    def __init__(
        self, source: Source, trials: Trials, report: Callable[[Step], None], rechecks: bool
    ) -> None:
        """With `rechecks`, a target that is known to fail is checked again."""
        self._source, self._repository = source, source.repository
        self._trials, self._report, self._rechecks = trials, report, rechecks
        self.target, self._is_red = "", False
        self._in_the_way: dict[str, set[str]] = {}
        """By todo, the files of its change that a person has edited and not committed."""

    def drain(self) -> None:
        self._rounds()
        if self._in_the_way:
            files = format_list(map(encodable, sorted(set().union(*self._in_the_way.values()))))
            raise Refusal(
                f"your uncommitted changes to {files} are in the way of "
                f"{format_list(self._in_the_way)}. Commit or stash them"
            )

    def _rounds(self) -> None:
        """Until nothing is due, or a round leaves all as it was."""
        overtaken = 0
        while overtaken < _OVERTAKEN:
            before = self._standing()
            self.look_at_git()
            started_at, was_red = self.target, self._is_red
            try:
                self._land_batch(merge_queue.batch(self._due(Stage.QUEUED)))
            except Refusal:  # reviews needn't wait for whatever is in the way
                self._check_each()
                raise
            self._check_each()
            if not any(now := self._standing()):
                return
            if (now, self._is_red) != (before, was_red):
                overtaken = 0
            elif self._source.target.newest() != started_at:
                overtaken += 1
            else:
                return

    def _standing(self) -> list[list[tuple[object, ...]]]:
        due = map(self._due, (Stage.QUEUED, Stage.CHECKING))
        return [
            [(*merge_queue.relied_on(t), stages.submitted(t).commit) for t in todos]
            for todos in due
        ]

    def look_at_git(self) -> None:
        """An earlier pass may have been killed, and another host may have been quicker."""
        self.target = self._source.target.newest()
        with self._source.workspace.read() as state:
            todos = merge_queue.in_flight(state, self._repository)
            was_red = alerts.find_open(state, About.TARGET.subject(self._repository.name))
        for todo in (todo for todo in todos if not todo.reviewer):
            if landed := candidates.landed_as(self._source, self.target, todo):
                self._record_landed([(todo, landed)])
            elif stages.submitted(todo).landing:
                self._record_not_landed([todo])
        self._is_red = bool(was_red) and self._trials.target_fails(
            self.target, trusts_failure=not self._rechecks
        )

    def _land_batch(self, todos: Sequence[Todo]) -> None:
        self._in_the_way = {}
        if not todos:
            return
        looking = threads.meanwhile(lambda: self._source.target.uncommitted(with_untracked=True))
        batch, edited = self._merged(todos), looking()
        # Without one, a later one may be the first to change the same path.
        while waiting := [c for c in batch if self._asks_a_person(c) or self._meets(c, edited)]:
            batch = self._merged([c.todo for c in batch if c not in waiting])
        if batch and self._is_red:
            self._land_a_mend(batch)
        elif batch:
            good = self._passing_length(batch)
            if good and not self._land(batch[:good]):
                return
            if good < len(batch) and (suspect := self.passes_alone(batch[good].todo)):
                self._land_if_allowed(suspect)

    def _land_if_allowed(self, alone: Candidate) -> bool:
        return not self._asks_a_person(alone) and self._land([alone])

    def _passing_length(self, batch: Sequence[Candidate]) -> int:
        """Bisect for a length at which the batch passes, and with one more todo fails."""
        good, bad, tried = 0, len(batch) + 1, len(batch)
        while bad - good > 1:
            if failure(self._results(batch[tried - 1])):
                bad = tried
            else:
                good = tried
            tried = (good + bad) // 2
        return good

    def _land_a_mend(self, batch: Sequence[Candidate]) -> None:
        """On a target that fails, nobody is blamed. The whole batch or one todo may still pass."""
        if not failure(self._results(batch[-1])):
            self._land(batch)
            return
        for candidate in batch:
            if (mend := self.passes_alone(candidate.todo)) and self._land_if_allowed(mend):
                return

    def _check_each(self) -> None:
        for todo in self._due(Stage.CHECKING):
            self._check_alone(todo)

    def _check_alone(self, todo: Todo) -> None:
        """Before a person's or a reviewer's time is spent on it."""
        if not (candidate := self.passes_alone(todo)):
            return
        results = self._results(candidate)
        if todo.prove and (doubt := proofs.doubt(self._source, self._trials, candidate)):
            self.send_back(todo, doubt)
            return
        with self._source.writing() as tx:
            if not (now := merge_queue.current(tx, self._repository, todo)):
                return
            now = merge_queue.record_checked(tx, now, results)
        if now.reviewer or not now.is_open:  # if it is queued, its next step is reported
            words = (
                f"in review with {now.reviewer}" if now.reviewer else stages.submitted(now).words
            )
            self._report(Step("checked", f"its checks pass, and it is {words}", todo.key))

    def passes_alone(self, todo: Todo) -> Candidate | None:
        """On the target, with one retry. If not, it goes back, unless the target fails too."""
        for alone in self._merged([todo]):
            if not failure(self._results(alone)):
                return alone
            if self._is_red:
                return None
            results = self._trials.again(alone.commit, alone.tree, alone.commands)
            if not (failed := failure(results)):
                return alone
            self._is_red = self._trials.target_fails(self.target)
            if not self._is_red:
                cause = f"`{failed.command}` {failed.verdict}"
                self.send_back(todo, cause + self._since(todo), failed.tail, results)
        return None

    def _land(self, batch: Sequence[Candidate]) -> bool:
        """False if the target or one of the todos has changed since they were checked."""
        results, todos = self._results(batch[-1]), [candidate.todo for candidate in batch]
        assert not failure(results)
        with self._source.writing() as tx:
            current = [
                merge_queue.current(tx, self._repository, todo, to_land=True) for todo in todos
            ]
            if not all(current):
                return False
            for todo in filter(None, current):
                own = merge_queue.commands(self._repository, [todo])
                merge_queue.begin_landing(tx, todo, [r for r in results if r.command in own])
        try:
            has_moved = self._source.target.move(batch[0].parent, batch[-1].commit)
        except Refusal:
            self._record_not_landed(todos)
            raise
        if not has_moved:
            self._record_not_landed(todos)
            return False
        self.target, self._is_red = batch[-1].commit, False
        self._record_landed([(candidate.todo, candidate.commit) for candidate in batch], results)
        return True

    def _merged(self, todos: Sequence[Todo]) -> list[Candidate]:
        built, unmergeable = candidates.chain(self._source, self.target, todos)
        for todo, why in unmergeable:
            self.send_back(todo, why + self._since(todo))
        return built

    def _results(self, candidate: Candidate) -> Results:
        trusts = self._is_red and not self._rechecks
        return self._trials.of(
            candidate.commit, candidate.tree, candidate.commands, trusts_failure=trusts
        )

    def _asks_a_person(self, candidate: Candidate) -> bool:
        if paths := candidates.unapproved(self._source, candidate):
            self._ask(
                candidate.todo, paths, [candidate.parent, candidate.commit, "--", *paths[:100]]
            )
        return bool(paths)

    def _meets(self, candidate: Candidate, edited: set[str]) -> bool:
        """Git would refuse the whole batch for it."""
        repo = self._source.repo
        changed = merges.changed_paths(repo, candidate.parent, candidate.commit) if edited else []
        if both := edited.intersection(changed):
            self._in_the_way[candidate.todo.todo_id] = both
        return bool(both)

    def _ask(self, todo: Todo, paths: Sequence[str], shown: Sequence[str], also: str = "") -> None:
        arguments = ("--literal-pathspecs", *merges.diff_arguments(as_stat=False), *shown)
        diff = clip(encodable(self._source.repo.run(*arguments)), limits.GATE_DIFF)
        with self._source.writing() as tx:
            now = merge_queue.current(tx, self._repository, todo)
            gate = now and protection.ask(tx, now, paths, diff, also)
        if gate:
            self._report(
                Step("gate", f"waits for a person, at {gate.todo_id}: {gate.title}", todo.key)
            )

    def _since(self, todo: Todo) -> str:
        """Work may be sound by itself, and fail only beside what has landed meanwhile."""
        repo, base = self._source.repo, stages.submitted(todo).base
        is_known = base and repo.contains(self.target, base)
        landed = merges.landings(repo, base, self.target) if base and is_known else []
        names = format_list(landing.todo_id for landing in reversed(landed))
        return f" ({self._repository.target} has gained {names} since it began)" if landed else ""

    def send_back(self, todo: Todo, cause: str, output: str = "", results: Results = ()) -> None:
        with self._source.writing() as tx:
            if not (now := merge_queue.current(tx, self._repository, todo)):
                return
            now = merge_queue.send_back(tx, now, cause, output, results)
        self._report(returned(now, cause))

    def _record_landed(self, landed: Sequence[tuple[Todo, str]], results: Results = ()) -> None:
        for todo, _ in landed:  # a revert has no checkout, with which its ref would go
            if todo.undoes and (revert := stages.submitted(todo).commit):
                self._source.forget(todo.undoes, revert)
        with self._source.writing() as tx:
            now = [
                merge_queue.record_landed(tx, todo.key, stages.submitted(todo).commit, commit)
                for todo, commit in landed
            ]
            if results:
                check_runs.record_target(tx, self._repository, results)
        for todo in filter(None, now):
            self._report_landed(todo, stages.submitted(todo).words)

    def _report_landed(self, todo: Todo, how: str) -> None:
        self._report(Step("landed", how, todo.todo_id))
        if todo.undoes:
            self._report(Step("undone", "undone, and open again", todo.undoes))

    def _record_not_landed(self, todos: Sequence[Todo]) -> None:
        with self._source.writing() as tx:
            for todo in todos:
                merge_queue.record_not_landed(tx, todo.todo_id)

    def _due(self, stage: Stage) -> list[Todo]:
        with self._source.workspace.read() as state:
            return merge_queue.due(state, self._repository, stage)


def returned(todo: Todo, cause: str) -> Step:
    to_whom = "a person" if todo.route else todo.claimed_by or todo.assignee_user or "any agent"
    return Step("returned", f"returned to {to_whom}: {cause}", todo.todo_id)
