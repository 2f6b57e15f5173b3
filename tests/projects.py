"""A workspace in a real git repository that is registered."""

import shlex
from pathlib import Path

from harness import Clone

CHECK = """\
echo run >> "{runs}"
for file in *.txt; do
    if grep -qs broken "$file"; then echo "$file is broken"; exit 1; fi
done
if [ -e left.txt ] && [ -e right.txt ]; then echo "left and right clash"; exit 1; fi
"""
"""Any `.txt` file that says `broken` fails it, and so do `left.txt` and `right.txt` together."""

COMMIT = "git add -A && git commit -qm work"


class Project:
    def __init__(self, loopx):
        self.loopx, self.runs = loopx, loopx.directory / "check-runs"
        self.clone = Clone(loopx.directory / "app", "git@example.test:acme/app.git")
        self.clone.write("check.sh", CHECK.format(runs=self.runs))
        self.clone.commit("README")

    def register(self, flags="", check="sh check.sh"):
        """Unless the flags say otherwise, its checks are unconfined, and may leave marks."""
        flags = flags if "--sandbox" in flags else f"--sandbox off {flags}"
        answer = self.loopx(
            f"repo add {shlex.quote(str(self.clone.top))} --user kim {flags}", "--check", check
        )
        self.runs.write_text("")
        return answer

    def take(self, todo_id, flags="", agent="ada"):
        """Claim a todo, adding it if it is new. Returns its checkout."""
        if todo_id not in self.loopx.rows("todos"):
            self.loopx.add(todo_id, flags)
        self.claimed = self.loopx(f"claim {todo_id} --agent {agent}")
        return Clone(Path(self.claimed["directory"]))

    def done(self, todo_id, flags="--evidence 'tests pass'", exit=0):
        run = self.loopx.todo(todo_id)["checkout_run_id"]
        return self.loopx(f"done {todo_id} --run {run} {flags}", exit=exit)

    def submit(self, todo_id, files=None, flags="", agent="ada"):
        """Work on a todo and hand it in. By default it adds a file of its name."""
        checkout = self.take(todo_id, flags, agent)
        for name, text in (files or {f"{todo_id}.txt": "fine"}).items():
            (checkout.top / name).parent.mkdir(parents=True, exist_ok=True)
            (checkout.top / name).write_text(f"{text}\n")
        checkout.git("add -A")
        checkout.git("commit -qm work --allow-empty")
        return self.done(todo_id)["todo"]

    def land(self):
        """The ids that landed, were returned, and wait."""
        answer = self.loopx("land")
        return answer["landed"], answer["returned"], answer["waiting"]

    def git(self, line):
        return self.clone.git(line).decode().strip()

    def files(self, revision="main"):
        return set(self.git(f"ls-tree -r --name-only {revision}").split("\n")) - {
            "README",
            "check.sh",
        }

    def landings(self, revision="main"):
        """The todos on the first-parent history, oldest first."""
        shape = "--format='%(trailers:key=Loopx-Todo,valueonly)'"
        return self.git(f"log --first-parent --reverse {shape} {revision}").split()

    def check_runs(self):
        return len(self.runs.read_text().split())

    def stage(self, todo_id):
        todo = self.loopx.todo(todo_id)
        return todo["status"], todo.get("delivery", {}).get("stage")

    def leftovers(self):
        """Todos' checkouts and branches."""
        checkouts = [path.name for path in self.loopx.home.glob("checkouts/*")]
        return checkouts + self.git("for-each-ref --format='%(refname)' refs/heads/loopx").split()

    def asked(self):
        """What needs a person, in words."""
        return [
            f"{item['title']} {item.get('detail', '')}".strip()
            for item in self.loopx("status")["needs_you"]
        ]
