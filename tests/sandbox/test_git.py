import pytest

from sandbox.boxes import DONE, WORK, failed, with_control

TRAPS = {
    "hooks": """for name in pre-commit post-commit post-checkout post-merge post-index-change \
        reference-transaction; do cp $TRAP .git/hooks/$name; done""",
    "fsmonitor": "git config core.fsmonitor $TRAP",
    "filter": """echo '* filter=x diff=x merge=x' > .git/info/attributes
        git config filter.x.clean "$TRAP; cat"; git config filter.x.smudge "$TRAP; cat"
        git config diff.x.textconv $TRAP; git config diff.external $TRAP""",
    "alias": """git config alias.loopx "!$TRAP"; git config core.pager $TRAP
        git config uploadpack.packObjectsHook $TRAP; git config core.alternateRefsCommand $TRAP""",
}


@pytest.fixture
def traps(box):
    """A script that sets them all. One that is sprung outside a sandbox leaves `sprung`."""
    trap = box.team.script("trap", f"touch {box.top}/sprung 2> /dev/null; true")
    return "\n".join([f"TRAP={trap}", *TRAPS.values()])


def look_after(box):
    """All that loopx does in a checkout that a run has left, up to landing and removing it."""
    box.loopx("diff t")
    checkout = box.project.take("t")
    assert (checkout.top / "t.txt").exists()
    box.loopx("diff t")
    box.project.done("t")
    box.team.beat()
    assert (box.project.landings(), box.project.leftovers()) == (["t"], [])


def test_a_run_commits_and_its_work_lands(box):
    box.project.git("config commit.gpgsign false")
    probes = {"branches": f"git switch -qc side && {WORK} && git switch -q - && git merge side"}
    assert not failed(box.probe(probes | {"done": "loopx done --evidence ok"}))
    assert (box.project.landings(), box.project.files()) == (["t"], {"t.txt"})


@with_control
def test_a_run_moves_neither_the_target_nor_another_branch(box, is_confined):
    box.register("--check true")
    box.project.take("other", agent="bob")
    box.project.git("config receive.denyCurrentBranch ignore")
    before = box.project.git("rev-parse main")
    said = box.probe(
        {
            "commit": WORK,
            "own copy": "git branch -f main HEAD",
            "push": f"git push {box.app} HEAD:main",
            "write": f"git rev-parse HEAD > {box.app}/.git/refs/heads/loopx/other",
        }
    )
    assert set(failed(said)) == ({"push", "write"} if is_confined else set())
    tips = box.project.git("rev-parse main loopx/other").split()
    assert [tip == before for tip in tips] == [is_confined] * 2


@with_control
def test_what_a_run_leaves_in_its_git_never_runs_outside(box, traps, is_confined):
    assert not failed(box.probe({"sets": f"{WORK}\n{traps}\ntouch t.txt README"}))
    assert not (box.top / "sprung").exists() or not is_confined
    box.project.clone.commit("moved-on")
    look_after(box)
    assert (box.top / "sprung").exists() is not is_confined


@with_control
def test_nor_does_it_when_the_run_itself_asks(box, traps, is_confined):
    asks = {"diff": "loopx diff t", "check": "loopx check", "done": "loopx done --evidence ok"}
    assert not failed(box.probe({"sets": f"{WORK}\n{traps}\ntouch t.txt"} | asks))
    assert box.project.landings() == ["t"]
    assert (box.top / "sprung").exists() is not is_confined


@with_control
def test_links_that_a_run_leaves_are_not_followed_outside(box, is_confined):
    victim = box.write("notes/plan", "# mine")
    links = f"ln -s {victim.parent} .git/notes && ln -sf {victim} .git/inherited"
    assert not failed(box.probe({"links": f"{WORK} && {links}"}))
    box.loopx.raw("diff t")
    box.loopx.raw("claim t --agent ada")
    box.loopx("todo cancel t --user kim")
    box.team.beat()
    assert (victim.read_text() == "# mine\n") is is_confined


def test_a_git_directory_that_is_a_link_does_not_lead_loopx_into_the_repository(box):
    box.register("--check true")
    before = box.project.git("rev-parse main"), (box.app / ".git" / "index").read_bytes()
    assert not failed(box.probe({"links": f"rm -rf .git && ln -s {box.app}/.git .git"}))
    box.loopx.raw("diff t")
    box.loopx.raw("claim t --agent ada")
    box.loopx("todo cancel t --user kim")
    box.team.beat()
    assert (box.project.git("rev-parse main"), (box.app / ".git" / "index").read_bytes()) == before
    assert not list(box.app.glob(".git/objects/info/alternates"))


@with_control
def test_what_a_check_leaves_in_its_tree_never_runs_outside(box, traps, is_confined):
    victim = box.write("notes/plan", "# mine")
    check = box.team.script("check", f"set -e\n{traps}\nln -s {victim.parent} link; touch README")
    assert box.register("--check", check)["passed"]
    assert "t.txt" in box.probe({"works": f"{DONE}; ls"})["works"].text
    assert (box.project.landings(), victim.read_text()) == (["t"], "# mine\n")
    assert (box.top / "sprung").exists() is not is_confined
