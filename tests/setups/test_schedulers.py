import os
import plistlib
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from deadlines import until
from harness import MAY_SKIP, Loopx
from loopx.kernel import workspace
from loopx.kernel.model.actors import Actor
from loopx.kernel.model.records import Extension, ProviderKind
from processes import popen

BIN = str(Path(sys.executable).parent)
SCHEDULERS = ["cron", "systemd", "launchd"]


@pytest.fixture
def awkward(tmp_path, monkeypatch):
    """One todo for an agent that needs a secret, in a directory whose name is full of syntax."""
    directory = tmp_path / 'it\'s 100% "$HOME" \\%n #1 <&é>'
    directory.mkdir()
    monkeypatch.setenv("PATH", f"{BIN}:/usr/bin:/bin")
    loopx = Loopx(directory, monkeypatch)
    loopx.use_real_clock()
    for line in ("init", "goal add Ship --id g", "agent add ada", "todo add t --id t"):
        loopx(line)
    loopx("agent set ada --command 'loopx done --evidence ok' --requires-env KEY --user kim")
    loopx.file("secrets", "KEY=hunter22\n")
    return loopx


def as_cron_reads(line):
    """crontab(5): five fields, and then a command that ends at a % with no backslash."""
    command = re.split(r"(?<!\\)%", line.split(maxsplit=5)[5])[0]
    return command.replace("\\%", "%")


def test_the_cron_line_works_with_crons_bare_environment(awkward):
    code, line, warnings = awkward.raw("setup cron --env-file secrets")
    assert (code, line.count("\n"), warnings) == (0, 1, "")
    subprocess.run(["/bin/sh", "-c", as_cron_reads(line)], env={}, cwd="/", check=True)
    assert awkward.todo("t")["status"] == "done"


@pytest.mark.skipif(
    MAY_SKIP and not shutil.which("systemd-analyze"), reason="systemd isn't installed"
)
def test_systemd_accepts_the_unit(awkward, tmp_path):
    unit = tmp_path / "heartbeat.service"
    unit.write_text(awkward("setup systemd --env-file secrets")["entry"])
    checked = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert checked.returncode == 0
    assert unit.name not in checked.stdout + checked.stderr


def test_installing_twice_and_removing_keeps_the_rest_of_the_crontab(loopx, monkeypatch):
    table = loopx.file("table", "0 0 * * * mine\n")
    fake = f'#!/bin/sh\nif [ "$1" = -l ]; then cat {table}; else t=$(cat); echo "$t" >{table}; fi'
    loopx.file("crontab", fake).chmod(0o755)
    monkeypatch.setenv("PATH", f"{loopx.directory}:{BIN}:/usr/bin:/bin")
    entry = loopx("setup cron")
    for _ in range(2):
        subprocess.run(entry["install"], shell=True, check=True, capture_output=True)
        assert table.read_text() == f"0 0 * * * mine\n{entry['entry']}\n"
    subprocess.run(loopx.text("setup cron --undo"), shell=True, check=True)
    assert table.read_text() == "0 0 * * * mine\n"


@pytest.mark.parametrize("scheduler", SCHEDULERS)
def test_no_secret_is_printed(awkward, monkeypatch, scheduler):
    for name in ("KEY", "PGPASSWORD"):
        monkeypatch.setenv(name, "hunter22")
    for flags in ("", "--json", "--undo", "--env-file secrets", "--env-file secrets --json"):
        assert "hunter22" not in awkward.text(f"setup {scheduler} {flags}")
    assert "put KEY, PGPASSWORD in an --env-file" in awkward.text(f"setup {scheduler}")


def test_an_entry_for_one_agent_is_another_entry(loopx):
    team, one = loopx("setup systemd"), loopx("setup systemd --agent ada")
    assert "heartbeat --loop --agent ada" in one["entry"]
    assert "setup systemd --agent ada" in one["install"]
    assert team["name"] != one["name"]


