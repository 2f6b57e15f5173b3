"""Commands about extensions, and what they have sent."""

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

commands = Commands({"extension": "Optional connections to other services, such as Slack or ntfy."})


Name = Annotated[str, Argument(help="The extension's name, from extension list.")]


@commands.add("extension list")
def list_(call: Call, limit: options.Limit = options.LIMIT) -> Reply:
    """List the extensions, with the settings and secrets that each needs."""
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
    lines = output.table(header, rows, len(names), "No extensions")
    return Reply({"extensions": listed, "total": len(names)}, lines)


@commands.add("extension enable")
def enable(
    call: Call,
    name: Name,
    pairs: Annotated[
        list[str] | None,
        Option(
            "--set",
            metavar="KEY=VALUE",
            help="One of the settings that extension list names. Repeatable.",
        ),
    ] = None,
) -> Reply:
    """Turn an extension on. Its secrets come from the environment. For people only.

    Example:
      loopx extension enable slack --set channel=C0123ABC --user kim
    """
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
def disable(call: Call, name: Name) -> Reply:
    """Turn an extension off, keeping its settings. For people only."""
    providers.disable(call, name)
    return Reply({"extension": {"name": name, "enabled": False}}, [f"{name} is off"])


@commands.add("extension doctor")
def examine(
    call: Call,
    name: Annotated[
        str | None,
        Argument(metavar="[NAME]", help="The extension's name. By default, each that is enabled."),
    ] = None,
) -> Reply:
    """Test an extension with a real call. Exit 7 if that fails."""
    with call.read() as state:
        chosen = [e for e in state.find(Extension) if e.name == name or (e.enabled and not name)]
    if name and not chosen:
        raise NotFound(f"{name[:80]!r} has never been enabled", "loopx extension list")
    findings = [doctor.of_provider(call.workspace, extension) for extension in chosen]
    reply = verdict(findings, "No extension is enabled")
    bad = next((found for found in findings if not found.ok), None)
    return output.failed(reply, OutsideFailure(bad.detail, bad.hint)) if bad else reply


@commands.add("extension outbox")
def show_outbox(call: Call, limit: options.Limit = options.LIMIT) -> Reply:
    """List the messages for extensions, newest first, and whether each was sent."""
    with call.read() as state:
        found = state.find(Message, order="seq DESC", limit=limit)
        total = state.value("SELECT count(*) FROM outbox")
    rows = [
        (m.message_id, m.provider, m.state, m.error or m.text.partition("\n")[0]) for m in found
    ]
    lines = output.table(("ID", "EXTENSION", "STATE", "ABOUT"), rows, total, "No messages")
    return Reply(
        {"messages": [serializers.message(message) for message in found], "total": total}, lines
    )
