"""The programs that speak the Agent Client Protocol, and that loopx knows by name."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

from loopx.kernel.model.records import Adapter
from loopx.runner.adapters.protocol import Folder, Login

_PROVIDERS = """
    ANTHROPIC_API_KEY OPENAI_API_KEY OPENROUTER_API_KEY GOOGLE_API_KEY GOOGLE_GENERATIVE_AI_API_KEY
"""
"""For the programs that work with any. Another provider's key needs --requires-env."""


class Preset(NamedTuple):
    program: str = ""
    argument: str = ""
    """What makes it speak the protocol."""
    model: str = ""
    """The option or the variable that names its model. Without one, it is asked in the session."""
    login: Login = Login()
    variables: Mapping[str, str] = MappingProxyType({})
    """What it needs to work unattended, unless the person has set them."""


def _folder(name: str, credentials: str = "", settings: str = "") -> Folder:
    return Folder(name, credentials.split(), settings.split())


PRESETS = {
    Adapter.GEMINI: Preset(
        "gemini",
        "--acp",
        "--model",
        Login(
            """GEMINI_API_KEY GEMINI_MODEL GOOGLE_API_KEY GOOGLE_GEMINI_BASE_URL
            GOOGLE_CLOUD_PROJECT GOOGLE_CLOUD_LOCATION GOOGLE_GENAI_USE_VERTEXAI""".split(),
            [
                _folder(
                    ".gemini",
                    "oauth_creds.json gemini-credentials.json",
                    "settings.json .env GEMINI.md agents commands extensions policies skills",
                )
            ],
        ),
        {"GEMINI_CLI_TRUST_WORKSPACE": "true"},  # each todo's checkout is new to it
    ),
    Adapter.OPENCODE: Preset(
        "opencode",
        "acp",
        login=Login(
            [*_PROVIDERS.split(), "OPENCODE_API_KEY"],
            [
                _folder(".local/share/opencode", "auth.json"),
                _folder(
                    ".config/opencode",
                    settings="""opencode.json opencode.jsonc config.json AGENTS.md
                    agent agents command commands plugin plugins skills""",
                ),
            ],
        ),
        # Or it would end its turn at the first thing that it is denied.
        variables={"OPENCODE_CONFIG_CONTENT": '{"experimental": {"continue_loop_on_deny": true}}'},
    ),
    Adapter.GOOSE: Preset(
        "goose",
        "acp",
        "GOOSE_MODEL",
        Login(
            [*_PROVIDERS.split(), "GOOSE_PROVIDER", "GOOSE_MODEL", "GOOSE_DISABLE_KEYRING"],
            [
                _folder(".local/share/goose"),
                _folder(
                    ".config/goose",
                    "secrets.yaml",
                    "config.yaml permission.yaml .goosehints custom_providers prompts",
                ),
            ],
        ),
    ),
    Adapter.COPILOT: Preset(
        "copilot",
        "--acp",
        "--model",
        Login(
            """COPILOT_GITHUB_TOKEN COPILOT_MODEL COPILOT_PROVIDER_TYPE COPILOT_PROVIDER_BASE_URL
            COPILOT_PROVIDER_API_KEY""".split(),
            [
                _folder(
                    ".copilot",
                    settings="""settings.json mcp-config.json copilot-instructions.md
                    agents hooks skills""",
                )
            ],
            [".copilot/config.json"],  # it has the login, and Copilot writes to it as it starts
        ),
    ),
    Adapter.QWEN: Preset(
        "qwen",
        "--acp",
        "--model",
        Login(
            "DASHSCOPE_API_KEY OPENAI_API_KEY OPENAI_BASE_URL OPENAI_MODEL".split(),
            [
                _folder(
                    ".qwen",
                    "oauth_creds.json",
                    "settings.json .env QWEN.md agents commands extensions skills",
                )
            ],
        ),
    ),
}
