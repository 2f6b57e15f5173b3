"""What each page and each side panel is made of."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from markupsafe import Markup

from loopx.dashboard import (
    activity,
    asks,
    board,
    detail,
    diffs,
    drawing,
    finding,
    paging,
    rendering,
    spend,
    work,
)
from loopx.kernel.model import limits, settings
from loopx.kernel.model.errors import LoopxError, NotFound
from loopx.kernel.model.records import Goal, Repository, Run, Todo
from loopx.kernel.model.state import State
from loopx.kernel.model.times import parse_duration
from loopx.kernel.planning.capability_api import Reading
from loopx.kernel.runs import runs
from loopx.kernel.team import agents, goals
from loopx.runner import logs
from loopx.views import digest, graph, inbox, status
from loopx.views.panels import Filler, Panel
from loopx.views.sections import Sorter

_BOXES = 60
"""A drawing of more todos can't be read."""
_FIRST = 5
"""The entries of the inbox and of a queue on the overview, which links to the rest."""
_TRANSCRIPT, _EXCERPT = 50_000, 2000
"""How many characters of a transcript's end are shown at first, and in the inbox."""
_EXCERPT_LINES = 15


class Site(NamedTuple):
    project: str
    panels: Sequence[tuple[str, Filler]]
    limit: int

    def report(self, state: State, goal_id: str | None) -> str:
        """With each todo that the overview names, unless it is another goal's. Only those open."""
        under, named = goals.under(state, goal_id), dict[str, bool]()

        def note(key: str) -> bool:
            todo = state.get(Todo, key)
            return named.setdefault(key, bool(todo and (under is None or todo.goal_id in under)))

        query = {} if goal_id is None else {"goal": goal_id}
        overview = Visit(self, state, query, note, is_live=False).overview()
        inside = Visit(self, state, query, named.get, is_live=False)
        return self.page(overview, todos={key: inside.todo(key) for key in named if named[key]})

    def failure(self, error: LoopxError) -> str:
        return self.page(rendering.render("failure", error=error, is_page=True), version="failed")

    def page(self, body: Markup, **context: object) -> str:
        assets = {"style": Markup(rendering.STYLE), "script": Markup(rendering.SCRIPT)}
        return rendering.render(
            "page", body=body, project=self.project, policy=rendering.POLICY, **assets, **context
        )


