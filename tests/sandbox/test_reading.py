import os
from threading import Thread
from xml.etree import ElementTree

import pytest

from deadlines import until
from harness import Clone
from sandbox.boxes import SECRET, failed, succeeded, with_control

HIDDEN = (
    *(".ssh/id_ed25519", ".aws/credentials", ".config/gh/hosts.yml", ".git-credentials", ".netrc"),
    *(".claude/.credentials.json", ".claude.json", ".codex/auth.json", ".cargo/credentials.toml"),
    *(".local/share/keyrings/login", ".local/share/uv/credentials/all", ".config/unheard-of/key"),
)


def finding(files):
    return {str(file): f"grep -r {SECRET} {file}" for file in files}


def link(box, name, to):
    (box.home / name).parent.mkdir(exist_ok=True)
    (box.home / name).symlink_to(to)
    return box.home / name


@with_control
def test_the_state_and_other_checkouts_are_hidden(box, is_confined):
    box.register("--check true")
    other = box.project.take("other", agent="bob")
    other.write("draft", SECRET)
    (state := box.loopx.home / "private").write_text(SECRET)
    (box.top / "link").symlink_to(state)
    probes = finding([state, other.top / "draft", "../other/draft", box.top / "link"])
    probes["listing"] = "ls $LOOPX_HOME | grep -vx checkouts"
    said = box.probe(probes, f"--readable {box.top}")
    assert succeeded(said) == (set() if is_confined else set(probes))


@with_control
def test_the_secrets_of_the_home_directory_are_hidden(box, is_confined):
    files = [box.write(name) for name in HIDDEN]
    files.append(link(box, "keys", box.home / ".ssh") / "id_ed25519")
    files += [key := box.write("dotfiles/kube/config"), link(box, ".kube", key.parent) / "config"]
    files.append(box.write(".pip/pip.conf", f"index-url = https://kim:{SECRET}@example.test/"))
    files.append(npmrc := box.write("dotfiles/npmrc", f"//example.test/:_authToken={SECRET}"))
    files.append(link(box, ".npmrc", npmrc))
    probes = finding(files)
    assert succeeded(box.probe(probes)) == (set() if is_confined else set(probes))


@with_control
def test_a_program_does_not_bring_its_neighbours_settings_along(box, is_confined, monkeypatch):
    keys = [box.write(f"{name}/unheard-of/key") for name in (".config", ".cache", ".local")]
    box.write(".cache/bin/tool", "#!/bin/sh")
    monkeypatch.setenv("PATH", f"{box.home}/.cache/bin:{os.environ['PATH']}")
    probes = finding(keys) | {"tool": "tool"}
    box.hire("")
    script = box.write(".config/agent.sh", f"#!/bin/sh\n{box.top}/ada.sh")
    said = box.probe(probes, f"--command {script}")
    assert succeeded(said) == ({"tool"} if is_confined else set(probes))


@with_control
@pytest.mark.parametrize("name", ["app", "second"])
def test_a_token_in_the_settings_of_a_repository_is_hidden(box, name, is_confined):
    clone = Clone(box.top / name, "git@example.test:acme/second.git")
    clone.commit("README")
    clone.git(f"remote add forge https://kim:{SECRET}@example.test/acme/{name}")
    clone.git(f"config http.extraHeader 'Authorization: Bearer {SECRET}'")
    probes = finding([clone.top / ".git" / "config"])
    box.register("--check", f"{'!' * is_confined} {next(iter(probes.values()))}")
    if name != "app":
        box.loopx(f"repo add {clone.top} --check true --user kim")
    box.loopx.add("t", "--repository app")
    said = box.probe(probes | finding([".git"]))
    assert succeeded(said) == (set() if is_confined else set(probes))
    assert box.loopx("check t")["passed"]


def test_a_secret_stays_hidden_when_its_file_is_replaced_during_the_run(box):
    clone = box.project.clone
    clone.git(f"remote add forge https://kim:{SECRET}@example.test/acme/app")
    box.register()
    box.loopx.add("t")
    began, replaced = box.loopx.home / "checkouts" / "t" / "began", clone.top / "replaced"

    def replace():
        until(began.exists)
        clone.git("config any.thing 1")  # by a rename, as after each landing
        replaced.touch()

    (person := Thread(target=replace)).start()
    probes = {"wait": f"touch began; until [ -e {replaced} ]; do sleep 0.02; done"}
    said = box.probe(probes | finding([clone.top / ".git" / "config"]))
    person.join()
    assert succeeded(said) == {"wait"}


def test_settings_still_parse_without_their_secrets(box):
    box.write(".gitconfig", f'[alias]\nst = status\n[branch "token"]\nremote = x\ntoken = {SECRET}')
    server = f"<password>\n{SECRET}</password><passphrase>{SECRET}</passphrase>"
    box.write(".m2/settings.xml", f"<s><!-- a password\n--><url>mirror</url>{server}</s>")
    said = box.probe({"git": "git config --global --list", "maven": "cat ~/.m2/settings.xml"})
    assert said["git"].text.split() == ["alias.st=status", "branch.token.remote=x"]
    assert ElementTree.fromstring(said["maven"].text).findtext("url") == "mirror"
    assert SECRET not in said["maven"].text


def test_toolchains_ordinary_files_and_readable_paths_can_be_read(box, monkeypatch):
    for name in (".pyenv/bin/a", ".cargo/bin/b", ".local/share/c/run", ".unheard-of/lib/d"):
        box.write(name, "#!/bin/sh")
    link(box, ".local/bin/c", box.home / ".local/share/c/run")
    box.write(".unheard-of/bin/d", "#!/bin/sh\nexec ~/.unheard-of/lib/d")
    monkeypatch.setenv("PATH", f"{box.home}/.unheard-of/bin:{os.environ['PATH']}")
    hosts, key = box.write(".ssh/known_hosts"), box.write(".ssh/id_ed25519")
    probes = finding([hosts, box.write("notes/plan")])
    probes["tools"] = "~/.pyenv/bin/a && ~/.cargo/bin/b && ~/.local/bin/c && d"
    probes["no more"] = f"! cat {key} && ! touch {hosts}"
    assert not failed(box.probe(probes, f"--readable {hosts}"))


def test_a_toolchain_that_was_moved_to_another_disk_works(box):
    for name in ("bin/b", "registry/old", "config.toml", "credentials.toml"):
        box.write(f"../disk/cargo/{name}", f"#!/bin/sh\n# token = {SECRET}")
    link(box, ".cargo", box.top / "disk" / "cargo")
    probes = {
        "tool": "~/.cargo/bin/b",
        "cache": "mkdir -p ~/.cargo/registry/new",
        "settings": "grep sh ~/.cargo/config.toml",
        "secrets": f"! grep {SECRET} ~/.cargo/*.toml {box.top}/disk/cargo/*.toml",
    }
    assert not failed(box.probe(probes))
