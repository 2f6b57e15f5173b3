"""A home directory as a sandbox sees it: its toolchains and caches, and none of its secrets.

Names that start with a dot are hidden, unless they are listed here or hold a program on PATH.
"""

import os
import re
from contextlib import suppress
from pathlib import Path

from loopx.kernel.model.repository_names import without_credentials
from loopx.sandbox.mounts import Mounts
from loopx_state import digest

_TOOLCHAINS = """
    .local/bin .local/lib .local/pipx .pyenv .virtualenvs .conda .nvm .volta .bun .deno
    .rustup .cargo/bin .sdkman .asdf .rbenv .rvm .ghcup .opam .dotnet .nix-profile
    .cache/ms-playwright .cache/puppeteer .cache/Cypress .config/git/ignore .config/git/attributes
""".split()

_MIXED = (".config", ".cache", ".local", ".local/share", ".local/state", ".cargo")
"""Many programs keep things there, so one that is let through doesn't bring the rest along."""

_CACHES = """
    .cache/pip .cache/uv .cache/pypoetry .cache/pre-commit .cache/go-build .cache/yarn .cache/node
    .cache/pnpm .cache/deno .npm .cargo/registry .cargo/git .m2/repository .gradle/caches
    .gradle/wrapper go/pkg .local/share/pnpm .local/share/uv .bun/install
""".split()

_SETTINGS = """
    .gitconfig .config/git/config .npmrc .yarnrc .config/pip/pip.conf .pip/pip.conf .condarc
    .config/uv/uv.toml .cargo/config.toml .config/go/env .m2/settings.xml .tool-versions
    .config/mise/config.toml .python-version
""".split()
"""They name mirrors and the like, and are copied without their passwords."""

_SECRETS = """
    .ssh .gnupg .netrc .git-credentials .pgpass .pypirc .password-store .vault-token
    .aws .azure .kube .docker .oci .fly .pulumi .terraform.d .config/gcloud .config/rclone
    .config/gh .config/hub .config/glab-cli .config/tea .config/git/credentials
    .cargo/credentials .cargo/credentials.toml .gem/credentials .local/share/uv/credentials
    .claude .claude.json .codex .gemini .qwen .copilot .cursor .config/github-copilot
    .config/opencode .local/share/opencode .config/goose .local/share/goose .local/share/amp
    .local/share/keyrings .local/share/kwalletd .local/share/python_keyring .local/share/pki
    .local/share/fish .local/share/atuin .local/share/containers .local/share/com.vercel.cli
    .local/share/loopx .mozilla snap
""".split()
"""Hidden wherever a link leads, and even inside a directory that is let through."""

_SECRET_LINE = r"""(?imx)
    ^(?![ \t]*\[[^=\n]*\][ \t\r]*$)  # without its heading, a section would join the one before
    .*(_auth|authorization|token|password|smtppass|secret|extraheader|api.?key).*$
"""
_SECRET_ELEMENT = r"(?is)<(value|[\w.-]*(?:token|password|passphrase|secret|key)[\w.-]*)>[^<]*</\1>"


def hide(mounts: Mounts, home: Path) -> None:
    """All but its toolchains and its ordinary files."""
    mounts.cover(home)
    for name in _SECRETS:
        mounts.forbid(home / name)
    for name in _MIXED:
        mounts.keep_closed(home / name)
    # One by one, so that a tool can make a directory of its own beside them.
    for folder in (home, home / ".local" / "share"):
        with suppress(OSError):
            for entry in folder.iterdir():
                if not entry.name.startswith("."):
                    mounts.reveal(entry)
    for name in _TOOLCHAINS:
        mounts.reveal(home / name)


def furnish(mounts: Mounts, home: Path, copies: Path, has_overlays: bool) -> None:
    """The caches and settings of the home directory that programs will use."""
    for cache in (home / name for name in _CACHES if (home / name).is_dir()):
        if has_overlays:
            mounts.overlay(cache.resolve() if mounts.shows(cache) else cache)
        elif cache.parent == home / "go":
            mounts.cover(cache.resolve())
    for name in _SETTINGS:
        if (home / name).is_file() and (copy := without_secrets(home / name, copies)):
            if not mounts.shows(home / name):
                mounts.cover(home / name, "--ro-bind", str(copy))
            if mounts.shows(real := (home / name).resolve()):  # as in a folder of dotfiles
                mounts.cover(real, "--ro-bind", str(copy))


def without_secrets(file: Path, copies: Path) -> Path | None:
    """A copy of a file of settings, if there is one."""
    try:
        text = without_credentials(os.fsdecode(file.read_bytes()))
    except OSError:
        return None
    secret = _SECRET_ELEMENT if file.suffix == ".xml" else _SECRET_LINE
    content = os.fsencode(re.sub(secret, "", text))
    if not (copy := copies / digest(content.hex())).exists():
        copies.mkdir(parents=True, exist_ok=True)
        (partial := copy.with_suffix(f".{os.getpid()}")).write_bytes(content)
        partial.replace(copy)
    return copy
