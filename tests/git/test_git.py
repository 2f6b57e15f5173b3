import pytest

from harness import Clone
from loopx.git import git
from loopx.git.git import GitError


def test_a_no_is_told_from_a_failure_which_keeps_gits_message(tmp_path):
    clone = Clone(tmp_path / "app", "git@example.test:acme/app")
    clone.commit("README")
    assert git.query(clone.top, "rev-parse", "--verify", "--quiet", "refs/heads/main")
    assert git.query(clone.top, "rev-parse", "--verify", "--quiet", "refs/heads/none") is None
    clone.write(".git/config", '[remote "origin\n')
    with pytest.raises(GitError, match=r"\.git/config"):
        git.query(clone.top, "rev-parse", "--verify", "--quiet", "refs/heads/main")
    assert git.output(clone.top, "status") is None
