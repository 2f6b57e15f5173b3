"""Commands about providers, and what they have sent."""

from typing import Annotated

from typer import Argument, Option

from loopx.cli.admin.doctor import verdict
from loopx.cli.framework import options, output
from loopx.cli.framework.calls import Call, Commands, Reply
from loopx.extensions import registry
from loopx.extensions.contract import ProviderError
from loopx.kernel.model import limits
from loopx.kernel.model.errors import BadInput, NotFound, OutsideFailure
from loopx.kernel.model.records import Extension, Message
from loopx.operations import providers
from loopx.runner import doctor
from loopx.views import serializers

commands = Commands({"extension": "Providers: notifications, memory and displays."})


@commands.add("extension list")
def list_(call: Call, limit: options.Limit = options.LIMIT) -> Reply:
    """List the providers, and say of each that can't be used why not."""
    with call.read() as state:
        stored = {extension.name: extension for extension in state.find(Extension)}
    names, listed, rows = sorted(registry.installed().keys() | stored.keys()), [], []
    for name in names[: limit or None]:
        own = stored.get(name)
        shape: serializers.Shape = {"name": name, "enabled": bool(own and own.enabled)}
        try:
            known = registry.declared(call.workspace, name)
        except ProviderError as error:
            shape["problem"] = note = f"skipped: {error}"
        else:
            shape |= known._asdict()
            note = ", ".join([*known.settings, *(f"${secret}" for secret in known.secrets)])
        listed.append(shape | ({"values": own.settings} if own else {}))
        rows.append((name, shape.get("kind"), "enabled" if shape["enabled"] else "off", note))
    header = ("NAME", "KIND", "STATE", "SETTINGS AND SECRETS")
    lines = output.table(header, rows, len(names), "No providers")
    return Reply({"extensions": listed, "total": len(names)}, lines)


@commands.add("extension enable")
def enable(
    call: Call,
    name: str,
    pairs: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="A setting. Repeatable.")
    ] = None,
) -> Reply:
    """Turn a provider on. Its secrets come from the environment. For people only."""
    extension = providers.enable(call, name, dict(map(_setting, pairs or ())))
    fields = {"name": name, "kind": extension.kind, "enabled": True, "values": extension.settings}
    return Reply(
        {"extension": fields}, [f"{name} is enabled. Try it: loopx extension doctor {name}"]
    )


def _setting(pair: str) -> tuple[str, str]:
    key, equals, value = pair.partition("=")
    if not equals:
        raise BadInput("--set takes KEY=VALUE")
    return key.strip(), value and limits.token(value, f"the value of {key[:80]}")


@commands.add("extension disable")
def disable(call: Call, name: str) -> Reply:
    """Turn a provider off, keeping its settings. For people only."""
    providers.disable(call, name)
    return Reply({"extension": {"name": name, "enabled": False}}, [f"{name} is off"])


@commands.add("extension doctor")
def examine(call: Call, name: Annotated[str | None, Argument(metavar="[NAME]")] = None) -> Reply:
    """Make a real call through one provider, or through each that is enabled. Exit 7 on failure."""
    with call.read() as state:
        chosen = [e for e in state.find(Extension) if e.name == name or (e.enabled and not name)]
    if name and not chosen:
        raise NotFound(f"{name[:80]!r} has never been enabled", "loopx extension list")
    findings = [doctor.of_provider(call.workspace, extension) for extension in chosen]
    return verdict(findings, OutsideFailure.exit_code, "No provider is enabled")


@commands.add("extension outbox")
def show_outbox(call: Call, limit: options.Limit = options.LIMIT) -> Reply:
    """List the messages, newest first, and how far each has come."""
    with call.read() as state:
        found = state.find(Message, order="seq DESC", limit=limit)
        total = state.value("SELECT count(*) FROM outbox")
    rows = [
        (m.message_id, m.provider, m.state, m.error or m.text.partition("\n")[0]) for m in found
    ]
    lines = output.table(("ID", "PROVIDER", "STATE", "ABOUT"), rows, total, "No messages")
    return Reply(
        {"messages": [serializers.message(message) for message in found], "total": total}, lines
    )
