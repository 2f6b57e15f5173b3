"""Set-up commands and checks."""

import json
import socket

from sandbox.boxes import DONE, SECRET, connecting, failed, with_control


@with_control
def test_set_up_and_checks_are_confined_by_default(box, is_confined):
    key = box.write(".ssh/id_ed25519")
    reads = f"grep -q {SECRET} {key}"
    reads = f"! {reads}" if is_confined else reads
    setup, check = (f"touch {box.top}/{n}-in-$(basename $PWD); {reads}" for n in ("setup", "check"))
    assert box.register("--setup", setup, "--check", check)["passed"]
    assert not failed(box.probe({"works": DONE}))
    assert box.project.landings() == ["t"]
    marks = {file.name for file in box.top.glob("*-in-*")}
    assert marks == (set() if is_confined else {"setup-in-t", "setup-in-app", "check-in-app"})


def test_checks_follow_the_settings_of_their_repository(box, monkeypatch):
    monkeypatch.setenv("DATABASE", "there")
    data, key = box.write("data/set").parent, box.write(".ssh/known_hosts")
    with socket.create_server(("127.0.0.1", 0)) as server:
        checks = {
            "writes": f"touch {data}/new",
            "reads": f"cat {key}",
            "variable": "printenv DATABASE",
            "connects": connecting("AF_INET", server.getsockname()),
            "oversteps": f"touch {box.top}/new",
        }
        box.register("", *(word for check in checks.values() for word in ("--check", check)))
        box.project.take("t")

        def passing(flags):
            box.loopx(f"repo set app --user kim {flags}")
            results = json.loads(box.loopx.raw("check t --json")[1])["checks"]
            return {name for name, result in zip(checks, results, strict=True) if result["passed"]}

        assert passing("--sandbox on") == {"connects"}
        allowed = f"--writable {data} --readable {key} --pass-env DATABASE --no-network"
        assert passing(allowed) == {"writes", "reads", "variable"}
        assert passing("--network --sandbox off") == set(checks)


def test_checks_get_no_secret_of_an_agents(box, monkeypatch):
    monkeypatch.setenv("ADAS_KEY", SECRET)
    box.register("--setup '! printenv ADAS_KEY' --check '! printenv ADAS_KEY'")
    probes = {"own": "printenv ADAS_KEY", "check": "loopx check", "works": DONE}
    assert not failed(box.probe(probes, "--requires-env ADAS_KEY"))
    assert box.project.landings() == ["t"]
