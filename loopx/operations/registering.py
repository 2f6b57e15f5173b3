"""Registering a repository: git is asked what it is, and its checks are tried once."""

import os
import re
from dataclasses import replace
from pathlib import Path

from loopx.extensions.contract import ProviderError
from loopx.git import git, merges, remote_branches
from loopx.git.git import GitError
from loopx.git.repos import Repo
from loopx.kernel import store_url
from loopx.kernel.delivery import check_runs, registration
from loopx.kernel.delivery.registration import Settings
from loopx.kernel.model import limits, repositories, repository_names
from loopx.kernel.model.errors import BadInput, Conflict, OutsideFailure
from loopx.kernel.model.records import CheckResult, Land, ProviderKind, Repository
from loopx.kernel.workspace import Workspace
from loopx.landing import check_tree, forges, passes
from loopx.landing.sources import Source, host_of
from loopx.operations import workspaces
from loopx.operations.caller import Caller
from loopx.system import locks


def add(caller: Caller, directory: Path, name: str | None, new: Settings) -> Repository:
    """Adding one that is registered already changes the settings that are given."""
    caller.actor.require_person("register a repository")
    repository = describe(caller.workspace, directory, name, new)
    with caller.transaction() as tx:
        registration.register(tx, repository)
    return repository


def require_registrable(caller: Caller, new: Settings) -> None:
    """Before a workspace is made for it, so that a refusal leaves nothing behind."""
    caller.actor.refuse_agent("register a repository")
    repo, branch = open_repo(Path())
    if not branch:
        raise BadInput(f"{repo.top} is on no branch", "switch to the one that work is to land on")
    registration.configured(registration.blank(_name_for(repo.top), ".", branch), new)


def add_at_init(caller: Caller, is_new: bool, new: Settings) -> tuple[Repository, bool]:
    """The checkout that is here, and whether it is newly registered. Nothing is overwritten."""
    repository = describe(caller.workspace, Path(), None, new)
    with caller.transaction() as tx:
        if registered := tx.get(Repository, repository.name):
            return registered, False
        workspaces.require_founder(caller, is_new, "register a repository")
        registration.store(tx, repository)
    return repository, True


def describe(workspace: Workspace, directory: Path, name: str | None, new: Settings) -> Repository:
    repo, branch = open_repo(directory)
    path = _stored_path(workspace, repo.top)
    with workspace.read() as state:
        same = next((r for r in state.every(Repository) if r.path == path), None)
        name = name or (same.name if same else _name_for(repo.top))
        taken = state.get(Repository, name)
    if same and same.name != name:
        raise Conflict(
            f"{repo.top} is registered already, as {same.name}", "loopx repo list", "id_taken"
        )
    if taken and not same:
        hint = f"give a --name or, if this is that one: loopx repo set {name} --path PATH"
        raise Conflict(f"another repository has the name {name}", hint, "id_taken")
    if not (target := new.target or (same.target if same else branch)):
        raise BadInput(
            f"{repo.top} is on no branch", "name the one that work lands on: --target BRANCH"
        )
    before = same or registration.blank(name, path, target)
    return _verified(workspace, repo, registration.configured(before, new))


def change(caller: Caller, name: str, new: Settings, directory: Path | None) -> Repository:
    caller.actor.require_person("change a repository's settings")
    with caller.read() as state:
        before = repositories.require(state, name)
        place = directory or repositories.directory(state, before)
    repository = registration.configured(before, new)
    if directory or _reach(repository) != _reach(before) or new.remote is not None:
        repo, _ = open_repo(place)
        moved = replace(repository, path=_stored_path(caller.workspace, repo.top))
        repository = _verified(caller.workspace, repo, moved)
    with caller.transaction() as tx:
        if tx.get(Repository, before.name) != before:
            raise Conflict(f"{before.name} has changed meanwhile", "repeat the command", "changed")
        registration.register(tx, repository)
    return repository


def remove(caller: Caller, name: str) -> Repository:
    with caller.transaction(dry_run=True) as tx:
        repository = registration.remove(tx, name)
    # A last pass removes the checkouts of finished todos.
    passes.run(caller.workspace, repository.name, lambda _: None, locks.never, rechecks=False)
    with caller.transaction() as tx:
        return registration.remove(tx, name)


