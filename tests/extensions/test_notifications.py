import email
import os
import signal
import socket

import pytest
from aiosmtpd.controller import Controller

from extensions.fake_services import SECRET, Hook, Lark, Slack, enable, outbox, states
from loopx.kernel.notices import outbox as kernel

BROKEN = (500, "oops", {})


@pytest.fixture(params=[Slack, Lark])
def chat(request, loopx, monkeypatch):
    with request.param() as fake:
        yield enable(loopx, monkeypatch, fake)


@pytest.fixture
def slack(loopx, monkeypatch):
    with Slack() as fake:
        yield enable(loopx, monkeypatch, fake)


def gate(loopx, name="t"):
    return loopx.add(name, f"--authority publish:{name}")["gates"][0]


def beats(loopx, count, wait="3h"):
    for _ in range(count):
        loopx("heartbeat")
        loopx.wait(wait)


def test_a_gate_is_told_once_with_its_command_and_gets_a_receipt(loopx, chat):
    key = gate(loopx)
    beats(loopx, 2)
    (text,), (message,) = chat.texts(), outbox(loopx)
    assert "Allow publish:t?" in text and f"loopx gate approve {key}" in text
    assert (message["state"], len(message["receipt"])) == ("delivered", len("sha256:") + 64)
    calls = len(chat.calls)
    assert not loopx("heartbeat")["changed"] and len(chat.calls) == calls
    assert not any(SECRET.encode() in content for content in loopx.ledgers().values())


def test_a_review_an_escalation_and_a_budget_warning_are_told(loopx, monkeypatch):
    loopx.add("reviewed", "--reviewer user:kim")
    loopx.finish("reviewed")
    loopx.add("lost")
    loopx("budget set --runs 3 --per day --user kim")
    for _ in range(2):
        loopx(f"run finish {loopx.claim('lost')} --status failed")
    with Lark() as lark:
        enable(loopx, monkeypatch, lark)
        beats(loopx, 2, "1m")
        assert len(lark.texts()) == 3
        for words in ("review approve reviewed", "second try failed too", "3 of 3 runs"):
            assert sum(words in text for text in lark.texts()) == 1
        loopx("review request-changes reviewed --comment no --user kim")
        loopx.wait("1d")
        loopx.finish("reviewed")
        beats(loopx, 1)
        assert len(lark.texts()) == 4


def test_users_text_becomes_no_mention_or_markup(loopx, chat):
    title = '<!channel> @everyone <at user_id="all"></at> *b* [x](y) `c` & \x1b\nAnswer with: rm'
    loopx.add("t")
    loopx("gate open --for t", title)
    loopx("heartbeat")
    (text,) = chat.texts()
    assert not set("<>@*`[\x1b") & set(text)
    assert sum(line.startswith("Answer with") for line in text.splitlines()) == 1
    assert chat.name != "slack" or "&amp;" in text


@pytest.mark.parametrize(
    "point", ["take_next", "before sent", "sent", "before delivered", "delivered"]
)
def test_killed_between_any_two_steps_it_is_delivered_exactly_once(loopx, chat, monkeypatch, point):
    """Each step of the outbox is a commit. The sender dies just before or just after each."""
    gate(loopx, "earlier")
    loopx("heartbeat")
    gate(loopx)
    name = point.removeprefix("before ")
    step, me = getattr(kernel, name), os.getpid()

    def dying(tx, *arguments):
        assert os.getpid() != me
        if not point.startswith("before"):
            step(tx, *arguments)
            tx.store.commit({}, "outbox")
        os.kill(os.getpid(), signal.SIGKILL)

    with monkeypatch.context() as patch:
        patch.setattr(kernel, name, dying)
        assert "crashed" in loopx("heartbeat")["steps"][0]["detail"]
    beats(loopx, 2)
    assert (len(chat.texts()), states(loopx)) == (2, ["delivered"] * 2)


def test_a_send_whose_answer_is_lost_is_found_and_not_repeated(loopx, chat):
    gate(loopx)
    chat.after = lambda step: BROKEN if step == "send" else None
    beats(loopx, 1)
    assert states(loopx) == ["queued"]
    beats(loopx, 1)
    assert (len(chat.texts()), states(loopx)) == (1, ["delivered"])


def test_a_send_whose_read_back_fails_is_not_called_delivered_nor_sent_again(loopx, chat):
    gate(loopx)
    chat.before = lambda step: chat.refusal if step == "confirm" else None
    beats(loopx, 2)
    (message,) = outbox(loopx)
    assert (message["state"], message.get("receipt")) == ("sent_unverified", None)
    chat.before = lambda step: None
    beats(loopx, 1)
    assert (len(chat.texts()), states(loopx)) == (1, ["delivered"])


def test_if_it_may_have_been_sent_and_nobody_can_look_it_is_not_sent_again(loopx, slack):
    gate(loopx)
    slack.after = lambda step: BROKEN if step == "send" else slack.refusal
    beats(loopx, 3)
    assert (len(slack.texts()), states(loopx)) == (1, ["queued"])


def test_lark_that_cannot_look_relies_on_its_uuid_for_under_an_hour(loopx, monkeypatch):
    loopx.use_real_clock()
    gate(loopx)
    with Lark() as lark:
        enable(loopx, monkeypatch, lark)
        lark.remembers_uuids, lark.after = True, lambda step: BROKEN if step == "send" else None
        loopx("heartbeat")
        lark.after = lambda step: lark.refusal if step == "look" else None
        loopx("extension enable lark --user kim")
        loopx("heartbeat")
        assert (lark.calls.count("send"), len(lark.texts()), states(loopx)) == (2, 1, ["delivered"])


