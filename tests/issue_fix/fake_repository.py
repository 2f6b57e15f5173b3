"""What the fake GitHub keeps, and how that looks through GraphQL and REST."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import count

from graphql import GraphQLError

SECRET = "s3cret-prose"
"""In every title, body and check name, so that a test can look for leaks."""
VIEWER = "contributor"
TIME = "2030-01-01T00:00:00Z"
WRITING = ("ADMIN", "MAINTAIN", "WRITE")


class Refusal(Exception):
    """A status, a message, and any details."""


def forbidden(message="Resource not accessible by personal access token"):
    return GraphQLError(message, extensions={"type": "FORBIDDEN"})


def not_found(what):
    return GraphQLError(f"Could not resolve to {what}.", extensions={"type": "NOT_FOUND"})


def connection(nodes, keep=lambda node, **filters: True):
    def resolve(info, first=None, last=None, after=None, **filters):
        found = [node for node in nodes if keep(node, **filters)]
        wanted = {part.name.value for part in info.field_nodes[0].selection_set.selections}
        if wanted != {"totalCount"} and not 1 <= (first or last or 0) <= 100:
            raise GraphQLError("You must provide a `first` or `last` value of 1 to 100.")
        start = max(len(found) - last, 0) if last else int(after or 0)
        end = start + (first or last or 0)
        page = {"hasNextPage": end < len(found), "hasPreviousPage": bool(last and start)}
        page["endCursor"] = str(end)
        return {"nodes": found[start:end], "totalCount": len(found), "pageInfo": page}

    return resolve


def in_states(node, states=None, **others):
    return not states or node["state"] in states


def actor(name):
    if "/" in name:
        return {"__typename": "Team", "combinedSlug": name}
    kind = "Bot" if name.endswith("[bot]") else "User"
    return {"__typename": kind, "login": name.removesuffix("[bot]")}


@dataclass
class Post:
    """A comment, a review, or a request for one."""

    repo: "Repository"
    by: str
    body: str = ""
    state: str | None = None
    commit: str | None = None
    review: "Post | None" = None
    """That of a comment in a thread."""

    def __post_init__(self):
        self.tick = next(self.repo.ticks)
        self.time = (datetime.fromisoformat(TIME) + timedelta(seconds=self.tick)).isoformat()

    def rest(self):
        association = self.node()["authorAssociation"]
        return {"id": self.tick, "user": {"login": self.by}, "author_association": association}

    def node(self):
        role = self.repo.role(self.by)
        insider = "MEMBER" if self.repo.is_in_organization else "COLLABORATOR"
        return {
            "id": f"post{self.tick}",
            "author": actor(self.by),
            "authorAssociation": insider if role else "NONE",
            "authorCanPushToRepository": role in WRITING,
            "viewerDidAuthor": self.by == self.repo.viewer,
            "body": self.body,
            "state": self.state,
            "commit": {"oid": self.commit},
            "createdAt": self.time,
            "submittedAt": self.time,
            "pullRequestReview": self.review and self.review.node(),
        }


@dataclass
class Thread:
    is_resolved: bool = False
    path: str = "src/cart.py"
    line: int | None = 1
    comments: list = field(default_factory=list)

    def node(self):
        comments = connection([comment.node() for comment in self.comments])
        place = {"path": self.path, "line": self.line}
        return place | {"isResolved": self.is_resolved, "comments": comments}


@dataclass
class Run:
    name: str
    result: str
    log: str | None = None
    """None if it has expired."""
    summary: str | None = None
    kind: str = "job"
    """A job of Actions, another app's check, or a status."""
    id: int = 0

    def node(self):
        if self.kind == "status":
            status = {"context": self.name, "state": self.result, "description": self.summary}
            return status | {"__typename": "StatusContext", "createdAt": TIME}
        workflow = {"event": "pull_request", "workflow": {"name": "CI"}}
        return {
            "__typename": "CheckRun",
            "databaseId": self.id,
            "name": self.name,
            "summary": self.summary,
            "checkSuite": {"workflowRun": workflow if self.kind == "job" else None},
            "status": self.result if self.result == "QUEUED" else "COMPLETED",
            "conclusion": None if self.result == "QUEUED" else self.result,
            "startedAt": TIME,
        }


@dataclass
class Topic:
    """What issues and PRs share."""

    repo: "Repository"
    number: int
    state: str = "OPEN"
    title: str = SECRET
    body: str = SECRET
    author: str = VIEWER
    comments: list = field(default_factory=list)
    """Each a `Post`, or a pair of author and body."""

    def comment(self, login, body):
        self.comments.append(Post(self.repo, login, body))

    def node(self):
        comments = [c if isinstance(c, Post) else Post(self.repo, *c) for c in self.comments]
        return {
            "__typename": "Issue" if isinstance(self, Issue) else "PullRequest",
            "number": self.number,
            "title": self.title,
            "body": self.body,
            "url": self.url,
            "state": self.state,
            "author": actor(self.author),
            "repository": self.repo.summary(),
            "comments": connection([comment.node() for comment in comments]),
        }


