"""The commands of issue-fix. `loopx --help` loads this module, so each imports what it needs."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from loopx.capability import (
    BadInput,
    Call,
    Commands,
    DirectoryOption,
    GoalOption,
    LimitOption,
    NotFound,
    Panel,
    Reading,
    Reply,
    comment_on_issue,
    execute,
    narrow,
    parse_duration,
    read,
    read_json,
    recall,
)

commands = Commands({"issue-fix": "Take an issue to a pull request, and on to its outcome."})

Url = Annotated[str | None, Option("--url", metavar="URL", help="Its address on GitHub.")]
Repo = Annotated[str | None, Option(metavar="OWNER/REPO", help="The repository.")]
PrRef = Annotated[str | None, Option(metavar="N", help="The PR's number.")]
IssueRef = Annotated[str | None, Option(metavar="N", help="The issue's number.")]
HeldTodo = Annotated[str | None, Option("--todo", metavar="TODO", help="If the run holds several.")]
Executes = Annotated[
    bool, Option("--execute-transition", help="Record it and propose, as --agent.")
]


@commands.add("issue-fix candidates")
def list_candidates(
    call: Call,
    repo: Repo = None,
    url: Annotated[str | None, Option("--url", metavar="URL", help="Only this issue.")] = None,
    label: Annotated[
        list[str] | None, Option(metavar="NAME", help="Only with this label, or another given.")
    ] = None,
    limit: LimitOption = 50,
) -> Reply:
    """List the open issues that are not settled, assessed or covered by a PR, newest first."""
    from loopx_issue_fix import candidates, github, references, replies

    if url is not None:
        issue = references.named_issue(url, repo, None)
        name, host = issue.repo, issue.host
    elif repo is not None:
        issue, (name, host) = None, references.named_repository(repo)
    else:
        raise BadInput("nothing names the repository", "add --repo OWNER/REPO, or --url ISSUE")
    known = {}
    with suppress(NotFound), read(call) as reading:  # it needs no workspace
        known = candidates.settled(reading)
    with github.connect(host) as site:
        if issue:
            choice = candidates.choose([candidates.one_issue(site, issue)], name, known, limit)
        else:
            issues = candidates.open_issues(site, name, label or ())
            choice = candidates.choose(issues, name, known, limit)
    return replies.candidates(name, choice)


@commands.add("issue-fix feasibility")
def assess(
    call: Call,
    reproduction: Annotated[
        Literal["confirmed", "planned", "missing", "blocked"], Option(help="Can it be shown?")
    ],
    scope: Annotated[
        Literal["bounded", "uncertain", "oversized"], Option(help="How far would a fix reach?")
    ],
    url: Url = None,
    repo: Repo = None,
    issue_ref: IssueRef = None,
    validation: Annotated[
        str | None, Option(metavar="LABEL", help="The check that will prove the fix.")
    ] = None,
    comment_value: Annotated[
        Literal["none", "clarification", "diagnosis"], Option(help="What a comment would add.")
    ] = "none",
    private_repro: Annotated[
        bool, Option("--private-repro", help="Reproducing it takes private material.")
    ] = False,
    write_scope: Annotated[
        list[str] | None, Option(metavar="GLOB", help="What the patch may change; repeatable.")
    ] = None,
    capability: Annotated[
        list[str] | None, Option(metavar="NAME", help="What the patch's agent needs; repeatable.")
    ] = None,
    execute_transition: Executes = False,
    goal: GoalOption = None,
    directory: DirectoryOption = ".",
) -> Reply:
    """Decide an issue's route: a fix, a comment, or nothing. It reads nothing from GitHub.

    It only shows the decision, and needs no workspace, unless --execute-transition is given.
    """
    from loopx_issue_fix import feasibility, labels, references, replies
    from loopx_packs.issue_fix import Assessment, CommentValue, Reproduction, Scope

    issue = references.named_issue(url, repo, issue_ref)
    found = Assessment(
        reproduction=Reproduction(reproduction),
        scope=Scope(scope),
        validation=None if validation is None else labels.parse(validation, "--validation"),
        comment_value=CommentValue(comment_value),
        private_repro=private_repro,
    )
    boundary = feasibility.Boundary(write_scope or (), capability or ())
    decision = feasibility.decide(issue, found, boundary, Path(directory))
    if execute_transition:
        with execute(call, goal) as execution:
            decision = feasibility.execute(execution, decision)
    else:
        with suppress(NotFound), read(call) as reading:  # it needs no workspace
            decision = feasibility.fitted(reading, decision)
    if decision.own:
        narrow(call, decision.own, *boundary, feasibility.needed_authority(decision.row))
    # Only now, so that nothing recalled can bear on the route.
    query = " ".join([issue.key, found.validation or "", *(write_scope or ())])
    return replies.feasibility(
        decision, call.changed, recall(call, query, Path(directory), issue.repo)
    )


@commands.add("issue-fix comment")
def comment(
    call: Call,
    text: Annotated[str, Argument(metavar="TEXT", help="The comment.", show_default=False)],
    todo: HeldTodo = None,
) -> Reply:
    """Comment on the issue of the todo that --run holds. The todo then waits for a reply.

    loopx posts it, so the repository has to be registered with --land pr.
    """
    todo_id = comment_on_issue(call, todo, text)
    return Reply(
        {"todo_id": todo_id}, [f"It will be posted. {todo_id} goes on once there is a reply"]
    )


@commands.add("issue-fix validate")
def validate(
    call: Call,
    command: Annotated[
        list[str], Argument(metavar="-- COMMAND...", help="The check.", show_default=False)
    ],
    label: Annotated[str, Option("--label", metavar="LABEL", help="A name for the check.")],
    phase: Annotated[Literal["before", "after"], Option(help="Before or after the patch.")],
    todo: HeldTodo = None,
    directory: DirectoryOption = ".",
) -> Reply:
    """Run a check for the todo that --run holds, and record how it ended.

    Exits 0 for a failure before the patch or a pass after it, and 1 otherwise.
    """
    from loopx_issue_fix import labels, replies, validation

    check = validation.Check(labels.parse(label, "--label"), phase, command)
    return replies.validation(validation.run(call, check, Path(directory), todo))


@commands.add("pr-lifecycle", "issue-fix pr-lifecycle")
def pr_lifecycle(
    call: Call,
    url: Url = None,
    repo: Repo = None,
    pr_ref: PrRef = None,
    metadata_json: Annotated[
        str | None,
        Option(metavar="FILE", help="The PR from gh pr view --json, REST or GraphQL; - is stdin."),
    ] = None,
    issue_ref: Annotated[str | None, Option(metavar="N", help="The issue that it fixes.")] = None,
    execute_transition: Executes = False,
    goal: GoalOption = None,
    monitor_cadence: Annotated[
        str | None, Option(metavar="DURATION", help="How often to look again. By default 30m.")
    ] = None,
) -> Reply:
    """Decide what a pull request needs next: work, a person, watching, or nothing.

    It reads GitHub, unless --metadata-json is given. It only shows the decision, and needs no
    workspace, unless --execute-transition is given.
    """
    from loopx_issue_fix import lifecycle, observations, payloads, references, replies

    if monitor_cadence is not None:
        parse_duration(monitor_cadence)
    named = references.named_pull(url, repo, pr_ref)
    if metadata_json is None:
        from loopx_issue_fix import github, pulls

        ref = references.identify(named)
        with github.connect(ref.host) as site:
            seen = pulls.observe(site, ref)
    else:
        seen = observations.row(payloads.parse(read_json(metadata_json), "the payload"), named)
    seen = observations.linked(seen, issue_ref)
    if not execute_transition:
        return replies.lifecycle(lifecycle.preview(seen, monitor_cadence), None)
    with execute(call, goal) as execution:
        result = lifecycle.execute(execution, seen, monitor_cadence)
    return replies.lifecycle(result, call.changed)


@commands.polls("watch_prs")
@commands.polls("watch_replies")
@commands.add("issue-fix poll")
def poll(call: Call, goal: GoalOption = None) -> Reply:
    """Read the PRs of the agent's due monitors, act on what changed, and set their next look.

    A PR that can't be read stays as it was. If none could be read, it exits 7.
    """
    from loopx_issue_fix import polling, questions, replies

    done, answered = polling.poll(call, goal), questions.poll(call, goal)
    done.require_some_read()
    return replies.poll(done, answered)


@commands.add("issue-fix reviewers")
def rank_reviewers(
    call: Call,
    url: Url = None,
    repo: Repo = None,
    pr_ref: PrRef = None,
    directory: DirectoryOption = ".",
    limit: LimitOption = 50,
) -> Reply:
    """Rank who should review a PR, by CODEOWNERS and recent commits to its files."""
    from loopx_issue_fix import audiences, github, references, replies, reviewers

    ref = references.identify(references.named_pull(url, repo, pr_ref))
    with github.connect(ref.host) as site:
        ranking = reviewers.rank(site, ref, audiences.read(site, ref), Path(directory))
    return replies.reviewers(ref.key, ranking, limit)


@commands.add("issue-fix reviewer-request")
def request_reviewer(
    call: Call,
    url: Url = None,
    repo: Repo = None,
    pr_ref: PrRef = None,
    reviewer: Annotated[
        str | None, Option(metavar="LOGIN", help="Or ORG/TEAM. By default, the best ranked.")
    ] = None,
    goal: GoalOption = None,
    directory: DirectoryOption = ".",
) -> Reply:
    """Ask one reviewer, once. It needs the permission publish:OWNER/REPO, and is safe to repeat."""
    from loopx_issue_fix import asking, audiences, github, references, replies

    ref = references.identify(references.named_pull(url, repo, pr_ref))
    name = None if reviewer is None else audiences.parse_reviewer(reviewer)
    with github.connect(ref.host) as site:
        return replies.asked(asking.request(call, goal, site, ref, name, Path(directory)))


@commands.add("issue-fix snapshot")
def snapshot(
    call: Call,
    repo: Annotated[str, Option(metavar="OWNER/REPO", help="The repository.")],
    goal: GoalOption = None,
) -> Reply:
    """Record a repository's open counts and flow, as --agent, if they have changed."""
    from loopx_issue_fix import github, references, replies, snapshots

    name, host = references.named_repository(repo)
    with github.connect(host) as site:
        totals = snapshots.count(site, name)
    with execute(call, goal) as execution:
        row = snapshots.record(execution, name, totals)
    return replies.snapshot(row, call.changed)


@commands.add("issue-fix outcomes")
def show_outcomes(call: Call, repo: Repo = None, limit: LimitOption = 50) -> Reply:
    """Show each issue's route, stage, evidence and PRs. It only reads the workspace."""
    from loopx_issue_fix import outcomes, references, replies

    name = None if repo is None else references.named_repository(repo)[0]
    with read(call) as reading:
        return replies.outcomes(outcomes.cases(reading, name), limit)


@commands.panel("Pull requests")
def outcomes_panel(reading: Reading, limit: int) -> Panel | None:
    from loopx_issue_fix import panel

    return panel.of(reading, limit)
