"""Variables, other processes, and servers."""

import socket

import pytest

from sandbox.boxes import SECRET, connecting, failed, succeeded, with_control


@with_control
def test_a_run_gets_only_the_variables_that_it_was_given(box, is_confined, monkeypatch):
    given = ["ADAS_KEY", "PASSED", "LANG"]
    kept = ["BOBS_KEY", "GH_TOKEN", "PGPASSWORD", "SSH_AUTH_SOCK", "UNHEARD_OF", "TZ"]
    for name in (*given, *kept):
        monkeypatch.setenv(name, "C" if name == "LANG" else f"{name}-value")
    if box.loopx.url:
        monkeypatch.setenv("LOOPX_STORE", box.loopx.url)
        kept.append("LOOPX_STORE")
    monkeypatch.setenv("PIP_INDEX_URL", f"https://kim:{SECRET}@example.test/simple")
    box.loopx("agent set bob --requires-env BOBS_KEY --requires-env TZ --user kim")
    probes = {name: f"printenv {name}" for name in (*given, *kept)}
    probes["in an address"] = f"printenv PIP_INDEX_URL | grep {SECRET}"
    probes["of its parent"] = "grep -qa UNHEARD_OF= /proc/$PPID/environ"
    box.team.is_cold = True  # or /proc would show the variables of an earlier test
    said = box.probe(probes, "--requires-env ADAS_KEY --pass-env PASSED")
    assert succeeded(said) == set(given if is_confined else probes)


@with_control
def test_a_run_neither_sees_nor_signals_a_process_outside(box, is_confined, start_process):
    outside = start_process()
    probes = {
        "sees": f"grep -qa 'input()' /proc/{outside.pid}/cmdline",
        "reaches": f"kill -0 {outside.pid}",
        "ends": f"grep -qa 'input()' /proc/{outside.pid}/cmdline && kill {outside.pid}",
    }
    assert succeeded(box.probe(probes)) == (set() if is_confined else set(probes))
    assert (outside.poll() is None) is is_confined


@with_control
def test_a_socket_in_a_shared_directory_is_out_of_reach(box, is_confined, tmp_path_factory):
    address = str(tmp_path_factory.mktemp("agent") / "s")
    with socket.create_server(address, family=socket.AF_UNIX):
        said = box.probe({"connects": connecting("AF_UNIX", address)})
    assert bool(failed(said)) is is_confined


@pytest.mark.parametrize("flags", ["", "--no-network"])
def test_the_network_can_be_taken_from_a_run_and_its_checks(box, flags):
    with socket.create_server(("127.0.0.1", 0)) as server:
        connects = connecting("AF_INET", server.getsockname())
        box.register("--check", connects)
        said = box.probe({"connects": connects, "loopx": "loopx todo show t"}, flags)
        assert set(failed(said)) == ({"connects"} if flags else set())
        box.loopx("check t", exit=1 if flags else 0)
