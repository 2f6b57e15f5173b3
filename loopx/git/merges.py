"""Making and reading commits in a repository's objects alone. No checkout is touched."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from loopx.git import config, git
from loopx.git.git import GitError
from loopx.git.repos import Repo

LEAST_VERSION = (2, 38)
"""The first git that merges without a checkout."""

_EVERY_PATH = ("-r", "-z", "--no-renames", "--ignore-submodules=none")
_TRAILER = "Loopx-Todo"


class Merge(NamedTuple):
    tree: str
    conflicts: list[str]
    is_clean: bool


def merge(repo: Repo, ours: str, theirs: str) -> Merge:
    try:
        listed = repo.run(
            "merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs
        )
    except GitError as error:
        if error.status != 1 or not error.printed:
            raise
        tree, *conflicts = git.names(error.printed)
        return Merge(tree, conflicts, False)
    return Merge(git.names(listed)[0], [], True)


def gives(repo: Repo, ours: str, theirs: str, commit: str) -> bool:
    """Whether the two merge cleanly, into the very files of that commit."""
    merged = merge(repo, ours, theirs)
    return merged.is_clean and merged.tree == repo.tree(commit)


def commit(repo: Repo, tree: str, parents: Sequence[str], title: str, todo_id: str = "") -> str:
    """Signed, if the repository's commits are."""
    message = " ".join(title.replace("\0", " ").split()) + "\n"
    if todo_id:
        message += f"\n{_TRAILER}: {todo_id}\n"
    identity = config.as_options(
        pair for pair in repo.settings if pair[0] in ("user.name", "user.email")
    )
    signing = ["-S"] if config.is_true(repo.settings, "commit.gpgsign") else []
    options = [word for parent in dict.fromkeys(parents) for word in ("-p", parent)]
    try:
        return repo.run(*identity, "commit-tree", *signing, *options, tree, stdin=message).strip()
    except GitError as error:
        if signing:
            mend = "unlock the key for the heartbeat, or turn off commit.gpgsign"
            raise GitError(f"a commit can't be signed, so {mend}: {error}") from None
        raise


def with_files(repo: Repo, base: str, source: str, paths: Sequence[str]) -> str:
    """The tree of `base`, with these paths as `source` has them."""
    wanted = set(paths)
    entries = git.names(repo.run("ls-tree", "-r", "-z", source))
    listed = "".join(f"{entry}\0" for entry in entries if entry.partition("\t")[2] in wanted)
    with TemporaryDirectory() as directory:
        index = {"GIT_INDEX_FILE": str(Path(directory, "index"))}
        repo.run("read-tree", base, variables=index)
        repo.run("update-index", "-z", "--index-info", stdin=listed, variables=index)
        return repo.run("write-tree", variables=index).strip()


def forks(repo: Repo, commit: str, others: Sequence[str]) -> list[str]:
    """The newest commits that it shares with the others. None, if it shares no history."""
    return (repo.query("merge-base", "--all", commit, *others) or "").split()


def changed_paths(repo: Repo, before: str, after: str) -> list[str]:
    """A rename counts as both of its paths."""
    return git.names(repo.run("diff-tree", *_EVERY_PATH, "--name-only", before, after))


def changed_lines(repo: Repo, before: str, after: str) -> dict[str, tuple[int, int]]:
    """The same paths, each with the lines that it gains and loses. A binary file has none."""
    counted = git.names(repo.run("diff-tree", *_EVERY_PATH, "--numstat", before, after))
    rows = (line.split("\t", 2) for line in counted)
    return {path: (0, 0) if new == "-" else (int(new), int(old)) for new, old, path in rows}


def has_submodules(repo: Repo, commit: str) -> bool:
    folders = git.names(repo.run("ls-tree", "-r", "-d", "-z", commit))
    return any(entry.startswith("160000") for entry in folders)


def diff_arguments(as_stat: bool) -> list[str]:
    """No program of the repository's is run to make a diff."""
    plain = ["-c", "core.quotePath=false", "diff", "--no-ext-diff", "--no-textconv", "--no-color"]
    return [*plain, "--stat=100"] if as_stat else plain


class Landing(NamedTuple):
    """A step of the target's first-parent history that loopx made."""

    commit: str
    parents: list[str]
    todo_id: str


def landings(repo: Repo, since: str, target: str) -> list[Landing]:
    """Oldest first."""
    shape = f"--format=%H %P%x09%(trailers:key={_TRAILER},valueonly,separator=%x2C)"
    options = ("--first-parent", "--reverse", "--no-show-signature", shape)
    log = repo.run("log", *options, f"{since}..{target}", "--")
    rows = (line.partition("\t") for line in log.splitlines())
    return [
        Landing(ids.split()[0], ids.split()[1:], todo_id) for ids, _, todo_id in rows if todo_id
    ]