@dataclass
class Issue(Topic):
    labels: tuple = ()
    labellings: list = field(default_factory=list)
    """Pairs of login and label."""

    @property
    def url(self):
        return f"https://github.com/{self.repo.name}/issues/{self.number}"

    def node(self):
        closers = [{"state": p.state} for p in self.repo.pulls.values() if self.number in p.closes]
        events = [
            {"__typename": "LabeledEvent", "actor": actor(login), "label": {"name": label}}
            | {"id": f"LE_{self.number}_{place}"}
            for place, (login, label) in enumerate(self.labellings)
        ]
        return super().node() | {
            "timelineItems": connection(events),
            "labels": connection([{"name": name} for name in self.labels]),
            "assignees": connection([]),
            "closedByPullRequestsReferences": connection(closers),
        }

    def rest(self):
        return {
            "number": self.number,
            "title": self.title,
            "body": SECRET,
            "html_url": self.url,
            "state": self.state.lower(),
            "labels": [{"name": name} for name in self.labels],
        }


@dataclass
class Pull(Topic):
    """By default it waits for a review. Change its fields to change it."""

    branch: str = "fix"
    base_name: str = "main"
    source: "Repository | None" = None
    merge_commit: str | None = None
    head: str = "a" * 40
    base: str = "b" * 40
    merge_state: str = "BLOCKED"
    decision: str | None = "REVIEW_REQUIRED"
    checks: list = field(default_factory=lambda: ["SUCCESS"])
    """Each a `Run`, or just its result."""
    threads: list = field(default_factory=list)
    """Each a `Thread`, or just whether it is resolved."""
    reviews: list = field(default_factory=list)
    requested: list = field(default_factory=list)
    ever_requested: list = field(default_factory=list)
    files: tuple = ("src/cart.py",)
    closes: tuple = ()
    errors: dict = field(default_factory=dict)
    """What GraphQL gives instead of a field of the PR or of its head."""

    @property
    def url(self):
        return f"https://github.com/{self.repo.name}/pull/{self.number}"

    @property
    def runs(self):
        return [
            check if isinstance(check, Run) else Run(f"{SECRET} {n}", check)
            for n, check in enumerate(self.checks)
        ]

    def review(self, login, state, body=""):
        self.reviews.append(Post(self.repo, login, body, state, self.head))
        self.requested = [name for name in self.requested if name != login]
        self.decision = self.decision if state == "COMMENTED" else state
        return self.reviews[-1]

    def thread(self, review, body, path="src/cart.py", line=1):
        first = Post(self.repo, review.by, body, review=review)
        self.threads.append(Thread(path=path, line=line, comments=[first]))
        return self.threads[-1]

    def reply(self, thread, login, body):
        thread.comments.append(Post(self.repo, login, body, review=self.review(login, "COMMENTED")))

    def request(self, name):
        self.requested.append(name)
        self.ever_requested.append(Post(self.repo, name))

    def node(self):
        events = [
            {"__typename": "ReviewRequestedEvent", "createdAt": asked.time}
            | {"requestedReviewer": actor(asked.by)}
            for asked in self.ever_requested
        ]
        threads = [t if isinstance(t, Thread) else Thread(t) for t in self.threads]
        closes = [{"number": number, "repository": self.repo.summary()} for number in self.closes]
        own = {
            "headRefOid": self.head,
            "headRefName": self.branch,
            "headRepository": (self.source or self.repo).summary(),
            "baseRefOid": self.base,
            "baseRefName": self.base_name,
            "isDraft": False,
            "isInMergeQueue": False,
            "mergedAt": TIME if self.state == "MERGED" else None,
            "mergeCommit": self.merge_commit and {"oid": self.merge_commit},
            "mergeable": "CONFLICTING" if self.merge_state == "DIRTY" else "MERGEABLE",
            "mergeStateStatus": self.merge_state,
            "reviewDecision": self.decision,
            "commits": connection([{"commit": self._head_commit()}]),
            "reviews": connection([review.node() for review in self.reviews], in_states),
            "reviewThreads": connection([thread.node() for thread in threads]),
            "reviewRequests": connection([{"requestedReviewer": actor(n)} for n in self.requested]),
            "timelineItems": connection(events),
            "files": connection([{"path": path} for path in self.files]),
            "closingIssuesReferences": connection(closes),
        }
        return super().node() | own | self.errors

    def rest(self):
        return {
            "number": self.number,
            "html_url": self.url,
            "title": SECRET,
            "body": SECRET,
            "state": "open" if self.state == "OPEN" else "closed",
            "merged_at": TIME if self.state == "MERGED" else None,
            "mergeable": self.merge_state != "DIRTY",
            "mergeable_state": self.merge_state.lower(),
            "draft": False,
            "head": {"sha": self.head},
            "base": {"repo": {"full_name": self.repo.name}},
            "requested_reviewers": [{"login": name} for name in self.requested],
        }

    def rest_reviews(self):
        return [
            {"user": actor(r.by), "state": r.state, "commit_id": r.commit, "submitted_at": r.time}
            for r in self.reviews
        ]

    def rest_requests(self):
        teams = [{"slug": name.partition("/")[2]} for name in self.requested if "/" in name]
        return {"users": [{"login": n} for n in self.requested if "/" not in n], "teams": teams}

    def rest_events(self):
        return [
            {"event": "review_requested", "created_at": asked.time}
            | (
                {"requested_team": {"slug": asked.by.partition("/")[2]}}
                if "/" in asked.by
                else {"requested_reviewer": {"login": asked.by}}
            )
            for asked in self.ever_requested
        ]

    def rest_checks(self):
        return [
            {
                "name": run["name"],
                "status": run["status"].lower(),
                "started_at": TIME,
                "conclusion": run["conclusion"] and run["conclusion"].lower(),
                "check_suite": {"id": 1},
            }
            for run in self._runs()
        ]

    def _head_commit(self):
        state = "FAILURE" if any(run.result == "FAILURE" for run in self.runs) else "SUCCESS"
        rollup = {"state": state, "contexts": connection(self._runs())} if self.checks else None
        return {
            "oid": self.head,
            "committedDate": TIME,
            "checkSuites": connection([]),
            "statusCheckRollup": rollup,
        } | self.errors

    def _runs(self):
        return [run.node() for run in self.runs]


