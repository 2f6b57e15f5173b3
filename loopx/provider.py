"""The API for providers, which do optional outside I/O: notification, memory, display or forge.

A provider is a `Provider` object, named by an entry point in the group `loopx.providers`.
"""

from loopx.extensions.contract import (
    Asker,
    Button,
    Hit,
    Letter,
    Memory,
    Provider,
    ProviderError,
    Rejected,
    Reply,
    Sink,
    secret,
)
from loopx.extensions.forge import MARKER, Draft, Finding, Forge, Issue, Pull, Remark, marker

__all__ = [
    "MARKER",
    "Asker",
    "Button",
    "Draft",
    "Finding",
    "Forge",
    "Hit",
    "Issue",
    "Letter",
    "Memory",
    "Provider",
    "ProviderError",
    "Pull",
    "Rejected",
    "Remark",
    "Reply",
    "Sink",
    "marker",
    "secret",
]
