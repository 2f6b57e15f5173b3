"""The scripted agent of real_project.py. It knows only its prompt and its checkout."""

import os
import re
import subprocess
import sys
from pathlib import Path


def run(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def release() -> str:
    return run("git", "rev-list", "--max-parents=0", "HEAD").strip()


def rename(old: str, new: str) -> None:
    for file in map(Path, run("git", "grep", "-lw", old, "--", "*.py").splitlines()):
        file.write_text(re.sub(rf"\b{old}\b", new, file.read_text()))


def add(prompt: str, *, only_tests: bool = False) -> None:
    """Add the lines that the task asks for, unless they are there."""
    for name, line in re.findall(r"^> Add to (\S+): `(.+)`$", prompt, re.M):
        if only_tests and "/tests/" not in name:
            continue
        (file := Path(name)).touch()
        if line not in (text := file.read_text()):
            file.write_text(f"{text}{line}\n")


def begin(prompt: str, *, hurried: bool) -> None:
    if "> Start from the release." in prompt:
        run("git", "reset", "--hard", release())
    for old, new in re.findall(r"^> Rename `(\w+)` to `(\w+)`", prompt, re.M):
        rename(old, new)
    add(prompt, only_tests=hurried)


def mend(prompt: str) -> None:
    if conflict := re.search(r"Resolve the conflicts in (\S+), and commit", prompt):
        file = Path(conflict[1])
        file.write_text(re.sub(r"^[<|=>]{7}.*\n", "", file.read_text(), flags=re.M))
    elif missing := re.search(r"cannot import name '(\w+)'", prompt):
        changes = run("git", "diff", release())
        if renamed := re.search(rf"^-def {missing[1]}\(.*\n\+def (\w+)", changes, re.M):
            rename(missing[1], renamed[1])
        else:
            add(prompt)
    else:
        sys.exit("The prompt doesn't say what to mend")


def main() -> None:
    prompt, todo = sys.stdin.read(), os.environ["LOOPX_TODO"]
    returned = "## Why it is back" in prompt
    hurried = "> Hurry." in prompt and not returned
    if returned:
        mend(prompt)
    else:
        begin(prompt, hurried=hurried)
    run("git", "add", "-A")
    run("git", "commit", "-m", f"{'Mend' if returned else 'Work on'} {todo}")
    if not hurried:
        subprocess.run(["loopx", "check"], check=True)
    run("loopx", "done", todo, "--evidence", "tests pass")


if __name__ == "__main__":
    main()
