"""For commands whose result is a file."""

import sys

from loopx.cli.framework.calls import Call, Reply
from loopx.kernel.model.errors import BadInput
from loopx.system import outputs

_STDOUT = ("-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1")


def saved(call: Call, file: str, content: bytes, reply: Reply, *, replace: bool) -> Reply:
    """Write the file and give the reply. On standard output, the content is all the answer."""
    if file not in _STDOUT:
        outputs.save(file, content, call.workspace.home, replace=replace)
        return reply
    if call.as_json:
        raise BadInput("the file and --json would both use standard output")

    def write() -> None:
        sys.stdout.buffer.write(content)

    return Reply({}, write)
