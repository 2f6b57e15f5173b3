"""Diffs as git really prints them."""

import html
import re

import pytest

from dashboard.serving import words
from harness import Clone
from loopx.dashboard import diffs, pages
from loopx.git import merges


@pytest.fixture
def clone(tmp_path):
    return Clone(tmp_path / "app", "git@example.test:acme/app.git")


def changed(clone, files, *flags):
    for name, content in files.items():
        (clone.top / name).write_bytes(content.encode())
    clone.git("add -A")
    return clone.git(" ".join([*merges.diff_arguments(False), "--cached", *flags])).decode()


def plain(line):
    return line.kind, line.old, line.new, html.unescape(re.sub("<[^>]+>", "", line.text))


def test_lines_are_numbered_and_coloured_and_stay_text(clone):
    changed(clone, {"a.py": 'x = """\n-- one\nsame\n"""\n'})
    clone.git("commit -qm first")
    (file,) = diffs.files(changed(clone, {"a.py": 'x = """\n++ <b>\u202e\nsame\n"""\n\tpass\r'}))
    lines = list(file.lines())
    assert (file.name, file.added, file.removed) == ("a.py", 2, 1)
    assert [plain(line) for line in lines[2:]] == [
        ("removed", 2, None, "-- one"),
        ("added", None, 2, "++ <b>\\u202e"),
        ("same", 3, 3, "same"),
        ("same", 4, 4, '"""'),
        ("added", None, 5, "    pass\\r"),
        ("note", None, None, "No newline at end of file"),
    ]
    assert lines[4].text == '<span class="t-s2">same</span>' and "t-k" in lines[6].text


@pytest.mark.parametrize("flags", ["", "--no-prefix"])
def test_every_kind_of_file_has_its_name(clone, flags):
    changed(clone, {"gone.txt": "old\n", "from.txt": "a\nb\nc\n"})
    clone.git("commit -qm first")
    clone.git("rm -q gone.txt")
    clone.git("mv from.txt 'moved to here.txt'")
    new = {"with space.bin": "\0", "empty": "", "é b.txt": "diff --git a/x b/x\n"}
    files = {file.name: file for file in diffs.files(changed(clone, new, flags))}
    assert set(files) == {*new, "gone.txt", "moved to here.txt"}
    assert files["moved to here.txt"].notes == ["rename from from.txt"]
    assert "Binary" in files["with space.bin"].notes[-1]


def test_a_large_diff_comes_a_file_at_a_time(clone, monkeypatch):
    monkeypatch.setattr(diffs, "OPEN_LINES", 5)
    text = changed(clone, {"a.txt": "small\n", "b.txt": "large\n" * 5})
    page = pages.diff(text, {"id": "t"})
    assert "small" in page and "large" not in page and "/diff?id=t&amp;file=b.txt" in page
    assert words(pages.diff(text, {"id": "t", "file": "b.txt"})).count("large") == 5
