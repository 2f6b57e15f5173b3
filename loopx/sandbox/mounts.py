"""What a sandbox sees of the files. For each path, the rule of its nearest ancestor holds."""

import os
from collections.abc import Iterator
from pathlib import Path


class Mounts:
    """It starts with everything to be read, and nothing to be written."""

    def __init__(self) -> None:
        self._options: dict[Path, tuple[str, ...]] = {Path("/"): ("--ro-bind", "/")}
        self._covers: set[Path] = set()
        """The places where the machine's own files don't show."""
        self._secrets: set[Path] = set()
        self._closed: set[Path] = set()
        self._rebuilt: list[Path] = []

    def arguments(self) -> Iterator[str]:
        for path in sorted(self._options, key=lambda path: len(path.parts)):
            # A link that has come to show since is there already.
            if self._options[path][0] != "--symlink" or not self.shows(path.parent):
                yield from (*self._options[path], str(path))
        for path in self._rebuilt:
            yield from ("--remount-ro", str(path))

    def shows(self, path: Path) -> bool:
        return self._ruling(path) not in self._covers

    def _ruling(self, path: Path) -> Path:
        return next(p for p in (path, *path.parents) if p in self._options)

    def cover(self, path: Path, *options: str) -> None:
        """Put something else in its place. By default, an empty directory that nobody else sees."""
        self._options[path] = options or ("--tmpfs",)
        self._covers.add(path)

    def bind(self, path: Path, is_writable: bool = False) -> None:
        real = path.resolve()
        self._options[real] = ("--bind" if is_writable else "--ro-bind", str(real))
        self._covers.discard(real)
        self._keep_link(path, real)

    def overlay(self, path: Path) -> None:
        """Its files show, and what is written to it is seen by nobody else."""
        self._options[path] = ("--overlay-src", str(path.resolve()), "--tmp-overlay")
        self._covers.discard(path)

    def reveal(self, path: Path) -> None:
        """Let something be read that only a general cover hides. A secret stays hidden."""
        real = _real(path)
        if real and real not in self._closed and self._secrets.isdisjoint((real, *real.parents)):
            if not (self.shows(real) or real in self._covers):
                self._options[real] = ("--ro-bind", str(real))
            self._keep_link(path, real)

    def keep_closed(self, path: Path) -> None:
        """`reveal` will show things inside it, but never the whole."""
        if real := _real(path):
            self._closed.add(real)

    def forbid(self, path: Path) -> None:
        """`reveal` won't show it. Call `hide_forbidden` once all else is in place."""
        if real := _real(path):
            self._secrets.add(real)

    def hide_forbidden(self) -> None:
        for path in sorted(self._secrets):
            if path not in self._options and self.shows(path):
                self.cover(path, *(() if path.is_dir() else ("--ro-bind", os.devnull)))

    def pin_covers(self) -> None:
        """Linux drops the mount on a file that is replaced outside, as git does with its config.

        So a covered file's directory is made anew, from its other entries. Call this last.
        """
        for folder in sorted({path.parent for path in self._covers if path.is_file()}):
            is_read_only = self._options[self._ruling(folder)][0] == "--ro-bind"
            if is_read_only and self.shows(folder) and folder != folder.parent:
                for entry in folder.iterdir():
                    is_link = entry.is_symlink()
                    own = ("--symlink", entry.readlink()) if is_link else ("--ro-bind-try", entry)
                    self._options.setdefault(entry, (own[0], str(own[1])))
                self.cover(folder)
                self._rebuilt.append(folder)

    def _keep_link(self, path: Path, real: Path) -> None:
        """A name that leads there goes on doing so, even if the link is one of its parents."""
        if path == real:
            return
        for parent in (os.path.realpath(path.parent), os.path.normpath(path.parent)):
            name = Path(parent, path.name)
            if name != real and not self.shows(name) and name not in self._options:
                self._options[name] = ("--symlink", str(real))


def _real(path: Path) -> Path | None:
    """Where it leads, if anywhere. Most paths that are asked about don't exist."""
    return Path(os.path.realpath(path)) if os.access(path, os.F_OK) else None
