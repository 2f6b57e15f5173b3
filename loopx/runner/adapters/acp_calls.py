"""What the Agent Client Protocol's updates say, for both its client and the transcript."""

import shlex
from typing import Any


class ToolCall:
    def __init__(self) -> None:
        self.fields: dict[str, Any] = {"kind": "other", "status": "pending", "title": ""}
        self.is_shown = False

    @property
    def kind(self) -> str:
        return str(self.fields["kind"])

    @property
    def status(self) -> str:
        return str(self.fields["status"])

    @property
    def title(self) -> str:
        return str(self.fields["title"])

    @property
    def command(self) -> str:
        """The protocol has no field for it. Programs put it in the input, or else in the title."""
        match self.fields.get("rawInput"):
            case {"command": str(line)}:
                return line
            case {"command": [_, "-c" | "-lc", str(line)]}:
                return line
            case {"command": list(words)}:
                return shlex.join(map(str, words))
        return self.title

    @property
    def paths(self) -> list[str]:
        places = [*self.fields.get("locations", ()), *self.fields.get("content", ())]
        return list(dict.fromkeys(str(place["path"]) for place in places if "path" in place))

    @property
    def output(self) -> str:
        blocks = (part.get("content", {}) for part in self.fields.get("content", ()))
        return "\n".join(block["text"] for block in blocks if "text" in block)


class ToolCalls:
    """Those under way. An update has only the fields that have changed."""

    def __init__(self) -> None:
        self._calls: dict[str, ToolCall] = {}

    def update(self, fields: Any) -> ToolCall:
        call = self._calls.setdefault(fields["toolCallId"], ToolCall())
        call.fields |= {name: value for name, value in fields.items() if value is not None}
        return call

    def forget(self, call: ToolCall) -> None:
        del self._calls[call.fields["toolCallId"]]


def dollars(update: Any) -> float | None:
    """What a session has cost so far, if a `usage_update` gives that in US dollars."""
    match update:
        case {"cost": {"amount": int(total) | float(total), "currency": "USD"}}:
            return total
    return None