def try_out(workspace: Workspace, repository: Repository) -> tuple[CheckResult, ...]:
    """The set-up and every check, on the target, so that a wrong command shows at once."""
    source = Source(workspace, repository)
    results = check_tree.rehearse(source, source.target.known(), repository.checks, locks.never)
    with source.writing() as tx:
        check_runs.record_first(tx, repository, results)
    return results


def open_repo(directory: Path) -> tuple[Repo, str | None]:
    """The repository, by its main checkout if it has one; and the branch that `directory` is on."""
    try:
        repo = Repo(directory.absolute())
    except GitError as error:
        hint = "name the path of a git checkout, or make one: git init"
        raise BadInput(
            f"{directory.absolute()} can't be used as a repository: {error}", hint
        ) from None
    if git.version() < merges.LEAST_VERSION:
        least = ".".join(map(str, merges.LEAST_VERSION))
        raise BadInput(f"landing needs git {least} or newer", "install a newer git")
    branch = repo.branch()
    if branch and not repo.commit("HEAD") and not repo.run("for-each-ref", "--count=1"):
        raise BadInput(
            f"{repo.top} has no commit yet",
            "make one: git add -A && git commit --allow-empty -m Start",
        )
    is_linked = repo.common.name == ".git" and repo.common.parent != repo.top
    return Repo(repo.common.parent) if is_linked else repo, branch


def _verified(workspace: Workspace, repo: Repo, repository: Repository) -> Repository:
    remotes, remote, target = repo.remotes, repository.remote, repository.target
    if target.startswith("-") or repo.query("check-ref-format", f"refs/heads/{target}") is None:
        raise BadInput(f"{target!r} can't be the name of a branch")
    fork = repository.push_remote if repository.land is Land.PR else None
    for name in filter(None, (remote, fork)):
        if name not in remotes:
            raise BadInput(f"{repo.top} has no remote {name!r}", "git remote --verbose")
    secrets = _forge_secrets(workspace, repository)
    if remote:
        try:
            remote_branches.fetch(repo, remote, target)
        except GitError as error:
            error.hint = f"see that this works with no prompt: git fetch {remote} {target}"
            raise
    elif not repo.commit(f"refs/heads/{target}"):
        raise BadInput(f"{repo.top} has no branch {target!r}", "git branch --list")
    return replace(
        repository,
        url=remotes[remote] if remote else None,
        push_url=remotes[fork] if fork else None,
        forge_secrets=secrets,
        names=repository_names.identities(remotes.values()),
        host=host_of(workspace),
    )


def _reach(repository: Repository) -> tuple[object, ...]:
    """The settings that git or a provider has to confirm."""
    is_on_forge = repository.land is Land.PR
    return (
        repository.target,
        repository.remote,
        is_on_forge,
        repository.forge,
        repository.push_remote,
    )


def _forge_secrets(workspace: Workspace, repository: Repository) -> tuple[str, ...]:
    if repository.land is not Land.PR:
        return ()
    from loopx.extensions import registry  # finding entry points is slow

    name = repository.forge or ""
    try:
        known = registry.declared(workspace, name) if name in registry.installed() else None
    except ProviderError as error:
        raise OutsideFailure(f"{name} can't be used: {error}", "loopx extension list") from None
    if not known or known.kind is not ProviderKind.FORGE:
        raise BadInput(f"no forge {name!r} is installed", "use --forge github or --forge gitea")
    return tuple(known.secrets)


def try_forge(workspace: Workspace, repository: Repository) -> tuple[bool, str]:
    """Whether a real call works, and what it shows, such as a missing token."""
    try:
        return True, forges.of(workspace, repository).check() if repository.land is Land.PR else ""
    except ProviderError as error:
        return False, forges.trouble(repository, error)


def _stored_path(workspace: Workspace, top: Path) -> str:
    project = workspace.home.resolve().parent
    is_placeless = workspace.server and workspace.home == store_url.home_of(workspace.server)
    is_together = top.is_relative_to(project) or project.is_relative_to(top)
    path = os.path.relpath(top, project) if is_together and not is_placeless else str(top)
    return limits.text(path, "the repository's path")


def _name_for(top: Path) -> str:
    plain = re.sub(r"[^A-Za-z0-9._-]+", "-", top.name.removesuffix(".git")).strip("-.")
    return plain[: limits.ID_LENGTH] or "repository"
