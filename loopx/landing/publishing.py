"""The queue for `--land pr`: what has passed is pushed, and gets a pull request."""

from collections.abc import Callable, Sequence

from loopx.extensions.contract import ProviderError, Rejected
from loopx.extensions.forge import Pull
from loopx.git import branches, merges, remote_branches
from loopx.git.git import GitError
from loopx.kernel.delivery import merge_queue, protection, pull_requests, stages
from loopx.kernel.model import repository_names, scopes
from loopx.kernel.model.records import PullState, Stage, Todo
from loopx.kernel.model.repository_names import plain_name
from loopx.kernel.model.steps import Step
from loopx.landing import candidates, forges, posts
from loopx.landing.candidates import Candidate
from loopx.landing.merge_queue import MergeQueue, returned
from loopx.landing.sources import Source
from loopx.landing.trials import Trials


class Publisher(MergeQueue):
    def __init__(
        self, source: Source, trials: Trials, report: Callable[[Step], None], rechecks: bool
    ) -> None:
        super().__init__(source, trials, report, rechecks)
        self._forge = forges.of(source.workspace, source.repository)
        self.failures: list[ProviderError] = []
        """One todo's doesn't hold up the next."""

    def drain(self) -> None:
        """A pass has looked at git by now, and most have nothing to publish."""
        if any(self._standing()):
            super().drain()

    def _land_batch(self, todos: Sequence[Todo]) -> None:
        """The forge is asked first: work that it has merged may well conflict with the target."""
        for todo in todos:
            try:
                if (branch := self._branch(todo)) and not self._finish_opening(todo, branch):
                    for candidate in self._merged([todo]):
                        self._publish(candidate, branch)
            except (ProviderError, GitError) as error:
                self._record_not_landed([todo])
                self.failures.append(forges.failure(f"{todo.todo_id} isn't published", error))

    def _finish_opening(self, todo: Todo, branch: str) -> bool:
        """After a crash, it may have a pull request that loopx doesn't know, even a merged one."""
        pull, commit = pull_requests.of(todo), stages.submitted(todo).commit or ""
        if pull.number or pull.pushed != commit:
            return False
        head = self._source.published(todo)
        if head and not self._source.repo.contains(head, commit):
            return False
        try:
            self._push(todo, branch, None)
        except Rejected:
            if head:
                raise
            self._record_not_landed([todo])  # so its branch wasn't deleted, but never pushed
            return False
        return True

    def _publish(self, candidate: Candidate, branch: str) -> None:
        todo, repo = candidate.todo, self._source.repo
        commit = stages.submitted(todo).commit or ""
        head = self._source.published(todo)
        has_all = head is not None and repo.contains(head, commit)
        if head and not has_all and not repo.contains(commit, head):
            if conflict := self.catch_up(todo, {"its pull request's new commits": head}):
                self.send_back(todo, conflict)
        elif not self._needs_a_yes(candidate, head):
            self._push(todo, branch, None if has_all else commit)

    def _branch(self, todo: Todo) -> str | None:
        """Where it goes on the remote. None if something else had to be done about it first."""
        pull, source = pull_requests.of(todo), self._source
        if not (number := pull.number):
            self._forge.check()  # or a branch would be pushed in vain
            wanted = todo.branch or branches.PREFIX + plain_name(todo.todo_id)
            return pull.branch or remote_branches.free_name(source.repo, source.push_remote, wanted)
        seen = self._forge.read_one(number, self._repository.target)
        if seen.state != "open":
            self.see_to_end(todo, seen)
        elif pull.branch or self._can_push_to(seen):
            return pull.branch or seen.branch
        else:
            self._leave_to_a_person(todo, seen)
        return None

    def _can_push_to(self, seen: Pull) -> bool:
        own = self._repository.push_url if self._repository.push_remote else self._repository.url
        is_own = repository_names.identity(seen.source) == repository_names.identity(own)
        return is_own and seen.base == self._repository.target != seen.branch

    def _leave_to_a_person(self, todo: Todo, seen: Pull) -> None:
        way = f"from a branch of {self._source.push_remote} to {self._repository.target}"
        cause = f"loopx can't push to {seen.url}, as that doesn't lead {way}"
        choice = f"Push {todo.branch} yourself, and run `loopx todo cancel {todo.key}`"
        with self._source.writing() as tx:
            if not (now := merge_queue.current(tx, self._repository, todo)):
                return
            now = pull_requests.give_to_a_person(tx, now, cause, choice)
        self._report(returned(now, cause))

    def _needs_a_yes(self, candidate: Candidate, head: str | None) -> bool:
        """Before the push, since CI runs whatever is pushed."""
        todo = candidate.todo
        with self._source.workspace.read() as state:
            may_push = pull_requests.may_push(state, self._repository, todo)
        if may_push:
            return self._asks_a_person(candidate)
        before = merges.merge(self._source.repo, self.target, head).tree if head else self.target
        paths = candidates.unapproved(self._source, candidate)
        deed = f"push to {pull_requests.of(todo).url}"
        self._ask(todo, paths, [before, candidate.commit, "--"], deed)
        return True

    def _push(self, seen: Todo, branch: str, commit: str | None) -> None:
        """One host at a time, since a forge may not notice two requests that cross."""
        source = self._source
        with source.writing() as tx:
            todo = merge_queue.current(tx, self._repository, seen)
            if not todo or todo.pull != seen.pull:
                return
            todo = pull_requests.begin_push(tx, todo, branch)
        if commit:
            remote_branches.push(source.repo, source.push_remote, commit, branch)
        number, url, state = self._post(todo)[:3]
        top = source.repo.run("ls-tree", "--name-only", self.target).splitlines()
        has_ci = any(scopes.allow(protection.CI, name) for name in top)
        with source.writing() as tx:
            todo = pull_requests.record_published(
                tx, self._repository, todo.todo_id, number, url, has_ci
            )
        if state == "open":
            self._report(Step("published", f"checked, and pushed to {url}", todo.todo_id))
        else:
            self.see_to_end(todo, self._forge.read_one(number, self._repository.target))

    def _post(self, todo: Todo) -> Pull:
        """Open its pull request, or say there what is new."""
        pull = pull_requests.of(todo)
        if not (number := pull.number):
            draft = posts.draft(self._source, todo)
            return self._forge.call(lambda forge: forge.publish(draft))
        if pull.reported_in != stages.submitted(todo).submitted_in:
            key, text = posts.update(self._source, todo)
            self._forge.call(lambda forge: forge.comment(number, key, text))
        return Pull(number, pull.url, "open")

    def catch_up(self, todo: Todo, others: dict[str, str]) -> str | None:
        """Merge these commits into a submission, which takes no agent. Or say why that can't be."""
        repo, commit = self._source.repo, stages.submitted(todo).commit or ""
        for name, other in others.items():
            if repo.contains(other, commit):
                commit = other
            elif not repo.contains(commit, other):
                merged = merges.merge(repo, commit, other)
                if not merged.is_clean:
                    return candidates.conflict(name, merged)
                commit = merges.commit(repo, merged.tree, [commit, other], f"Merge {name}")
        self._source.share(todo.todo_id, commit)
        base = merges.forks(repo, commit, [self.target])[0]
        with self._source.writing() as tx:
            if now := merge_queue.current(tx, self._repository, todo):
                pull_requests.record_caught_up(tx, now, commit, base)
        return None

    def see_to_end(self, todo: Todo, seen: Pull) -> None:
        """Its work has landed, or gets another pull request. A person is asked about a close."""
        was_closed = seen.state == "closed" and pull_requests.of(todo).state is PullState.CLOSED
        if seen.state == "open" or (not was_closed and self._record_if_landed(todo, seen)):
            return
        with self._source.writing() as tx:
            if tx.require(Todo, todo.todo_id) != todo or stages.submitted(todo).landing:
                return
            if was_closed or seen.state == "merged":
                pull_requests.start_another(tx, self._repository, todo, PullState(seen.state))
                return
            now = pull_requests.record_closed(tx, self._repository, todo)
        self._report(returned(now, pull_requests.closing_words(self._repository, now)))

    def _record_if_landed(self, todo: Todo, seen: Pull) -> bool:
        """Merge bots close the pull requests that they land, so git is asked too."""
        if not (seen.merge_commit and self._source.repo.contains(self.target, seen.merge_commit)):
            self.target = self._source.target.newest()
        commit, target = stages.submitted(todo).commit, self.target
        newest = commit if todo.is_in_flight else todo.branch_commit
        if not (newest and (self._was_merged(todo, seen, newest) or self._adds_nothing(newest))):
            return False
        with self._source.writing() as tx:
            now = tx.require(Todo, todo.todo_id)
            if now != todo:  # the next pass has another look
                return True
            now = pull_requests.record_merged(
                tx, self._repository, now, seen.merge_commit or target
            )
        self._report_landed(now, f"merged in {seen.url}")
        return True

    def _was_merged(self, todo: Todo, seen: Pull, commit: str) -> bool:
        """A push may have come just after the merge, and a maintainer may have rebased it."""
        if seen.state != "merged":
            return False
        repo, remote = self._source.repo, self._repository.remote or ""
        last = remote_branches.pull_head(repo, remote, seen.number) or seen.head or commit
        is_waiting = stages.submitted(todo).stage is Stage.PR_OPEN
        return repo.contains(last, commit) or (is_waiting and not repo.contains(commit, last))

    def _adds_nothing(self, commit: str) -> bool:
        repo = self._source.repo
        return bool(repo.commit(commit)) and merges.gives(repo, self.target, commit, self.target)
