"""The templates. All that they are given is escaped, and shown as text."""

import re
from base64 import b64encode
from collections.abc import Sequence
from datetime import datetime
from functools import partial
from hashlib import sha256
from importlib.resources import files
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from markdown_it import MarkdownIt
from markupsafe import Markup, escape

from loopx.dashboard import diffs, drawing, spend
from loopx.kernel.model import limits, times
from loopx.views.panels import Cell
from loopx.views.text import visible

_WEB_ADDRESS = re.compile(r"https?://\S+", re.IGNORECASE)
_TERMINAL_CODE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_GAP = re.compile(
    r"(?:user:|agent:)?(?:TEXT|(?:YOUR_)?NAME|N|TITLE|FILE|COMMAND|PATH|REASON|QUESTION|REPO)"
)
"""What stands in a command for words that a person has to put in."""


def _joined(suffix: str, names: Sequence[str]) -> str:
    folder = files(__package__) / "assets"
    return "\n".join((folder / f"{name}.{suffix}").read_text("utf-8") for name in names)


STYLE = _joined("css", ("base", "overview", "asks", "panel", "diff", "phone"))
SCRIPT = _joined("js", ("update", "server", "panel", "forms", "commands", "page"))


def _hash(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"


POLICY = (
    f"default-src 'none'; style-src {_hash(STYLE)}; script-src {_hash(SCRIPT)}; "
    "img-src data:; connect-src 'self'; base-uri 'none'; form-action 'none'"
)
"""Only the page's own style and script apply, so markup that slipped through could do nothing."""


def _shown(value: object) -> object:
    if not isinstance(value, str) or isinstance(value, Markup) or value.isprintable():
        return value
    return "\n".join(map(visible, value.expandtabs(4).splitlines()))


def _local(time: datetime, format: str = "%Y-%m-%d %H:%M") -> str:
    return time.astimezone().strftime(format)


def _address(path: str, *given: dict[str, object], **query: object) -> str:
    merged = {name: value for part in (*given, query) for name, value in part.items()}
    filled = urlencode({name: value for name, value in merged.items() if value not in (None, "")})
    return f"{path}?{filled}" if filled else path


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return bool(_WEB_ADDRESS.fullmatch(url))


# A reference that nothing uses would hide its words from the person who accepts the plan.
_MARKDOWN = _Markdown("js-default").disable(["image", "reference"])


def _markdown(text: str) -> Markup:
    tokens = _MARKDOWN.parse(str(_shown(text)))
    for token in tokens:
        token.attrs.pop("style", None)  # a table's alignment, which the policy would refuse
        if token.nesting == 1:
            token.attrs["dir"] = "auto"
        if token.type.startswith("heading"):
            token.tag = "h4" if token.tag in ("h1", "h2") else "h5"
        for link in (child for child in token.children or () if child.type == "link_open"):
            link.attrs |= {"class": "link", "target": "_blank", "rel": "noreferrer"}
    return Markup(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))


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
    "as_typed": escape,  # for a form, which would else save a tab as spaces
    "brief": spend.brief,
    "cell": lambda cell: cell if isinstance(cell, Cell) else Cell(str(cell)),
    "diff_files": diffs.files,
    "local": _local,
    "markdown": _markdown,
    "number": "{:,}".format,
    "shown": _shown,
    "uncoloured": partial(_TERMINAL_CODE.sub, ""),
    "relative": times.relative,
    "duration": times.format_duration,
}
_TEMPLATES.tests |= {
    "web_address": _WEB_ADDRESS.fullmatch,
    "gap": _GAP.fullmatch,
    "starting": str.startswith,
}
_TEMPLATES.globals |= {
    "address": _address,
    "box_width": drawing.WIDTH,
    "box_height": drawing.HEIGHT,
    "file_lines": diffs.FILE_LINES,
    "most_files": diffs.FILES,
    "priorities": limits.PRIORITIES,
}


def render(name: str, **context: object) -> Markup:
    return Markup(_TEMPLATES.get_template(f"{name}.html").render(context))


def prepare() -> None:
    """So that the first page needn't wait for its templates."""
    for name in _TEMPLATES.list_templates():
        _TEMPLATES.get_template(name)
