"""A GitHub on loopback that keeps state, fails on demand, and enforces GitHub's schemas."""

import json
import os
import re
import threading
from functools import cache, lru_cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qs, urlsplit

import graphql

from issue_fix import fake_openapi
from issue_fix.fake_repository import VIEWER, WRITING, Refusal, Repository, not_found

SCHEMA = Path(__file__).parents[2] / "node_modules/@octokit/graphql-schema/schema.json"
NO_SCHEMA = "GitHub's schemas are not installed: run npm install --no-package-lock"
TOKEN = "fake-t0ken"
NOW = 1893456000
"""GitHub's clock, which stands still."""


class Request(NamedTuple):
    method: str
    path: str
    token: str | None
    body: object
    version: str | None
    """Of the API. A test may aim another service's client here, which names none."""

    @property
    def is_write(self):
        return self.method != "GET" and not self.path.endswith("/graphql")


class Response(NamedTuple):
    status: int
    body: object = {"message": "as the test asked"}
    headers: tuple = ()


HANG_UP = Response(0)


@cache
def _schema():
    return graphql.build_client_schema(json.loads(SCHEMA.read_bytes()), assume_valid=True)


@lru_cache(maxsize=64)
def _checked(query):
    document = graphql.parse(query)
    return document, graphql.validate(_schema(), document)


