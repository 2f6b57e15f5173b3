"""The page, from its templates. All that they are given is escaped, and shown as text."""

import re
from base64 import b64encode
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from hashlib import sha256
from importlib.resources import files
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from loopx.dashboard import activity, board, detail, drawing, spend
from loopx.kernel.model import times
from loopx.kernel.model.errors import LoopxError
from loopx.kernel.model.records import Todo
from loopx.kernel.model.state import State
from loopx.kernel.planning.capability_api import Reading
from loopx.kernel.team import goals
from loopx.views import graph, inbox, status
from loopx.views.panels import Cell, Filler
from loopx.views.text import visible

_BOXES = 60
"""A drawing of more todos can't be read."""

_STYLE, _SCRIPT = (
    (files(__package__) / "templates" / name).read_text("utf-8") for name in ("page.css", "page.js")
)


def _hash(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"


POLICY = (
    f"default-src 'none'; style-src {_hash(_STYLE)}; script-src {_hash(_SCRIPT)}; "
    "img-src data:; connect-src 'self'; base-uri 'none'; form-action 'none'"
)
"""Only the page's own style and script apply, so markup that slipped through could do nothing."""


def _shown(value: object) -> object:
    if not isinstance(value, str) or isinstance(value, Markup) or value.isprintable():
        return value
    return "\n".join(map(visible, value.expandtabs(4).splitlines()))


def _local(time: datetime, format: str = "%Y-%m-%d %H:%M") -> str:
    return time.astimezone().strftime(format)


_TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_shown,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters |= {
    "amount": spend.amount,
    "brief": spend.brief,
    "cell": lambda cell: cell if isinstance(cell, Cell) else Cell(str(cell)),
    "local": _local,
    "number": "{:,}".format,
    "relative": times.relative,
    "duration": times.format_duration,
}
_TEMPLATES.tests["web_address"] = re.compile(r"https?://\S+", re.IGNORECASE).fullmatch
_TEMPLATES.globals |= {"box_width": drawing.WIDTH, "box_height": drawing.HEIGHT}


def _render(name: str, **context: object) -> Markup:
    return Markup(_TEMPLATES.get_template(f"{name}.html").render(context))


class Site(NamedTuple):
    project: str
    panels: Sequence[tuple[str, Filler]]
    limit: int

    def live(self, state: State, goal_id: str | None, version: str) -> str:
        overview = self._overview(state, goal_id, lambda key: bool(state.get(Todo, key)), True)
        return self._page(overview, version=version)

    def report(self, state: State, goal_id: str | None) -> str:
        """With the thread of each todo that the overview names. Those are all that open."""
        named: dict[str, bool] = {}

        def note(key: str) -> bool:
            return named.setdefault(key, bool(state.get(Todo, key)))

        overview = self._overview(state, goal_id, note, False)
        keys = [key for key, exists in named.items() if exists]
        return self._page(overview, todos={key: self.todo(state, key, named.get) for key in keys})

    def todo(self, state: State, todo_id: str, opens: Callable[[str], object] = bool) -> Markup:
        found = detail.of(state, todo_id, self.limit)
        return _render("todo", **found._asdict(), now=state.now, opens=opens)

    def failure(self, error: LoopxError) -> str:
        return self._page(_render("failure", error=error), version="failed")

    def _page(self, body: Markup, **context: object) -> str:
        assets = {"style": Markup(_STYLE), "script": Markup(_SCRIPT), "policy": POLICY}
        return _render("page", body=body, project=self.project, **assets, **context)

    def _overview(
        self, state: State, goal_id: str | None, opens: Callable[[str], bool], is_live: bool
    ) -> Markup:
        under = goals.under(state, goal_id)
        return _render(
            "overview",
            project=self.project,
            is_live=is_live,
            now=state.now,
            commit=state.store.last.number,
            opens=opens,
            trail=[] if goal_id is None else goals.chain(state, goal_id)[::-1],
            inbox=inbox.inbox(state, goal_id, self.limit),
            status=status.report(state, goal_id),
            board=board.columns(state, under, self.limit),
            drawing=drawing.of(graph.dependencies(state, goal_id, _BOXES)),
            activity=activity.latest(state, under),
            meters=list(spend.meters(state, goal_id)),
            days=spend.days(state, goal_id),
            panels=list(self._panels(state, opens)),
        )

    def _panels(self, state: State, opens: Callable[[str], bool]) -> Iterator[tuple[str, Markup]]:
        """A capability that fails loses only its own panel."""
        for title, fill in self.panels:
            try:
                if panel := fill(Reading(state, None), self.limit):
                    yield title, _render("panel", panel=panel, opens=opens)
            except (Exception, SystemExit) as error:
                failure = LoopxError(f"its capability failed: {type(error).__name__}: {error}")
                yield title, _render("failure", error=failure)
