"""An agent whose requests to its own supervisor are too large, malformed and too many."""

import os
import socket
import sys
from contextlib import suppress

from loopx.sandbox import client

REQUEST_BYTES, REQUEST_BURST, REQUESTS_AT_ONCE = map(int, sys.argv[1:])
NOWHERE = (os.open(os.devnull, os.O_RDWR),) * 3


def connect():
    link = socket.socket(socket.AF_UNIX)
    link.connect(client.SOCKET)
    return link


def last_word(link):
    with link, suppress(ConnectionError):
        return client.receive(link)[0]


def ask(words, streams=NOWHERE):
    link = connect()
    with suppress(ConnectionError):
        client.send(link, words, streams)
    return link


for raw in (b"", b"\x00", b"\xff" * 8, (99).to_bytes(8, "big") + b"short"):
    link = connect()
    link.sendall(raw)
    link.shutdown(socket.SHUT_WR)
    assert last_word(link) is None

assert last_word(ask(["", "comment", "t", "x" * REQUEST_BYTES])) is None
assert last_word(ask(["", "status"], ())) is None
assert last_word(ask(["no end of the variables"])) is None
assert last_word(ask(["", "comment", "t", "\udcff"])) == ["exit", "2"]
assert last_word(ask(["LOOPX_HOME=/none", "", "todo", "show", "t"])) == ["exit", "0"]

for answer in (["ok", "0"], ["ok", "nonsense"], ["x" * 1000], ["error", "9" * 30]):
    link = ask(["", "comment", "t", "--file", "note"])
    assert client.receive(link)[0] == ["open", "rb", "note"]
    client.send(link, answer)
    assert last_word(link) != ["exit", "0"]

for _ in range(REQUEST_BURST // 2):
    connect().close()
flood = [ask(["", "config", "get", "kill_grace"]) for _ in range(REQUESTS_AT_ONCE * 3)]
assert all(last_word(link) == ["exit", "0"] for link in flood)