class FakeGitHub:
    """Use it as a context manager, and give `environment()` to whatever is to reach it."""

    def __init__(self):
        self.repositories = {}
        self.users = {VIEWER, "alice", "bea", "carl"}
        self.viewer = VIEWER
        self.has_read_org = True
        self.lock = threading.RLock()
        self.requests = []
        self.invalid = []
        """What was wrong with the REST requests that GitHub's description doesn't allow."""
        self.storage = None
        """The other server, to which the download of a log is redirected."""
        self.notified = []
        """A name for every notification that GitHub would have sent."""
        self.faults = []
        """The responses to the next requests, which then have no effect."""
        self.before = self.after = lambda request: None
        """Called around a request's effect. A response that they return is sent instead."""
        self.strays = []
        """The other hosts that were asked for through it as a proxy. It connects to none."""
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.github = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.005], daemon=True).start()
        return self

    def __exit__(self, *error):
        if self.storage:
            self.storage.__exit__()
        self._server.shutdown()
        self._server.server_close()

    def environment(self):
        """This process's, changed so that no request and no real token leaves the machine."""
        foreign = r"(?i)GH_.*|GITHUB_.*|.*_proxy"
        kept = {k: value for k, value in os.environ.items() if not re.fullmatch(foreign, k)}
        proxies = {"http_proxy": self.url, "https_proxy": self.url, "no_proxy": "127.0.0.1"}
        return kept | proxies | {"GITHUB_API_URL": self.url, "GH_TOKEN": TOKEN}

    def repo(self, name="Acme/Shop"):
        return self.repositories.setdefault(name.lower(), Repository(name))

    @property
    def writes(self):
        return [request for request in self.requests if request.is_write]

    def answer(self, request):
        self.requests.append(request)
        if faults := self._check(request):
            self.invalid.append((request.method, request.path, faults))
            return Response(400, {"message": "; ".join(faults)})
        if response := self.faults.pop(0) if self.faults else self.before(request):
            return response
        with self.lock:
            for repo in self.repositories.values():
                repo.refresh()
            response = self._serve(request)
        return self.after(request) or response

    def _check(self, request):
        is_rest = request.version and not request.path.endswith("/graphql")
        if not (is_rest and fake_openapi.DESCRIPTION.exists()):
            return []
        return fake_openapi.faults(request.method, request.path, request.body)

    def _serve(self, request):
        if request.token != TOKEN and (request.token or request.method != "GET"):
            return Response(401, {"message": "Bad credentials"})
        if request.path.endswith("/graphql"):
            return Response(200, self._graphql(**request.body))
        try:
            return self._rest(request)
        except (KeyError, StopIteration):
            return Response(404, {"message": "Not Found"})
        except Refusal as refusal:
            status, message, *details = refusal.args
            return Response(
                status, {"message": message, "errors": [{"message": d} for d in details]}
            )

    def _graphql(self, query, variables):
        document, invalid = _checked(query)
        if invalid:
            return {"errors": [{"message": error.message} for error in invalid]}
        if "on Team" in query and not self.has_read_org:
            return {"errors": [{"type": "INSUFFICIENT_SCOPES", "message": "It needs read:org."}]}
        root = {"repository": self._repository_node, "viewer": {"login": self.viewer}}
        result = graphql.execute_sync(_schema(), document, root, variable_values=variables)
        errors = [
            {"message": e.message, "path": e.path, **e.extensions} for e in result.errors or ()
        ]
        return {"data": result.data} | ({"errors": errors} if errors else {})

    def _repository_node(self, info, owner, name, **others):
        try:
            return self._find(f"{owner}/{name}").node()
        except KeyError:
            raise not_found(f"a Repository with the name '{owner}/{name}'") from None

    def _find(self, name):
        current = {repo.name.lower(): repo for repo in self.repositories.values()}
        return (self.repositories | current)[name.lower()]

    def _rest(self, request):
        address = urlsplit(request.path)
        match address.path.split("/")[1:]:
            case ["users", login] if login in self.users:
                return Response(200, {"login": login})
            case ["repos", owner, name, *rest]:
                repo = self._find(f"{owner}/{name}")
            case _:
                raise KeyError(address.path)
        if repo.name.lower() != f"{owner}/{name}".lower():
            moved = request.path.replace(f"{owner}/{name}", repo.name)
            return Response(301 if request.method == "GET" else 307, {}, (("Location", moved),))
        if request.is_write:
            return self._write(repo, rest, request.body)
        if rest[:2] == ["actions", "jobs"]:
            return self._log(repo, int(rest[2]))
        page = int(parse_qs(address.query).get("page", [1])[0])
        return Response(200, self._read(repo, rest, slice(100 * (page - 1), 100 * page)))

    def _log(self, repo, job):
        run = next(run for pull in repo.pulls.values() for run in pull.runs if run.id == job)
        if run.log is None:
            raise Refusal(410, "Gone")
        self.storage = self.storage or _Storage().__enter__()
        self.storage.files[f"/logs/{job}"] = run.log.encode()
        return Response(302, b"", (("Location", f"{self.storage.url}/logs/{job}"),))

    def _read(self, repo, path, page):
        match path:
            case ["collaborators", _, "permission"] if repo.permission == "READ":
                raise Refusal(403, "Must have push access to view collaborator permission.")
            case ["collaborators", login, "permission"]:
                return {"permission": "write" if repo.role(login) in WRITING else "read"}
            case ["pulls", number, "requested_reviewers"]:
                return repo.pulls[int(number)].rest_requests()
            case ["issues", number, "events"]:
                return repo.pulls[int(number)].rest_events()[page]
            case ["pulls", number]:
                return repo.pulls[int(number)].rest()
            case ["pulls", number, "reviews"]:
                return repo.pulls[int(number)].rest_reviews()[page]
            case ["issues", number, "comments"]:
                return [post.rest() for post in repo.find(int(number)).comments][page]
            case ["issues", number] if int(number) in repo.pulls:
                return repo.pulls[int(number)].rest() | {"pull_request": {}}
            case ["issues", number]:
                issue = repo.issues[int(number)]
                return issue.rest() | {"user": {"login": issue.author}}
            case ["commits", oid, "check-runs"]:
                pull = next(pull for pull in repo.pulls.values() if pull.head == oid)
                return {"check_runs": pull.rest_checks()[page]}
            case ["commits", _, "status"]:
                return {"statuses": []}
        raise KeyError(path)

    def _write(self, repo, path, body):
        match path:
            case ["pulls", _, "requested_reviewers"] if repo.permission != "WRITE":
                return Response(403, {"message": "Resource not accessible by integration"})
            case ["pulls", number, "requested_reviewers"]:
                pull, owner = repo.pulls[int(number)], repo.name.split("/")[0]
                known = [name for name in body.get("reviewers", ()) if name in self.users]
                known += [f"{owner}/{slug}" for slug in body.get("team_reviewers", ())]
                for name in known:
                    pull.request(name)
                self.notified += known
                return Response(201, pull.rest())
            case ["issues", number, "comments"]:
                repo.find(int(number)).comment(self.viewer, body["body"])
                self.notified += re.findall(r"@([\w/-]+)", body["body"])
                return Response(201, {"id": len(self.requests)})
            case ["issues", number] if repo.find(int(number)).state == "MERGED":
                raise Refusal(422, "Validation Failed")
            case ["issues", number]:
                repo.find(int(number)).state = body["state"].upper()
                return Response(200, repo.find(int(number)).rest())
            case ["pulls"]:
                return Response(201, repo.open_pull(self.viewer, **body).rest())
            case ["pulls", number, "merge"] if repo.permission in WRITING:
                repo.merge(repo.pulls[int(number)], **body)
                return Response(200, {"merged": True})
        raise KeyError(path)


class _Storage(FakeGitHub):
    def __init__(self):
        super().__init__()
        self.files = {}

    def answer(self, request):
        self.requests.append(request)
        return Response(200, self.files[request.path])


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if not self.path.startswith("/"):
            self.do_CONNECT()
            return
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        token = self.headers.get("Authorization", "").removeprefix("Bearer ") or None
        version = self.headers.get("X-GitHub-Api-Version")
        request = Request(self.command, self.path, token, json.loads(sent or "null"), version)
        response = self.server.github.answer(request)
        if response is not HANG_UP:
            self._reply(*response)

    do_POST = do_PUT = do_PATCH = do_GET

    def do_CONNECT(self):
        self.server.github.strays.append(self.path)
        self._reply(403, {})

    def _reply(self, status, body, headers=()):
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in (*headers, ("Content-Length", len(content))):
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def date_time_string(self, timestamp=None):
        return super().date_time_string(NOW)

    def log_message(self, *arguments):
        pass
