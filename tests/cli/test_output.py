"""An answer that is cut short, and files that are whole or absent and never among the state."""

import io
import os
import resource
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from pathlib import Path

import pytest

from harness import PROGRAM, Loopx
from loopx.cli import app

CONTENT = b"0123456789\n" * 20_000
SAVING = ["report --html", "attachment t big --output", "export"]
every_saver = pytest.mark.parametrize("line", SAVING, ids=lambda line: line.split()[0])


@pytest.fixture
def store_kind():
    return "files"


@pytest.fixture
def loopx(loopx):
    loopx.add("t")
    loopx("attach t --user kim", loopx.file("big", CONTENT.decode()))
    return loopx


def printing_into(file, line, buffering=-1):
    """The exit code, and what was said on standard error."""
    stream = io.TextIOWrapper(open(file, "wb", buffering), write_through=not buffering)  # noqa: PTH123, SIM115
    with stream, redirect_stdout(stream), redirect_stderr(io.StringIO()) as errors:
        return app.run(shlex.split(line)), errors.getvalue()


@contextmanager
def size_limit(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def files_in(directory):
    found = (file for file in directory.rglob("*") if "cache" not in file.parts)
    return {file: file.read_bytes() for file in found if file.is_file()}


def test_no_way_of_printing_exits_zero_on_a_full_disk(loopx):
    for line in (
        *("todo list", "todo list --json", "status", "search t", "graph", "report --html -"),
        *("--help", "todo --help", "--version", "completion bash", "__complete bash 'loopx to'"),
        *("status --watch", "setup cron", "quota should-run --agent ada", "heartbeat --json"),
    ):
        code, said = printing_into("/dev/full", line)
        assert (code, said.count("No space left on device")) == (74, 1), line


def test_a_change_that_cannot_be_reported_is_stored_and_says_so(loopx):
    code, said = printing_into("/dev/full", "claim t --agent ada --json")
    assert code == 74 and "is stored" in said
    assert loopx.todo("t")["claimed_by"] == "ada"


def test_a_no_and_a_failure_keep_their_codes(loopx):
    assert printing_into("/dev/full", "todo show nope --json")[0] == 5
    loopx.claim("t")
    assert printing_into("/dev/full", "claim --agent bob")[0] == 1


@pytest.mark.parametrize("buffering", [-1, 0])
def test_a_short_write_is_noticed(loopx, buffering):
    with size_limit(100_000):
        code, said = printing_into("saved", "attachment t big --output -", buffering)
    assert code == 74 and "File too large" in said


@pytest.mark.parametrize("line", ["config get", "--help", "--version", "status --watch"])
def test_a_reader_that_stops_early_causes_no_error(loopx, line):
    read, write = os.pipe()
    os.close(read)
    assert printing_into(write, line) == (0, "")


def test_a_pipe_that_does_not_block_gets_everything(loopx):
    read, write = os.pipe()
    os.set_blocking(write, False)
    with os.fdopen(read, "rb", 0) as pipe, ThreadPoolExecutor() as pool:
        taken = pool.submit(lambda: b"".join(iter(lambda: pipe.read(64), b"")))
        assert printing_into(write, "attachment t big --output /dev/stdout") == (0, "")
        assert taken.result() == CONTENT


@pytest.mark.parametrize(
    ("line", "code"),
    [("todo list >&-", 74), ("setup cron 2>/dev/full", 0), ("todo add T --file - <&- 2>&-", 0)],
)
def test_a_closed_or_full_stream_is_no_bug(loopx, line, code):
    done = subprocess.run(f"{shlex.join(PROGRAM)} {line}", shell=True, capture_output=True)
    assert done.returncode == code and b"Traceback" not in done.stderr


@every_saver
def test_a_failed_write_leaves_things_as_they_were(loopx, line):
    loopx(line, "earlier")
    before = files_in(loopx.directory)
    for name in ("earlier", "new"):
        with size_limit(Path("earlier").stat().st_size - 100):
            assert loopx.raw(line, name)[0] in (2, 6)
    assert files_in(loopx.directory) == before


@every_saver
def test_no_name_leads_into_a_state_directory(loopx, line, monkeypatch):
    Path("other").mkdir()
    Loopx(loopx.directory / "other", monkeypatch).init()
    monkeypatch.chdir(loopx.directory)
    (loopx.home / "worktrees" / "t").mkdir(parents=True)
    (loopx.home / "blobs").rename("moved")
    links = {"ledger": "ledgers/todos.jsonl", "dangling": "new", "folder": "cache"}
    for name, target in links.items():
        Path(name).symlink_to(loopx.home / target)
    (loopx.home / "worktrees" / "t" / "up").symlink_to(loopx.home)
    (loopx.home / "blobs").symlink_to(loopx.directory / "moved")
    before = files_in(loopx.directory)
    for name in (
        *(".loopx/ledgers/todos.jsonl", ".loopx/store", f"{loopx.home}/new", "other/.loopx/new"),
        *("ledger", "dangling", "folder/new", "folder/../new", "moved/new", ".loopx/blobs/new"),
        *(f".loopx/worktrees/{rest}" for rest in ("new", "none/new", "t/../../new", "t/up/new")),
    ):
        code, _, said = loopx.raw(line, name)
        assert code in (2, 3) and "state directory" in said, name
    assert files_in(loopx.directory) == before


@every_saver
def test_a_file_may_go_where_an_agent_works(loopx, line):
    for place in ("checkouts/t", "worktrees/t", "scratch/ada"):
        (loopx.home / place).mkdir(parents=True)
        loopx(line, loopx.home / place / "saved")
        assert (loopx.home / place / "saved").stat().st_size


def test_a_home_of_another_name_is_closed_unless_it_has_other_uses(loopx, monkeypatch):
    loopx.home.rename("state")
    Path("alias").symlink_to("state")
    monkeypatch.setenv("LOOPX_HOME", "alias")
    loopx.text("report --html state/r.html", exit=2)
    loopx.file("state/mine.txt", "")
    loopx.text("report --html state/r.html")
    for name in ("store", "ledgers/todos.jsonl"):
        loopx.text(f"report --html state/{name}", exit=2)


def test_a_hard_link_to_a_ledger_leaves_the_ledger_whole(loopx):
    before = loopx.ledgers()
    Path("r.html").hardlink_to(loopx.home / "ledgers" / "todos.jsonl")
    loopx("report --html r.html")
    assert loopx.ledgers() == before and b"<html" in Path("r.html").read_bytes()


def test_setup_follows_no_link_into_the_state(loopx):
    (loopx.directory / "CLAUDE.md").symlink_to(loopx.home / "ledgers" / "todos.jsonl")
    assert "state directory" in loopx.fails(2, "setup claude-code --agent-name ada")["message"]


def test_a_replaced_file_keeps_its_link_and_its_permissions(loopx):
    (real := loopx.file("x" * 255, "old")).chmod(0o660)
    (link := Path("r.html")).symlink_to(real)
    size = loopx("report --html r.html")["bytes"]
    assert link.is_symlink() and (real.stat().st_size, real.stat().st_mode & 0o777) == (size, 0o660)


def test_a_pipe_or_a_descriptor_is_written_through(loopx):
    os.mkfifo("pipe")
    with ThreadPoolExecutor() as pool:
        taken = pool.submit(Path("pipe").read_bytes)
        try:
            loopx("attachment t big --output pipe")
        finally:
            with suppress(OSError):  # frees the reader if nothing was written
                os.close(os.open("pipe", os.O_WRONLY | os.O_NONBLOCK))
    assert taken.result() == CONTENT and Path("pipe").is_fifo()
    with Path("held").open("w+b") as held:
        loopx(f"attachment t big --output /dev/fd/{held.fileno()}")
        assert held.read() == CONTENT


def test_a_heartbeat_reports_to_a_terminal_that_lacks_a_letter(loopx):
    loopx("agent set ada --command /nowhere/café --user maria")
    with Path("out").open("w", encoding="ascii") as file, redirect_stdout(file):
        assert app.run(["heartbeat"]) == 0
    assert "caf\\xe9" in Path("out").read_text()
