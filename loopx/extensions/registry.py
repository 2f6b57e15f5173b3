"""The installed providers. One that is incompatible, broken or slow is reported and skipped."""

import os
from collections.abc import Callable, Mapping
from functools import partial
from importlib.metadata import EntryPoint, entry_points
from typing import Any, NamedTuple, TypeVar

from loopx.extensions.contract import API_VERSION, Provider, ProviderError
from loopx.extensions.isolation import as_provider_error, described, isolated
from loopx.kernel.model import settings
from loopx.kernel.model.errors import BadInput, NotFound
from loopx.kernel.model.records import Extension, ProviderKind
from loopx.kernel.workspace import Workspace
from loopx.system import inputs
from loopx.system.secrets import Redactor

T = TypeVar("T")
Work = Callable[[Any, Callable[[str], str]], T]
"""It gets the connected provider, and a function that takes secrets out of a text."""


class Declared(NamedTuple):
    """What a provider says of itself."""

    kind: ProviderKind
    api_version: int
    settings: dict[str, str]
    """Each one's description."""
    secrets: list[str]
    takes_replies: bool


def installed() -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in sorted(entry_points(group="loopx.providers"))}


def declared(workspace: Workspace, name: str) -> Declared:
    def read(provider: Provider) -> Declared:
        fields = provider.settings.model_fields
        described = {key: field.description or "" for key, field in fields.items()}
        kind, secrets = ProviderKind(provider.kind), [*provider.secrets]
        return Declared(kind, provider.api_version, described, secrets, provider.takes_replies)

    return _with_provider(workspace, name, read)


def check_settings(workspace: Workspace, name: str, values: Mapping[str, str]) -> Declared:
    if name not in installed():
        raise NotFound(f"no extension {name[:80]!r} is installed", "loopx extension list")
    known = declared(workspace, name)
    if known.kind is ProviderKind.FORGE:
        hint = f"loopx repo set REPO --land pr --forge {name}"
        raise BadInput(f"{name} is a forge, which each repository chooses for itself", hint)
    if unknown := sorted(values.keys() - known.settings.keys()):
        raise BadInput(
            f"{name} has no setting {unknown[0][:80]!r}; "
            f"it has {', '.join(known.settings) or 'none'}",
            f"secrets come from {', '.join(known.secrets)}" if known.secrets else "",
        )

    def problem(provider: Provider) -> str | None:
        secrets = {os.environ.get(variable, "").strip() for variable in provider.secrets}
        if secrets & {*values.values()}:
            return "a setting holds the value of a secret, and those are never stored"
        try:
            inputs.validate(provider.settings, dict(values), f"the settings of {name}")
        except BadInput as error:
            return str(error)
        return None

    if found := _with_provider(workspace, name, problem):
        raise BadInput(found, f"loopx extension enable {name} --set KEY=VALUE")
    return known


def use(workspace: Workspace, extension: Extension, work: Work[T], patience: int = 1) -> T:
    """Do the work in a process of its own. `patience` is how many timeouts it may take."""
    return _isolated(workspace, partial(use_here, extension, work), patience)


def use_here(extension: Extension, work: Work[T]) -> T:
    """For a process that does nothing else, and may take for ever."""

    def connected(provider: Provider) -> T:
        if provider.kind != extension.kind:
            raise ProviderError(f"it is now a {provider.kind} extension, so enable it again")
        values = inputs.validate(provider.settings, extension.settings, "its settings")
        return work(provider.connect(values), _redactor(provider).clean)

    return _loaded(extension.name, connected)


def _with_provider(workspace: Workspace, name: str, work: Callable[[Provider], T]) -> T:
    return _isolated(workspace, partial(_loaded, name, work))


def _isolated(workspace: Workspace, work: Callable[[], T], patience: int = 1) -> T:
    with workspace.read() as state:
        timeout = settings.duration(state, "provider_timeout")
    workspace.store.close()
    return isolated(work, timeout * patience)


def _loaded(name: str, work: Callable[[Provider], T]) -> T:
    provider = _load(name)
    try:
        return work(provider)
    except Exception as error:
        raise as_provider_error(error, _redactor(provider).clean(described(error))) from None


def _load(name: str) -> Provider:
    entry = installed().get(name)
    if entry is None:
        raise ProviderError("it is no longer installed")
    provider = entry.load()
    version = getattr(provider, "api_version", None)
    if version != API_VERSION or not isinstance(provider, Provider):
        raise ProviderError(f"it is written for extension API {version}, and this is {API_VERSION}")
    return provider


def _redactor(provider: Provider) -> Redactor:
    values = [os.environ.get(variable, "") for variable in provider.secrets]
    return Redactor([*values, *(part for value in values for part in value.split())])
