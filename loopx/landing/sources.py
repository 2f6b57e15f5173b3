"""A registered repository as this host has it."""

from contextlib import AbstractContextManager, suppress
from functools import cached_property

from loopx.git import branches, copies, remote_branches, repos
from loopx.git.git import GitError
from loopx.git.private_clones import PrivateClone
from loopx.git.repos import Repo
from loopx.git.targets import Target
from loopx.git.working_trees import CheckoutError
from loopx.kernel import processes
from loopx.kernel.delivery import worktrees
from loopx.kernel.model import repositories, repository_names
from loopx.kernel.model.records import Land, Repository, Stage, Status, Todo
from loopx.kernel.model.repository_names import plain_name
from loopx.kernel.model.state import Transaction
from loopx.kernel.workspace import NOBODY, Workspace
from loopx.landing.confinement import Confinement, is_exposed
from loopx.system import locks, requester


def host_of(workspace: Workspace) -> str | None:
    """None where there is only one, whose name may change."""
    return processes.host() if workspace.server else None


class Source:
    def __init__(self, workspace: Workspace, repository: Repository) -> None:
        self.workspace, self.repository = workspace, repository
        self.name, self.host = plain_name(repository.name), host_of(workspace)
        self.repo = self._open()
        lock = locks.file_of(workspace.home, "fetch", repository.name)
        self.target = Target(self.repo, repository.target, repository.remote, lock)

    def writing(self) -> AbstractContextManager[Transaction]:
        return self.workspace.transaction(NOBODY, "land")

    @property
    def relay(self) -> str | None:
        """The remote through which todos' commits travel between hosts."""
        return (self.push_remote or None) if self.workspace.server else None

    @property
    def push_remote(self) -> str:
        is_forked = self.repository.land is Land.PR and self.repository.push_remote
        return is_forked or self.repository.remote or ""

    def published(self, todo: Todo) -> str | None:
        """The head of a todo's pull request as the forge has it now, with others' commits."""
        pull, remote = todo.pull, self.repository.remote
        if pull and pull.branch:
            return remote_branches.tip(self.repo, self.push_remote, pull.branch)
        if pull and pull.number and remote:
            return remote_branches.pull_head(self.repo, remote, pull.number)
        return None

    def last_published(self, todo: Todo) -> str | None:
        """Work can go on while the forge is out of reach."""
        try:
            return self.published(todo)
        except GitError:
            return self.repo.commit(todo.pull.head) if todo.pull and todo.pull.head else None

    @cached_property
    def confinement(self) -> Confinement:
        return Confinement(self.workspace, self.repository, self.repo.common)

    def checkout(self, todo: Todo) -> PrivateClone:
        top = repositories.checkout_directory(self.workspace.home, todo.todo_id)
        is_confined = requester.current or (is_exposed(top) and top.exists())
        return PrivateClone(top, self.repo, self.confinement.for_git(top) if is_confined else None)

    def can_see(self, clone: PrivateClone) -> bool:
        """A confined run sees no checkout but its own."""
        is_hidden = requester.current and requester.current.directory != clone.top
        return clone.exists and not is_hidden

    def share(self, todo_id: str, commit: str) -> None:
        """Let the other hosts obtain it, if there are any."""
        if self.relay:
            remote_branches.send(self.repo, self.relay, todo_id, commit)

    def obtain(self, todo: Todo, commit: str) -> bool:
        """Make sure that the repository has a commit of a todo's. False if it is nowhere."""
        if self.repo.commit(commit):
            return True
        if self.relay:
            for todo_id in filter(None, (todo.todo_id, todo.undoes)):
                remote_branches.receive(self.repo, self.relay, todo_id)
            self.target.newest()
        return self.repo.commit(commit) is not None

    def forget(self, todo_id: str, commit: str = "*") -> None:
        """Take what has landed off the relay. If that fails, it is in nobody's way."""
        if self.relay:
            with suppress(GitError):
                remote_branches.forget(self.repo, self.relay, todo_id, commit)

    def starting_points(self, todo: Todo, target: str) -> dict[str, str]:
        """The commits that a todo's work builds on, by the names that its checkout has for them."""
        points = {self.repository.target: target}
        with self.workspace.read() as state:
            earlier = worktrees.built_on(state, todo)
        for other in earlier:
            if (name := branches.of(other)) and (commit := _left_on_branch(other)):
                if not self.obtain(other, commit):
                    raise Missing(other, commit)
                points[name] = commit
        return points

    def _open(self) -> Repo:
        repository, home = self.repository, self.workspace.home
        with self.workspace.read() as state:
            path = repositories.directory(state, repository)
        mend = f"say where it is with loopx repo set {repository.name} --path PATH"
        known = ((repository.remote, repository.url), (repository.push_remote, repository.push_url))
        remotes = {name: url for name, url in known if name and url and self.relay}
        try:
            repo = Repo(path)
            if repo.top != path.resolve():
                raise GitError("it only lies inside another")
        except GitError as error:
            if not remotes:
                detail = f"{path} can't be used as a repository ({error}): fix that, or {mend}"
                raise GitError(detail) from None
            return repos.clone_bare(remotes, home / "repositories" / self.name)
        if not all(_has_remote(repo, name, url) for name, url in remotes.items()):
            return repos.clone_bare(remotes, home / "repositories" / self.name)
        if project := copies.original(home, repo):
            detail = f"this workspace is a copy of {project}, and {repo.common} is the original's"
            raise GitError(f"{detail}: give the copy a clone of its own, and {mend}")
        return repo


class Missing(CheckoutError):
    def __init__(self, todo: Todo, commit: str) -> None:
        is_ours = todo.branch_host == processes.host()
        where = "restore it" if is_ours else f"fetch it from {todo.branch_host}"
        super().__init__(f"the commit {commit} of {todo.todo_id} is missing: {where}")


def _left_on_branch(todo: Todo) -> str | None:
    """So is the work of a todo that was finished before its repository was registered."""
    if todo.status is not Status.DONE:
        return None
    if todo.delivery:
        return todo.delivery.commit if todo.delivery.stage is Stage.ON_BRANCH else None
    return todo.branch_commit


def _has_remote(repo: Repo, name: str, url: str) -> bool:
    return repository_names.identity(repo.remotes.get(name)) == repository_names.identity(url)
