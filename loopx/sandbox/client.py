"""`loopx` inside a sandbox. It hands its command line and its streams to the run's supervisor.

That may ask it to open a file or to run a program, so that both happen inside. It is a program of
its own, and loads next to nothing.
"""

# Pathlib is slow to load.
# ruff: noqa: PTH104, PTH108, PTH110, PTH113, PTH118, PTH120

import _socket
import os
import sys

SOCKET = "/run/loopx/socket"

_PASSED = ("COLUMNS", "LINES", "TERM", "NO_COLOR")
_INT, _HEAD = 4, 8
_EEXIST = 17
_SIGPIPE, _SIGXFSZ = 13, 25
_BAD_INPUT, _UNREACHABLE = 2, 6


def send(link: _socket.socket, words: list[str], descriptors: tuple[int, ...] = ()) -> None:
    body = os.fsencode("\0".join(words))
    rights = b"".join(number.to_bytes(_INT, sys.byteorder) for number in descriptors)
    extra = [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, rights)] if rights else []
    link.sendmsg([len(body).to_bytes(_HEAD, "big")], extra)
    link.sendall(body)


def receive(link: _socket.socket, most: int = 2**30) -> tuple[list[str], list[int]]:
    """A message that is larger than `most` raises OverflowError, unread."""
    head, extra, _, _ = link.recvmsg(_HEAD, _socket.CMSG_SPACE(3 * _INT), _socket.MSG_CMSG_CLOEXEC)
    if len(head) < _HEAD:
        raise ConnectionResetError
    if (size := int.from_bytes(head, "big")) > most:
        raise OverflowError
    if len(body := link.recv(size, _socket.MSG_WAITALL) if size else b"") < size:
        raise ConnectionResetError
    rights = b"".join(data for _, _, data in extra)
    numbers = [
        int.from_bytes(rights[n : n + _INT], sys.byteorder) for n in range(0, len(rights), _INT)
    ]
    return os.fsdecode(body).split("\0"), numbers


def with_variables(variables: dict[str, str], words: list[str]) -> list[str]:
    return [*(f"{name}={value}" for name, value in variables.items()), "", *words]


def split_variables(words: list[str]) -> tuple[dict[str, str], list[str]]:
    end = words.index("")
    pairs = (word.partition("=") for word in words[:end])
    return {name: value for name, _, value in pairs}, words[end + 1 :]


def passed(variables: dict[str, str]) -> dict[str, str]:
    """Those that say how to print."""
    return {name: variables[name] for name in _PASSED if name in variables}


def main(arguments: list[str]) -> int:
    # A stream that is closed can't be handed over. Writing to what stands in for it still fails.
    while os.open(os.devnull, os.O_RDONLY) < 3:
        pass
    new_files: dict[str, str] = {}
    link = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
    try:
        link.connect(SOCKET)
        send(link, with_variables(passed(dict(os.environ)), arguments), (0, 1, 2))
        while True:
            (verb, *words), descriptors = receive(link)
            if verb == "exit":
                return int(words[0]) or _put_in_place(new_files)
            _answer(link, verb, words, descriptors, new_files)
    except OSError as error:
        print(f"error: this run's supervisor doesn't answer: {error}", file=sys.stderr)
        return _UNREACHABLE
    finally:
        for scratch in filter(os.path.lexists, new_files):
            os.unlink(scratch)


def _answer(
    link: _socket.socket,
    verb: str,
    words: list[str],
    descriptors: list[int],
    new_files: dict[str, str],
) -> None:
    try:
        if verb == "open" and words[0] == "rb":
            opened = os.open(words[1], os.O_RDONLY)
        elif verb == "open":
            opened = _create(words[1], new_files)
        else:
            code = _run(words[0], *split_variables(words[1:]), descriptors)
    except OSError as error:
        return send(link, ["error", str(error.errno)])
    return send(link, ["ok", "0"], (opened,)) if verb == "open" else send(link, ["ok", str(code)])


def _create(file: str, new_files: dict[str, str]) -> int:
    """It gets its name only when the command has succeeded, so it is whole or absent."""
    if os.path.exists(file) and not os.path.isfile(file):  # a pipe or a device
        return os.open(file, os.O_WRONLY)
    if os.path.lexists(file):
        raise FileExistsError(_EEXIST, file)
    scratch = os.path.join(os.path.dirname(file), f".loopx-{os.urandom(6).hex()}.part")
    opened = os.open(scratch, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
    new_files[scratch] = file
    return opened


def _put_in_place(new_files: dict[str, str]) -> int:
    for scratch, file in new_files.items():
        try:
            os.rename(scratch, file)
        except OSError as error:
            print(f"error: {file!r} can't be written: {error.strerror}", file=sys.stderr)
            return _BAD_INPUT
    return 0


def _run(directory: str, variables: dict[str, str], command: list[str], streams: list[int]) -> int:
    here = os.open(".", os.O_PATH)
    try:
        os.chdir(directory)
        os.environ["PATH"] = variables["PATH"]
        joined = [(os.POSIX_SPAWN_DUP2, stream, n) for n, stream in enumerate(streams)]
        usual = (_SIGPIPE, _SIGXFSZ)
        child = os.posix_spawnp(
            command[0], command, variables, file_actions=joined, setsigdef=usual
        )
    finally:
        os.chdir(here)
        for descriptor in (here, *streams):
            os.close(descriptor)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


if __name__ == "__main__":
    os._exit(main(sys.argv[1:]))
