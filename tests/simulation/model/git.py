"""Git in memory: commits, trees, three-way merges, and one branch. A file merges as a whole."""

from typing import NamedTuple


class Commit(NamedTuple):
    files: dict
    parents: tuple
    history: frozenset
    """Its own id, and those of all its ancestors."""
    lands: str
    """The todo in its trailer."""
    work_on: str
    """The todo for which somebody wrote it. A clean merge has none."""


class Git:
    def __init__(self):
        self.commits = {}
        self.target = self.commit({"README": "fine"}, [])

    def commit(self, files, parents, lands="", work_on=""):
        """Ids sort by age. As with git's timestamps, the same merge made twice gets two."""
        key = f"c{len(self.commits):05}"
        history = frozenset([key]).union(*(self.commits[parent].history for parent in parents))
        self.commits[key] = Commit(files, tuple(dict.fromkeys(parents)), history, lands, work_on)
        return key

    def files(self, commit):
        return self.commits[commit].files

    def contains(self, later, earlier):
        return earlier in self.commits[later].history

    def fork(self, one, other):
        return max(self.commits[one].history & self.commits[other].history)

    def changed(self, before, after):
        differing = self.files(before).items() ^ self.files(after).items()
        return sorted({path for path, _ in differing})

    def merge(self, ours, theirs):
        """The merged files, and the paths that conflict."""
        base, files, conflicts = self.fork(ours, theirs), dict(self.files(ours)), []
        for path in self.changed(base, theirs):
            wanted = self.files(theirs).get(path)
            if files.get(path) not in (self.files(base).get(path), wanted):
                conflicts.append(path)
            files[path] = wanted
        return {path: text for path, text in files.items() if text}, conflicts

    def steps(self, since, until):
        """The first-parent history that `since` lacks, oldest first."""
        found = []
        while not self.contains(since, until):
            found.append(until)
            until = self.commits[until].parents[0]
        return found[::-1]

    def work(self, todo_id, commit):
        """All that was written for a todo, up to this commit."""
        history = self.commits[commit].history if commit else ()
        return {key for key in history if self.commits[key].work_on == todo_id}


def tree_of(files):
    """A tree's id spells out its files, so equal files have equal ids."""
    return ";".join(f"{path}={text}" for path, text in sorted(files.items()))


def files_of(tree):
    return dict(entry.split("=") for entry in tree.split(";"))
