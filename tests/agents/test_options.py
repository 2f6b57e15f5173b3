"""What an unconfined program may do, and what a person's own command changes."""

import shlex
import sys

import pytest

from agents.model import Shell
from harness import Clone
from projects import COMMIT


def test_claude_code_may_run_each_part_of_a_check_and_what_its_command_adds(night):
    check = "CI=1 python3 -c 'print(6*7, \"checked\")' && sh check.sh"
    night.loopx("repo set app --user kim --check", check)
    night.hire("claude-code", False, "--command", "claude --allowedTools 'Bash(perl:*)'")
    run = night.run(Shell(check), Shell("perl -v"), Shell(f"{COMMIT} --allow-empty"))
    assert run["summary"] == "exit 0"
    assert "42 checked" in night.transcript and "This is perl" in night.transcript


def test_codex_has_the_network_and_keeps_a_persons_own_options(night):
    port, extra = night.model.server_port, night.loopx.directory / "extra"
    extra.mkdir()
    code = f"import socket; socket.create_connection(('127.0.0.1', {port})); print(6 * 7)"
    steps = Shell(shlex.join([sys.executable, "-c", code])), Shell(f"touch {extra}/made")
    night.hire("codex")
    night.run(*steps)
    assert "| 42\n" in night.transcript and not (extra / "made").exists()

    own = ["sandbox_workspace_write.network_access=false"]
    own += [f'sandbox_workspace_write.writable_roots=["{extra}"]']
    night.hire("codex", False, "--command", shlex.join(["codex", "-c", own[0], "-c", own[1]]))
    night.run(*steps)
    assert "| 42\n" not in night.transcript and (extra / "made").exists()


@pytest.mark.parametrize("in_worktree", [True, False])
def test_codex_commits_in_a_repository_that_is_not_registered(night, in_worktree):
    night.loopx("todo cancel t --user kim")
    night.loopx("repo remove app --user kim")
    clone = Clone(night.loopx.directory / "other", "git@example.test:acme/other.git")
    clone.commit("README")
    night.loopx.add("u", "--repository acme/other" if in_worktree else "")
    night.hire("codex", False, f"--dir {clone.top}")
    night.run(Shell("git -c user.name=A -c user.email=a@example.test commit --allow-empty -m mine"))
    branches = clone.git("log -1 --all --grep mine --format=%D").decode()
    assert ("loopx/u" if in_worktree else "main") in branches
