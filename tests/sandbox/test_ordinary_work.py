"""Usual tools, offline, as a set-up, in a run and as a check."""

import json
import os
import shutil
import sys
import sysconfig
import venv

import pytest

from sandbox.boxes import DONE, failed


def assert_lands(box, setup, check):
    box.project.clone.write(".gitignore", ".venv\nnode_modules\n__pycache__\n")
    box.project.clone.commit()
    assert box.register("--setup", setup, "--check", check)["passed"]
    assert not failed(box.probe({"check": check, "done": DONE}))
    assert box.project.landings() == ["t"]


@pytest.mark.parametrize("whose", ["set-up", "person"])
def test_a_virtual_environment(box, whose, monkeypatch):
    box.project.clone.write("test_it.py", "import installed\ndef test(tmp_path): assert tmp_path\n")
    packages = f".venv/lib/python{sysconfig.get_python_version()}/site-packages"
    # It borrows this environment's pytest.
    files = {"installed.py": "", "borrowed.pth": sysconfig.get_path("purelib")}
    pytest_ = "env PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {}python -m pytest -q"
    if whose == "set-up":
        installs = [f"echo '{text}' > {packages}/{name}" for name, text in files.items()]
        setup = " && ".join([f"{sys.executable} -m venv --without-pip .venv", *installs])
        assert_lands(box, setup, pytest_.format(".venv/bin/"))
    else:
        venv.create(box.app / ".venv", symlinks=True)
        for name, text in files.items():
            (box.app / packages / name).write_text(text)
        monkeypatch.setenv("PATH", f"{box.app}/.venv/bin:{os.environ['PATH']}")
        assert_lands(box, "true", pytest_.format(""))


@pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")
def test_npm(box):
    own, library = {"dependencies": {"lib": "file:lib"}}, {"version": "1.0.0"}
    packages = {"": own, "lib": library, "node_modules/lib": {"resolved": "lib", "link": True}}
    for name, content in {
        "package.json": own,
        "package-lock.json": {"lockfileVersion": 3, "packages": packages},
        "lib/package.json": library,
        "lib/index.js": 0,
    }.items():
        box.project.clone.write(name, json.dumps(content))
    box.write(".npmrc", "offline=true\naudit=false\nupdate-notifier=false")
    assert_lands(box, "npm ci", "node -e 'require(\"lib\")'")
