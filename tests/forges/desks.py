"""A workspace whose repository lands through pull requests on a site."""

from projects import COMMIT


class Desk:
    def __init__(self, project, site):
        self.project, self.site, self.loopx = project, site, project.loopx

    def register(self, flags=""):
        return self.project.register(f"--land pr --forge {self.site.forge} {flags}")

    def land(self):
        """What a pass did, once the forge has caught up."""
        self.site.settle()
        answer = self.loopx("land")
        assert not answer["problems"]
        return [(step["step"], step.get("todo_id")) for step in answer["steps"]]

    def publish(self, todo_id="t", files=None, flags=""):
        """Returns the number of its pull request."""
        self.project.submit(todo_id, files, flags)
        assert ("published", todo_id) in self.land()
        return int(self.loopx.todo(todo_id)["delivery"]["pr_url"].rpartition("/")[2])

    def pull(self):
        self.site.settle()
        (pull,) = self.site.pulls()
        return pull

    def bea(self, branch="main"):
        """A maintainer's clone, on the newest commit of a branch."""
        if not hasattr(self, "_bea"):
            self._bea = self.site.clone(self.loopx.directory / "bea")
        self._bea.git("fetch -q origin")
        self._bea.git(f"checkout -q -B {branch} origin/{branch}")
        return self._bea

    def push_as_bea(self, branch, name, text="by bea"):
        clone = self.bea(branch)
        clone.write(name, f"{text}\n")
        clone.git("add -A")
        clone.git("commit -qm hers")
        clone.git(f"push -q origin {branch}")
        return clone.git("rev-parse HEAD").decode().strip()

    def files(self, branch="main"):
        return {file.name: file.read_text().strip() for file in self.bea(branch).top.glob("*.txt")}

    def branches(self, remote="origin"):
        listed = self.project.git(f"ls-remote --heads {remote}").split()[1::2]
        return {ref.removeprefix("refs/heads/") for ref in listed}


def committing(name, text):
    return f"echo '{text}' > {name} && {COMMIT}"