class Visit:
    """One look at the site. Its state's actor is the person whose page it is, if there is one."""

    def __init__(
        self,
        site: Site,
        state: State,
        query: Mapping[str, str],
        opens: Callable[[str], object] | None = None,
        is_live: bool = True,
    ) -> None:
        self._site, self._state, self._query, self._is_live = site, state, query, is_live
        self._opens = opens or partial(state.get, Todo)
        self._goal_id = query.get("goal") or None
        self._under = goals.under(state, self._goal_id)
        self._page = paging.Page(paging.number(query.get("page", "1"), "the page", least=1))
        self._limit = paging.number(query["limit"], "the limit") if "limit" in query else site.limit

    def overview(self) -> Markup:
        state, goal_id, under, limit = self._state, self._goal_id, self._under, self._limit
        first = min(limit, _FIRST) if self._is_live else limit
        asked = inbox.inbox(state, goal_id, first)
        return self._framed(
            "overview",
            asked.total,
            asks=[asks.of(state, entry) for entry in asked.entries],
            status=status.report(state, goal_id),
            open_goals=goals.open_goals(state, limit=2),
            queues=work.queues(state, under, first),
            board=board.columns(state, under, limit),
            drawing=drawing.of(drawing.within(graph.dependencies(state, goal_id, _BOXES), under)),
            activity=activity.latest(state, under),
            meters=list(spend.meters(state, goal_id)),
            days=spend.days(state, goal_id),
            panels=list(self._panels()),
        )

    def inbox(self) -> Markup:
        entries, total, _ = inbox.inbox(self._state, self._goal_id, self._page.end)
        shown = [asks.of(self._state, entry) for entry in self._page.of(entries)]
        return self._framed("lists/inbox", total, asks=shown)

    def todos(self) -> Markup:
        state, wanted = self._state, finding.wanted(self._query)
        return self._framed(
            "lists/todos",
            wanted=wanted,
            found=finding.find(state, wanted, self._page),
            shows=finding.SHOWS,
            goals=[(goal.key, goal.title) for goal in state.find(Goal)],
            agents=[(agent.name, agent.name) for agent in agents.active(state)],
            ranks=[(n, f"P{n}") for n in limits.PRIORITIES],
        )

    def goals(self) -> Markup:
        state, under = self._state, self._under
        closed = state.find(Goal, "closed_at IS NOT NULL")
        return self._framed(
            "lists/goals",
            goals=status.progress(state, self._goal_id),
            closed=[goal for goal in closed if under is None or goal.key in under],
        )

    def runs(self) -> Markup:
        spans, total = activity.listed(self._state, self._under, self._page)
        return self._framed("lists/runs", spans=spans, total=total)

    def digest(self) -> Markup:
        state, since = self._state, self._query.get("since") or "12h"
        found = digest.of(state, state.now - parse_duration(since), self._goal_id, self._limit)
        return self._framed("lists/digest", found.needs_you.total, digest=found, since=since)

    def table(self) -> Markup:
        """A plug-in's panel, with all its rows."""
        title = self._query.get("of", "")
        if not (fill := dict(self._site.panels).get(title)):
            raise NotFound(f"there is no table {title[:80]!r}")
        return self._framed("lists/table", panel=self._panel(title, fill, is_paged=True))

    def todo(self, todo_id: str | None = None) -> Markup:
        found = detail.of(self._state, todo_id or self._query.get("id", ""), self._limit)
        return self._render("todo", **found._asdict())

    def run(self) -> Markup:
        state = self._state
        run = state.require(Run, self._query.get("id", ""))
        text = logs.transcript(state.home, run)
        if "excerpt" in self._query:
            end = "".join(text[-_EXCERPT:].splitlines(keepends=True)[-_EXCERPT_LINES:])
            return self._render("excerpt", run=run, text=end, size=len(text))
        # In whole steps, or the text would shift under its reader with every line that is added.
        start = max(len(text) // _TRANSCRIPT - 1, 0) * _TRANSCRIPT
        return self._render(
            "run",
            span=activity.span(state, run),
            goes_on=runs.is_live(state, run),
            text=text if self._query.get("limit") == "0" else text[start:],
            size=len(text),
        )

    def new(self) -> Markup:
        state = self._state
        return self._render(
            "new",
            goals=goals.open_goals(state),
            agents=agents.active(state),
            repositories=state.every(Repository),
            priority=settings.number(state, "default_priority"),
        )

    def _panels(self) -> Iterator[tuple[str, Markup]]:
        drawn = ((title, self._panel(title, fill)) for title, fill in self._site.panels)
        return ((title, html) for title, html in drawn if html)

    def _panel(self, title: str, fill: Filler, is_paged: bool = False) -> Markup | None:
        """A plug-in that fails loses only its own panel."""
        try:
            rows = self._page.end if is_paged else self._limit
            panel: Panel | None = fill(Reading(self._state, self._goal_id), rows)
            is_wider = bool(panel and self._goal_id and not panel.keeps_to_goal)
            if not panel or (is_wider and not self._is_live):
                return None
            shown = {"title": title, "is_wider": is_wider, "is_paged": is_paged}
            return self._render("panel", panel=panel, **shown)
        except (Exception, SystemExit) as error:
            failure = LoopxError(f"its plug-in failed: {type(error).__name__}: {error}")
            return self._render("panel", title=title, is_wider=False, error=failure)

    def _framed(self, name: str, asked: int | None = None, **context: object) -> Markup:
        state, goal_id = self._state, self._goal_id
        if asked is None:
            asked = sum(group.size for group in Sorter(state, self._under).needs_you())
        return self._render(
            name,
            project=self._site.project,
            asked=asked,
            commit=state.store.last.number,
            trail=[] if goal_id is None else goals.chain(state, goal_id)[::-1],
            **context,
        )

    def _render(self, name: str, **context: object) -> Markup:
        return rendering.render(
            name,
            now=self._state.now,
            is_live=self._is_live,
            user=self._state.actor.user if self._is_live else None,
            goal_id=self._goal_id,
            query=dict(self._query),
            page=self._page,
            limit=self._limit,
            opens=self._opens,
            finished_when=partial(board.finished_when, self._state),
            **context,
        )


def diff(text: str, query: Mapping[str, str]) -> Markup:
    """The list of files, the first of them open unless it is `folded`; or else one `file`."""
    files = diffs.files(text)
    if "file" in query:
        return rendering.render(
            "diff", only=[file for file in files if file.name == query["file"]], query=query
        )
    room = 0 if "folded" in query else diffs.OPEN_LINES
    return rendering.render("diff", files=files, room=room, query=dict(query))