def test_a_long_path_is_cut_to_what_cron_takes(loopx, monkeypatch):
    folders = [loopx.directory / f"{n}{'x' * 100}" for n in range(10)]
    for folder in folders:
        folder.mkdir()
    loopx.file(f"{folders[7].name}/my-agent", "").chmod(0o755)
    loopx("agent set ada --command my-agent --user kim")
    monkeypatch.setenv("PATH", os.pathsep.join([*map(str, folders), "/usr/bin"]))
    assert f"PATH={folders[7]}:/usr/bin " in loopx("setup cron")["entry"]


@pytest.mark.parametrize("scheduler", SCHEDULERS)
def test_what_no_entry_can_hold_is_refused(loopx, scheduler):
    file = loopx.file("two\nlines", "")
    assert "control character" in loopx.fails(2, f"setup {scheduler} --env-file", file)["message"]
    assert "no file" in loopx.fails(2, f"setup {scheduler} --env-file missing")["message"]


@pytest.mark.parametrize("scheduler", SCHEDULERS)
def test_an_entry_keeps_the_name_of_the_host(loopx, monkeypatch, scheduler):
    monkeypatch.setenv("LOOPX_HOST", "north")
    assert re.search(r"LOOPX_HOST(=|</key>\s*<string>)north", loopx.text(f"setup {scheduler}"))


def test_the_launch_agent_works_with_only_what_its_plist_gives(awkward):
    job = plistlib.loads(awkward.text("setup launchd --env-file secrets").encode())
    assert job["KeepAlive"] is job["AbandonProcessGroup"] is True
    assert Path(job["StandardErrorPath"]).is_absolute()
    process = popen(
        job["ProgramArguments"], job["EnvironmentVariables"], cwd=job["WorkingDirectory"]
    )
    until(lambda: awkward.todo("t")["status"] == "done")
    process.terminate()
    assert process.wait() == 0


LAUNCHCTL = """#!/bin/sh
case $1 in
  bootstrap) [ ! -e loaded ] && cp "$3" loaded ;;
  bootout) [ -e loaded ] && touch leaving ;;
  print) [ -e loaded ] && { [ ! -e leaving ] || rm loaded leaving; } ;;
esac
"""
"""A job that was booted out is still there for a moment, and can't be loaded meanwhile."""


def test_a_launch_agent_is_installed_over_itself_and_removed(loopx, monkeypatch):
    for name, script in {"launchctl": LAUNCHCTL, "sleep": "#!/bin/sh\n"}.items():
        loopx.file(name, script).chmod(0o755)
    monkeypatch.setenv("PATH", f"{loopx.directory}:{BIN}:/usr/bin:/bin")
    monkeypatch.setenv("HOME", str(loopx.directory))
    entry, loaded = loopx("setup launchd"), loopx.directory / "loaded"
    for _ in range(2):
        subprocess.run(entry["install"], shell=True, check=True, capture_output=True)
        assert loaded.read_text() == f"{entry['entry']}\n"
    installed = loopx.directory / "Library" / "LaunchAgents"
    label = plistlib.loads(loaded.read_bytes())["Label"]
    assert [file.name for file in installed.iterdir()] == [f"{label}.plist"]
    subprocess.run(entry["remove"], shell=True, check=True)
    assert not loaded.exists() and not list(installed.iterdir())


def test_cron_on_macos_is_warned_of_the_keychain(loopx, monkeypatch):
    assert "Keychain" not in loopx.text("setup cron")
    monkeypatch.setattr(sys, "platform", "darwin")
    assert "loopx setup launchd" in loopx.text("setup cron")


def test_a_providers_token_is_asked_for_too(loopx, monkeypatch):
    monkeypatch.setenv("NTFY_TOKEN", "hunter22")
    assert "NTFY_TOKEN" not in loopx.text("setup cron")
    provider = Extension("ntfy", ProviderKind.NOTIFICATION, enabled=True, secrets=("NTFY_TOKEN",))
    with workspace.find().transaction(Actor(user="kim"), "extension enable") as tx:
        tx.put(provider)
    assert "put NTFY_TOKEN in an --env-file" in loopx.text("setup cron")
