"""Watching the pull requests that loopx has pushed to, and doing what each needs next."""

from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta

from loopx.extensions.contract import ProviderError, Rejected
from loopx.extensions.forge import Finding, Pull
from loopx.git import merges, remote_branches
from loopx.git.git import GitError
from loopx.kernel.delivery import merge_queue, pull_requests, stages
from loopx.kernel.delivery.pull_requests import Waits
from loopx.kernel.model.records import PullState, Stage, Todo
from loopx.kernel.model.steps import Step
from loopx.landing import forges
from loopx.landing.merge_queue import returned
from loopx.landing.publishing import Publisher
from loopx.landing.sources import Source

_CI_STARTS = timedelta(minutes=10)
"""A head that no check has reported on isn't green, until it has been so for this long."""

_TIDYING = timedelta(days=1)
"""How long that is tried. The pull request may have been deleted."""


class Watcher:
    def __init__(self, source: Source, queue: Publisher, report: Callable[[Step], None]) -> None:
        self._source, self._repository = source, source.repository
        self._queue, self._report = queue, report
        self._forge = forges.of(source.workspace, source.repository)

    def watch(self) -> set[str]:
        """Returns the todos whose pull request was read, and isn't merged."""
        with self._source.workspace.read() as state:
            todos = [t for t in pull_requests.carried(state, self._repository) if t.is_open]
        by_number = {n: todo for todo in todos if (n := pull_requests.of(todo).number)}
        if not (numbers := list(by_number)):
            return set()
        read = self._forge.read(numbers, self._repository.target)
        unmerged = set()
        for number, todo in by_number.items():
            try:
                if isinstance(seen := read[number], str):
                    raise ProviderError(seen)
                self._see(todo, seen)
                if seen.state != "merged":
                    unmerged.add(todo.todo_id)
            except (ProviderError, GitError) as error:
                self._queue.failures.append(forges.failure(pull_requests.of(todo).url, error))
        return unmerged

    def _see(self, todo: Todo, seen: Pull) -> None:
        is_waiting = stages.submitted(todo).stage is Stage.PR_OPEN
        is_back = not (todo.is_in_flight or todo.checkout_run_id or todo.lost_run)
        if seen.state == "open":
            if is_waiting and (now := self._as_seen(todo, seen)):
                self._act(now, seen)
        elif is_waiting or (is_back and pull_requests.of(todo).state != seen.state):
            self._queue.see_to_end(todo, seen)  # for any other, when it is next published

    def _as_seen(self, todo: Todo, seen: Pull) -> Todo | None:
        """None if it may not go on now, or the forge has yet to take in the last push."""
        if seen.head != pull_requests.of(todo).head and seen.head != self._source.published(todo):
            return None
        with self._source.writing() as tx:
            now = merge_queue.current(tx, self._repository, todo)
            return now and pull_requests.record_seen(tx, now, seen.head, seen.has_checks)

    def _act(self, todo: Todo, seen: Pull) -> None:
        if seen.base not in (None, target := self._repository.target):
            self._wait(todo, seen, Finding("person", f"it no longer leads to {target}"))
            return
        answered = pull_requests.of(todo).answered
        faults = [fault for found in seen.findings if (fault := self._fault(todo, found))]
        reviews = [(f.key, f.reason) for f in seen.findings if f.needs == "answer"]
        reviews = [(key, reason) for key, reason in reviews if key not in answered]
        if faults or reviews:
            with self._source.writing() as tx:
                if not (now := merge_queue.current(tx, self._repository, todo)):
                    return
                now = pull_requests.send_back(tx, now, faults, reviews)
            causes = dict.fromkeys([*faults, *dict(reviews).values()])
            self._report(returned(now, "; ".join(causes)))
            return
        first = next(found for found in seen.findings if found.needs != "answer")
        if first.needs == "conflict":
            self._wait(todo, seen, Finding("time", "the forge doesn't yet see that it merges"))
        elif first.needs == "update":
            self._update(todo)
        elif first.needs == "merge":
            self._offer(todo, seen, first)
        else:
            self._wait(todo, seen, first)

    def _fault(self, todo: Todo, found: Finding) -> str | None:
        """A forge may call a conflict what it merely hasn't worked out yet."""
        if found.needs == "conflict" and (head := self._source.published(todo)):
            is_clean = merges.merge(self._source.repo, self._queue.target, head).is_clean
            return None if is_clean else f"it conflicts with {self._repository.target}"
        return found.reason if found.needs == "fix" else None

    def _update(self, todo: Todo) -> None:
        head, target = self._source.published(todo), self._queue.target
        if head and not self._source.repo.contains(head, target):
            others = {"its pull request's new commits": head, self._repository.target: target}
            if conflict := self._queue.catch_up(todo, others):
                self._queue.send_back(todo, conflict)

    def _offer(self, todo: Todo, seen: Pull, ready: Finding) -> None:
        pull = pull_requests.of(todo)
        with self._source.workspace.read() as state:
            is_new = pull.head_since and state.now - pull.head_since < _CI_STARTS
        if pull.has_ci and is_new and not seen.has_checks:
            self._wait(todo, seen, Finding("time", "its checks haven't started"))
        elif self._repository.auto_merge and not pull.is_adopted:
            self._merge(todo, seen)
        else:
            self._wait(todo, seen, ready)

    def _merge(self, todo: Todo, seen: Pull) -> None:
        """Its head may hold others' commits, and the target may have moved. So it is checked."""
        number, head = seen.number, seen.head or ""
        if self._source.published(todo) != head:
            return
        self._queue.look_at_git()
        at_head = replace(todo, delivery=replace(stages.submitted(todo), commit=head))
        if not self._queue.passes_alone(at_head) or not self._is_unchanged(todo):
            return
        try:
            self._forge.call(lambda forge: forge.merge(number, head))
        except Rejected as error:
            reason = f"it is ready, but loopx couldn't merge it ({error})"
            self._wait(todo, seen, Finding("merge", reason))
            return
        self._queue.see_to_end(todo, self._forge.read_one(number, self._repository.target))

    def _is_unchanged(self, todo: Todo) -> bool:
        """Since its checks began."""
        with self._source.workspace.read() as state:
            is_wanted = merge_queue.current(state, self._repository, todo)
        return bool(is_wanted) and self._source.target.newest() == self._queue.target

    def _wait(self, todo: Todo, seen: Pull, found: Finding) -> None:
        with self._source.writing() as tx:
            if not (now := merge_queue.current(tx, self._repository, todo)):
                return
            is_judged = seen.has_checks or not pull_requests.of(now).has_ci
            if found.needs != "time" and is_judged:
                now = pull_requests.record_sound(tx, now)
            on = {"time": Waits.FORGE, "reviewer": Waits.REVIEWER}.get(found.needs, Waits.PERSON)
            told = pull_requests.record_waiting(tx, now, found.reason, on)
        if told:
            self._report(Step("waiting", told, todo.todo_id))

    def tidy(self) -> None:
        """After a todo has ended. Someone else's pull request and branch are left alone."""
        with self._source.workspace.read() as state:
            todos = [t for t in pull_requests.carried(state, self._repository) if not t.is_open]
            now = state.now
        for todo in todos:
            ended = pull_requests.of(todo).state
            try:
                if not pull_requests.of(todo).is_adopted:
                    ended = self._clear_away(todo)
            except (ProviderError, GitError) as error:
                self._queue.failures.append(forges.failure(f"{todo.key} isn't tidied up", error))
                if now - (todo.moved_at or now) < _TIDYING:
                    continue
            with self._source.writing() as tx:
                pull_requests.record_tidied(tx, todo.todo_id, ended)

    def _clear_away(self, todo: Todo) -> PullState:
        """Close its pull request. Its branch goes unless that would lose someone's commits."""
        pull, source = pull_requests.of(todo), self._source
        ended, spare = PullState.CLOSED, pull.pushed
        if number := pull.number:
            seen = self._forge.read_one(number, self._repository.target)
            if seen.state == "open":
                self._forge.call(lambda forge: forge.close(number))
                self._report(Step("closed", f"its pull request is closed: {pull.url}", todo.key))
            elif seen.state == "merged":
                ended, spare = PullState.MERGED, seen.head
        remote_branches.delete(source.repo, source.push_remote, pull.branch or "", spare)
        return PullState.MERGED if pull.state is PullState.MERGED else ended
