import pytest

SECRET = "hunter2-of-ada"
KEY = "sk-0123456789abcdefghijklmnop"


@pytest.fixture
def declared(loopx, monkeypatch):
    monkeypatch.setenv("DEPLOY", SECRET)
    monkeypatch.setenv("REGION", "west")
    loopx("agent set ada --requires-env DEPLOY --requires-env REGION --user kim")
    loopx.add("t")
    return loopx


@pytest.mark.parametrize(
    "line",
    [
        "comment t '@bob use {}'",
        "done t --evidence 'ran with {0}' --product https://x.test/?k={0} --next 'Rotate {0}'",
        "handoff t --summary {0} --next {0}",
        "block t --owner board --action 'Rotate {}'",
        "gate open 'Is {0} right?' --for t --option {0}",
        "todo add Note --description {}",
        "doc put t notes FILE",
        "attach t FILE",
    ],
)
def test_no_text_keeps_a_declared_secret(declared, line):
    file = declared.file("env.txt", f"DEPLOY={SECRET}")
    declared(f"{line.format(SECRET).replace('FILE', str(file))} --run {declared.claim('t')}")
    blobs = (blob.read_bytes() for blob in declared.home.glob("blobs/*"))
    stored = b"".join([*declared.ledgers().values(), *blobs])
    assert SECRET.encode() not in stored and (b"[secret]" in stored or declared.url)


def test_an_ordinary_word_or_a_path_stays(declared, monkeypatch):
    monkeypatch.setenv("APP_CREDENTIALS", str(declared.directory))
    text = f"go west, and see {declared.directory}"
    assert declared("comment t", text)["comment"]["text"] == text


def test_a_required_variable_that_is_no_secret_doesnt_rewrite_todos(loopx, monkeypatch):
    monkeypatch.setenv("NODE_ENV", "production")
    loopx("agent set ada --requires-env NODE_ENV --user kim")
    title = "Never touch the production database"
    added = loopx("todo add", title, "--user", "kim")["todo"]
    assert loopx.todo(added["todo_id"])["title"] == title


@pytest.mark.parametrize("key", ["", "--idempotency-key k"])
@pytest.mark.parametrize(
    "line",
    [
        f"comment t {KEY} --agent ada",
        f"comment t '@bob {'x' * 470}{KEY}' --agent ada",
        f"todo add {KEY}",
        f"todo edit t --title {KEY} --user kim",
        f"goal add {KEY} --user kim",
        f"block t --owner board --action {KEY} --user kim",
        f"todo cancel t --reason {KEY} --user kim",
    ],
    ids=range(7),
)
def test_no_ledger_holds_a_secret(loopx, monkeypatch, line, key):
    monkeypatch.setenv("MY_API_KEY", KEY)
    loopx.add("t")
    loopx(f"{line} {key}")
    assert [name for name, data in loopx.ledgers().items() if KEY[:20].encode() in data] == []
