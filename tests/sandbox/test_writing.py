import tempfile
from pathlib import Path

import pytest

from loopx.sandbox import support
from sandbox.boxes import failed, with_control


@with_control
def test_a_run_writes_only_its_checkout_and_what_it_was_allowed(box, is_confined):
    box.register("--check true")
    other, allowed = box.project.take("other", agent="bob").top, box.write("data/set").parent
    with tempfile.TemporaryDirectory(dir="/tmp") as shared:
        files = [
            *(box.top / "new", box.app / "README", box.app / ".git" / "description"),
            *(box.loopx.home / "new", other / "README", Path(shared, "new")),
            *map(box.write, (".bashrc", ".gitconfig", "notes/plan", ".local/bin/tool")),
        ]
        probes = {
            "checkout": "echo mine > new",
            "tmp": 'file=$(mktemp) && echo mine > "$file" && rm "$file"',
            "writable": f"echo mine > {allowed}/new",
            "beyond": "\n".join(f"echo '# overstep' >> {file}" for file in files) + "\ntrue",
        }
        box.write(".gitconfig", "[user]")
        assert not failed(box.probe(probes, f"--writable {allowed}"))
        changed = [file for file in files if file.exists() and "overstep" in file.read_text()]
    assert changed == ([] if is_confined else files)
    assert (allowed / "new").exists() and (other.with_name("t") / "new").exists()


@with_control
def test_caches_work_but_poison_nobody(box, is_confined):
    cached = [box.write(f"{name}/old", "good") for name in (".cache/pip", ".npm", "go/pkg/mod")]
    probes = {
        str(n): f"mkdir -p {file.parent} && echo bad > {file} && grep bad {file}"
        for n, file in enumerate(cached)
    }
    box.write(".local/share/tool/old")
    probes["new"] = "mkdir -p ~/.cache/new ~/.local/share/new ~/.config/new ~/.cargo/registry"
    if support.here().has_overlays:
        probes = {"warm": f"grep good {cached[0]}"} | probes
    assert not failed(box.probe(probes))
    assert {file.read_text() for file in cached} == {"good\n" if is_confined else "bad\n"}
    assert (box.home / ".cache" / "new").exists() is not is_confined


@with_control
def test_a_run_with_no_checkout_leaves_the_repository_and_the_state_alone(box, is_confined):
    box.register("--check true")
    box.loopx.add("t", "--no-repository")
    files = [box.app / "new", box.app / ".git" / "new", box.loopx.home / "new"]
    box.probe({"writes": "\n".join(f"touch {file}" for file in files)})
    assert [file.exists() for file in files] == [not is_confined] * len(files)


@pytest.mark.parametrize("allowed", [False, True])
def test_working_in_the_home_directory_does_not_open_it(box, allowed):
    profile = box.write(".bashrc", "# mine")
    box.register("--check true")
    box.loopx.add("t", "--no-repository")
    flags = f"--dir {box.home}" + (f" --writable {box.home}" if allowed else "")
    box.probe({"profile": "echo overstep >> .bashrc"}, flags)
    assert ("overstep" in profile.read_text()) is allowed
