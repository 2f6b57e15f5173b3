"""Slack, Lark and OpenViking on loopback: they keep state, and fail on demand."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

SECRET = "hunter2-secret"


class Fake:
    def __init__(self):
        self.messages, self.calls = [], []
        self.before = self.after = lambda step: None
        """Called around each step. A (status, body, headers) that they return is sent instead."""
        fake = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                address = urlsplit(self.path)
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                given = dict(parse_qsl(address.query)) | json.loads(body or "{}")
                step, serve = fake.route(self.command, address.path, given)
                fake.calls.append(step)
                answer = fake.before(step)
                if answer is None:
                    served = serve(given, self.headers)
                    answer = fake.after(step) or (200, served, {})
                self.send_response(answer[0])
                for header in answer[2].items():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(json.dumps(answer[1]).encode())

            do_POST = do_GET

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *_: None  # clients are killed on purpose
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.005], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class Slack(Fake):
    name, settings, secrets = "slack", "--set channel=C1", {"SLACK_BOT_TOKEN": SECRET}
    refusal = (200, {"ok": False, "error": "missing_scope"}, {})

    def texts(self):
        return [message["text"] for message in self.messages]

    def route(self, method, path, given):
        step, serve = {
            ("POST", "/auth.test"): ("sign in", lambda given: {"user": "bot"}),
            ("POST", "/chat.postMessage"): ("send", self._post),
            ("GET", "/conversations.history"): (
                "confirm" if "latest" in given else "look",
                self._history,
            ),
        }[method, path]

        def signed(given, headers):
            if headers["Authorization"] != f"Bearer {SECRET}":
                return {"ok": False, "error": f"invalid_auth {headers['Authorization']}"}
            return {"ok": True, **serve(given)}

        return step, signed

    def _post(self, given):
        self.messages.append(given | {"ts": f"4000000000.{len(self.messages):06}"})
        return {"channel": given["channel"], "ts": self.messages[-1]["ts"]}

    def _history(self, given):
        """One message a page, newest first."""
        span = float(given.get("oldest", 0)), float(given.get("latest", "inf"))
        found = [m for m in self.messages[::-1] if span[0] <= float(m["ts"]) <= span[1]]
        if given.get("include_all_metadata") != "true":
            found = [{"ts": m["ts"]} for m in found]
        at = int(given.get("cursor", 0))
        cursor = str(at + 1) if at + 1 < len(found) else ""
        return {"messages": found[at : at + 1], "response_metadata": {"next_cursor": cursor}}


class Lark(Fake):
    name, settings = "lark", "--set chat_id=oc_1"
    secrets = {"LARK_APP_ID": "cli_app", "LARK_APP_SECRET": SECRET}
    refusal = (400, {"code": 230027, "msg": "Lack of necessary permissions"}, {})
    remembers_uuids = False

    def texts(self):
        return [json.loads(message["body"]["content"])["text"] for message in self.messages]

    def route(self, method, path, given):
        if path == "/auth/v3/tenant_access_token/internal":
            return "sign in", self._token
        step, serve = {
            ("POST", "/im/v1/messages"): ("send", self._post),
            ("GET", "/im/v1/messages"): ("look", self._history),
        }.get((method, path)) or ("confirm", lambda _: self._one(path.rpartition("/")[2]))

        def signed(given, headers):
            assert headers["Authorization"] == "Bearer t-tenant"
            return {"code": 0, "data": serve(given)}

        return step, signed

    def _token(self, given, headers):
        if given["app_secret"] != SECRET:
            return {"code": 10014, "msg": f"app secret invalid: {given['app_secret']}"}
        return {"code": 0, "tenant_access_token": "t-tenant", "expire": 7200}

    def _post(self, given):
        assert len(given["uuid"]) <= 50 and given["receive_id_type"] == "chat_id"
        for message in self.messages if self.remembers_uuids else ():
            if message["uuid"] == given["uuid"]:
                return message
        message = {"message_id": f"om_{len(self.messages)}", "sender": {"sender_type": "app"}}
        self.messages.append(
            message | {"uuid": given["uuid"], "body": {"content": given["content"]}}
        )
        return message

    def _history(self, given):
        at = int(given.get("page_token", 0))
        more = at + 1 < len(self.messages)
        return {"items": self.messages[at : at + 1], "has_more": more, "page_token": str(at + 1)}

    def _one(self, message_id):
        return {"items": [m for m in self.messages if m["message_id"] == message_id]}


class OpenViking(Fake):
    name, settings, secrets = "openviking", "", {"OPENVIKING_API_KEY": SECRET}
    hits = ()

    def route(self, method, path, given):
        assert (method, path) == ("POST", "/api/v1/search/find")
        assert given.keys() <= {"query", "target_uri", "context_type", "limit", "score_threshold"}
        return "search", self._find

    def _find(self, given, headers):
        if headers["X-API-Key"] != SECRET:
            return {"status": "error", "error": {"code": "UNAUTHENTICATED", "message": "wrong key"}}
        self.messages.append(given["query"])
        result = {"memories": [], "resources": self.hits, "skills": [], "total": len(self.hits)}
        return {"status": "ok", "result": result}


class Hook(Fake):
    """A target of Apprise's `json://`."""

    def route(self, method, path, given):
        return "send", lambda given, headers: self.messages.append(given["message"])


def enable(loopx, monkeypatch, fake, flags=""):
    for variable, value in fake.secrets.items():
        monkeypatch.setenv(variable, value)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    loopx(
        f"extension enable {fake.name} {fake.settings} --set base_url={fake.url} {flags} --user kim"
    )
    return fake


def outbox(loopx):
    return loopx("extension outbox")["messages"][::-1]


def states(loopx):
    return [message["state"] for message in outbox(loopx)]