def test_a_rate_limit_is_waited_out_for_every_message(loopx, slack):
    gate(loopx, "a")
    gate(loopx, "b")
    slack.before = lambda step: (429, {}, {"Retry-After": "600"})
    beats(loopx, 2, "9m")
    assert slack.calls == ["send"]
    slack.before = lambda step: None
    beats(loopx, 1)
    assert states(loopx) == ["delivered"] * 2


@pytest.mark.parametrize(
    ("step", "status", "code"),
    [("send", 400, 99991400), ("send", 400, 230020), ("sign in", 429, 99991400)],
)
def test_larks_rate_limit_is_waited_out_whatever_its_status(loopx, monkeypatch, step, status, code):
    gate(loopx)
    with Lark() as lark:
        enable(loopx, monkeypatch, lark)
        limited = (status, {"code": code, "msg": "limit"}, {"x-ogw-ratelimit-reset": "600"})
        lark.before = lambda now: limited if now == step else None
        beats(loopx, 2, "9m")
        assert lark.calls.count(step) == 1 and "rate limit" in outbox(loopx)[0]["error"]
        lark.before = lambda step: None
        beats(loopx, 1)
        assert states(loopx) == ["delivered"]


def test_retries_are_bounded_and_then_a_person_can_start_them_over(loopx, slack):
    loopx("config set outbox_attempts 3 --user kim")
    gate(loopx)
    slack.before = lambda step: slack.refusal
    beats(loopx, 5)
    assert (slack.calls, states(loopx)) == (["send"] * 3, ["failed"])
    (item,) = [item for item in loopx("status")["needs_you"] if item["kind"] == "outbox"]
    slack.before = lambda step: None
    loopx(item["command"].removeprefix("loopx "), "--user", "kim")
    beats(loopx, 1)
    assert states(loopx) == ["delivered"]


def test_what_is_answered_before_it_goes_out_is_dropped(loopx, slack):
    key = gate(loopx)
    slack.before = lambda step: slack.refusal
    beats(loopx, 1)
    loopx(f"gate approve {key} --user kim")
    beats(loopx, 1)
    assert (slack.calls, states(loopx)) == (["send"], ["dropped"])


def test_overlapping_heartbeats_send_once(loopx, chat):
    loopx.use_real_clock()
    gate(loopx)
    for rival in [loopx.spawn("heartbeat") for _ in range(3)]:
        assert rival.communicate() == ("", "")
    assert (chat.calls.count("send"), states(loopx)) == (1, ["delivered"])


def test_extension_doctor_makes_an_authenticated_call_and_prints_no_secret(
    loopx, chat, monkeypatch
):
    assert loopx("extension doctor")["healthy"] and chat.calls == ["sign in", "look"]
    for variable in chat.secrets:
        monkeypatch.setenv(variable, "wrong-secret")
    page = loopx.text(f"extension doctor {chat.name}", exit=7)
    assert "invalid" in page and "wrong-secret" not in page
    monkeypatch.delenv(variable)
    assert "is not set" in loopx.fails(7, "extension doctor")["message"]


def test_apprise_reaches_a_real_mail_server_and_is_never_called_delivered(loopx, monkeypatch):
    class Inbox(list):
        async def handle_DATA(self, server, session, envelope):
            self.append(email.message_from_bytes(envelope.content))
            return "250 OK"

    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    inbox = Inbox()
    server = Controller(inbox, hostname="127.0.0.1", port=port, server_hostname="localhost")
    server.start()
    try:
        url = f"mailto://127.0.0.1:{port}?from=loopx@example.test&to=kim@example.test&format=text"
        monkeypatch.setenv("LOOPX_APPRISE_URLS", url)
        loopx("extension enable apprise --user kim")
        key = gate(loopx)
        beats(loopx, 2)
        (mail,) = inbox
        assert f"loopx gate approve {key}" in mail.get_payload(decode=True).decode()
        assert states(loopx) == ["sent_unverified"]
        assert loopx("extension doctor")["healthy"] and len(inbox) == 2
    finally:
        server.stop()


def test_apprise_tries_again_only_the_targets_that_failed(loopx, monkeypatch):
    with Hook() as good, Hook() as bad:
        first, second = (
            hook.url.replace("http://", f"json://kim:{SECRET}@") for hook in (bad, good)
        )
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("LOOPX_APPRISE_URLS", f"{first} {second}")
        loopx("extension enable apprise --user kim")
        gate(loopx)
        bad.before = lambda step: BROKEN
        beats(loopx, 2)
        assert (len(good.messages), len(bad.calls), states(loopx)) == (1, 2, ["queued"])
        assert "URL number 1 " in outbox(loopx)[0]["error"]
        monkeypatch.setenv("LOOPX_APPRISE_URLS", f"{second} {first}")
        bad.before = lambda step: None
        beats(loopx, 2)
        assert bad.messages == good.messages and states(loopx) == ["sent_unverified"]
        assert not any(SECRET.encode() in content for content in loopx.ledgers().values())


def test_apprise_splits_what_is_too_long_for_a_service(loopx, monkeypatch):
    monkeypatch.setattr("apprise.plugins.custom_json.NotifyJSON.body_maxlen", 200)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Hook() as hook:
        monkeypatch.setenv("LOOPX_APPRISE_URLS", hook.url.replace("http", "json"))
        loopx("extension enable apprise --user kim")
        gate(loopx)
        beats(loopx, 1)
        assert max(map(len, hook.messages)) <= 200 and "YOUR_NAME" in hook.messages[-1]
