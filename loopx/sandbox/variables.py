"""The environment of a confined process: a short base, and what a person has named."""

import os
import re
from collections.abc import Collection

from loopx.kernel.model.repository_names import without_credentials
from loopx.kernel.model.secrets import is_secret

_BASE = r"""(?x)
    HOME|USER|LOGNAME|SHELL|TERM|LANG|LANGUAGE|LC_\w+|TZ|CI|NO_COLOR
    |(?i:(HTTPS?|ALL|NO)_PROXY)|SSL_CERT_(FILE|DIR)|\w+_CA_BUNDLE|NODE_EXTRA_CA_CERTS|GIT_SSL_CAINFO
    |VIRTUAL_ENV|CONDA_PREFIX|PYENV_(ROOT|VERSION)|NVM_DIR|VOLTA_HOME|RUSTUP_(HOME|TOOLCHAIN)
    |JAVA_HOME|GOROOT|GOPROXY|ASDF_DIR
    |PIP_(INDEX_URL|EXTRA_INDEX_URL|FIND_LINKS|CERT|TRUSTED_HOST)|UV_(\w*INDEX\w*|NATIVE_TLS)
    |(?i:NPM_CONFIG_REGISTRY)
"""

_FIXED = {
    "TMPDIR": "/tmp",
    "POETRY_VIRTUALENVS_IN_PROJECT": "true",  # a cache lasts no longer than its sandbox
    "UV_LINK_MODE": "copy",
    # There is no key inside. The commit that lands is signed outside.
    "GIT_CONFIG_COUNT": "2",
    "GIT_CONFIG_KEY_0": "commit.gpgsign",
    "GIT_CONFIG_VALUE_0": "false",
    "GIT_CONFIG_KEY_1": "tag.gpgsign",
    "GIT_CONFIG_VALUE_1": "false",
}


def confined(named: Collection[str], secrets: Collection[str]) -> dict[str, str]:
    """`secrets` are all agents', and pass only if they are `named`."""
    base = {
        name: without_credentials(value)
        for name, value in os.environ.items()
        if re.fullmatch(_BASE, name) and name not in secrets and not is_secret(name)
    }
    own = {n: os.environ[n] for n in named if n in os.environ and not n.startswith("LOOPX_")}
    return base | _FIXED | own
