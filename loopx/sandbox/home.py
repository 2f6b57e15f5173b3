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
    .local/bin .local/lib .local/share .local/pipx .pyenv .virtualenvs .conda .nvm .volta .bun .deno
    .rustup .cargo/bin .sdkman .asdf .rbenv .rvm .ghcup .opam .dotnet .nix-profile
    .cache/ms-playwright .cache/puppeteer .cache/Cypress .config/git/ignore .config/git/attributes
""".split()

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

_SECRET_LINE = r"(?im)^.*(_auth|authorization|token|password|secret|extraheader|api.?key).*$"


def add(mounts: Mounts, home: Path, copies: Path, has_overlays: bool) -> None:
    mounts.cover(home)
    for name in _SECRETS:
        mounts.forbid(home / name)
    with suppress(OSError):
        for entry in home.iterdir():
            if not entry.name.startswith("."):
                mounts.reveal(entry)
    for name in _TOOLCHAINS:
        mounts.reveal(home / name)
    for cache in (home / name for name in _CACHES if (home / name).is_dir()):
        if has_overlays:
            mounts.overlay(cache.resolve() if mounts.shows(cache) else cache)
        elif cache.parent == home / "go":
            mounts.cover(cache.resolve())
    for name in _SETTINGS:
        if copy := without_secrets(home / name, copies):
            mounts.cover(home / name, "--ro-bind", str(copy))


def without_secrets(file: Path, copies: Path) -> Path | None:
    """A copy of a file of settings, if there is one."""
    try:
        text = without_credentials(os.fsdecode(file.read_bytes()))
    except OSError:
        return None
    content = os.fsencode(re.sub(_SECRET_LINE, "", text))
    if not (copy := copies / digest(content.hex())).exists():
        copies.mkdir(parents=True, exist_ok=True)
        (partial := copy.with_suffix(f".{os.getpid()}")).write_bytes(content)
        partial.replace(copy)
    return copy
