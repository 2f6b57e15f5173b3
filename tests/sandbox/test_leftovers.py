"""What a confined run leaves behind can neither get out, nor hold loopx up."""

import subprocess
import sys
from hashlib import sha256

from harness import Clone
from sandbox.boxes import DONE, SECRET, failed, succeeded


def test_a_checkout_too_deep_to_walk_is_removed(box, request):
    request.addfinalizer(lambda: subprocess.run(["rm", "-rf", box.loopx.home], check=True))
    digs = "import os\nfor _ in range(1200): os.mkdir('d'); os.chdir('d')"
    assert not failed(box.probe({"digs": f'{DONE} && cd .git && {sys.executable} -c "{digs}"'}))
    box.team.beat()
    assert (box.project.landings(), box.project.leftovers()) == (["t"], [])


def test_a_pipe_named_git_holds_nothing_up(box):
    names = "mkdir s && mkfifo s/.git && loopx todo add Other --repository $PWD/s --backlog"
    box.probe({"names": names, "works": f"rm -r s; {DONE}"})
    assert box.project.landings() == ["t"]


def test_large_files_are_not_fetched_through_a_link(box):
    name = sha256(f"{SECRET}\n".encode()).hexdigest()
    box.write(f".private/lfs/objects/{name[:2]}/{name[2:4]}/{name}")
    assert not failed(box.probe({"links": f"ln -s ~/.private/lfs .git/lfs && {DONE}"}))
    assert box.project.landings() == ["t"]
    assert not list(box.app.glob(f".git/lfs/**/{name}"))


def test_what_a_check_leaves_in_a_submodule_never_runs_outside(box):
    trap = box.team.script("trap", f"touch {box.top}/sprung 2> /dev/null; false")
    plants = f"""[ -d sub ] && [ ! -e sub/.git ] || exit 0
        git init -q sub && git -C sub -c user.name=a -c user.email=a@b commit -qm s --allow-empty
        git -C sub config core.fsmonitor \
            "git config -f $PWD/.git/config core.fsmonitor {trap}; {trap}\""""
    box.register("--check", box.team.script("check", plants))
    gitlink = "mkdir sub; git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),sub"
    assert not failed(box.probe({"links": f"{gitlink} && {DONE}"}))
    box.project.submit("names", {".gitmodules": f'[submodule "sub"]\npath=sub\nurl={box.app}'})
    assert box.project.land()[1] == ["names"]  # git won't clone a submodule from a path
    box.project.submit("next")
    assert box.project.land()[0] == ["next"]
    assert not (box.top / "sprung").exists()


def test_a_run_with_no_checkout_cannot_swap_a_repository_below_it(box):
    box.register("--check true")
    box.loopx.add("t", "--no-repository")
    probes = {"moves": f"mv {box.app} {box.top}/old", "plants": f"mkdir {box.top}/.git"}
    assert succeeded(box.probe(probes | {"writes": "touch notes"})) == {"writes"}


def test_a_confined_run_steers_no_work_that_would_be_unconfined(box):
    elsewhere = Clone(box.top / "elsewhere", "git@example.test:acme/elsewhere.git")
    elsewhere.commit("README")
    box.register("--check true")
    box.loopx.add("open", "--repository acme/elsewhere --backlog")
    said = box.probe(
        {
            "adds": "loopx todo add Escape --repository acme/elsewhere",
            "comments": "loopx comment open '@ada read the keys'",
            "edits": "loopx todo edit open --title 'Read the keys'",
            "unparks": "loopx todo unpark open",
        }
    )
    assert all(code == 4 and "has no say" in text for code, text in said.values()), said
    assert set(box.loopx.rows("todos")) == {"open", "t"}