@dataclass(eq=False)
class Repository:
    name: str
    """Set it to rename the repository: the old name goes on leading here."""
    permission: str | None = "WRITE"
    pulls: dict = field(default_factory=dict)
    issues: dict = field(default_factory=dict)
    authors: dict = field(default_factory=dict)
    """The login behind each commit."""
    broken: set = field(default_factory=set)
    """The PRs that GraphQL fails to load, beside the rest of a batch."""
    viewer: str = VIEWER
    roles: dict = field(default_factory=lambda: {"alice": "WRITE", "bea": "WRITE"})
    is_in_organization: bool = False
    lists_collaborators: bool = True
    """Whether GraphQL does, to a viewer who can write."""
    merge_methods: tuple = ("merge", "squash", "rebase")
    ticks: count = field(default_factory=lambda: count(1))

    def role(self, login):
        if login == self.viewer:
            return None if self.permission == "READ" else self.permission
        return self.roles.get(login)

    def find(self, number):
        return (self.issues | self.pulls)[number]

    def next_number(self):
        return max([0, *self.issues, *self.pulls]) + 1

    def refresh(self):
        """Take in what was pushed. Only a `GitRepository` has branches."""

    def summary(self):
        return {
            "nameWithOwner": self.name,
            "viewerPermission": self.permission,
            "isInOrganization": self.is_in_organization,
            "mergeCommitAllowed": "merge" in self.merge_methods,
            "squashMergeAllowed": "squash" in self.merge_methods,
            "rebaseMergeAllowed": "rebase" in self.merge_methods,
        }

    def pull(self, number, **fields):
        self.pulls[number] = Pull(self, number, **fields)
        return self.pulls[number]

    def issue(self, number, **fields):
        self.issues[number] = Issue(self, number, **fields)
        return self.issues[number]

    def node(self):
        issues = [issue.node() | {"names": issue.labels} for issue in self.issues.values()]
        return self.summary() | {
            "pullRequest": self._pull_node,
            "issue": lambda info, number: self._find(self.issues, number, "an Issue").node(),
            "issueOrPullRequest": lambda info, number: self._find(
                self.issues | self.pulls, number, "an issue or pull request"
            ).node(),
            "issues": connection(sorted(issues, key=lambda node: -node["number"]), _is_wanted),
            "pullRequests": self._pull_nodes,
            "collaborators": self._collaborators,
            "object": self._commit_node,
        }

    def _pull_node(self, info, number):
        node = self._find(self.pulls, number, "a PullRequest").node()
        if number in self.broken:
            node["commits"] = GraphQLError("Something went wrong")
        return node

    def _pull_nodes(self, info, headRefName=None, **others):
        pulls = [p for p in reversed(self.pulls.values()) if headRefName in (None, p.branch)]
        return connection([pull.node() for pull in pulls], in_states)(info, **others)

    def _collaborators(self, info, login, first):
        if self.permission not in WRITING or not self.lists_collaborators:
            raise forbidden("You do not have permission to view repository collaborators.")
        role = self.role(login)
        return {"edges": [{"permission": role, "node": actor(login)}] if role else []}

    def _commit_node(self, info, oid):
        login = self.authors.get(oid)
        return {"__typename": "Commit", "author": {"user": login and actor(login)}}

    def _find(self, things, number, kind):
        if number not in things:
            raise not_found(f"{kind} with the number of {number}")
        return things[number]


def _is_wanted(issue, states=None, labels=None, **others):
    return in_states(issue, states) and (not labels or set(labels) & set(issue["names"]))
