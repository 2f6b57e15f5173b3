"""Reads the `console` blocks of a page, and compares them with what the commands really print."""

import re

ID = r"\b(?:(?:gate|r|t)-[0-9a-f]{6}|[0-9a-f]{10})\b"
TIME = r"[A-Z][a-z]{2} \d\d:\d\d|\b\d+\.\d s\b|\b(?:\d+[hms])+ ago\b|\bin (?:\d+[dhms])+\b"
LEFT_OUT = "...\n"


def steps(page):
    """Each command that follows a `$`, with the output that is shown for it."""
    blocks = "".join(re.findall(r"```console\n(.*?)```", page, re.DOTALL))
    return [step.partition("\n")[::2] for step in re.split(r"^\$ ", blocks, flags=re.M)[1:]]


class Reader:
    """Follows one page. Its ids aren't the real ones, so this learns which stands for which."""

    def __init__(self):
        self.ids = {}

    def typed(self, line):
        return re.sub(ID, lambda found: self.ids[found[0]], line)

    def compare(self, shown, printed):
        """Line for line, but for times and the width of columns. `...` stands for any lines."""
        assert self._matches(_plain(shown), _plain(printed)), _report(shown, printed)

    def compare_in_any_order(self, shown, printed):
        """For a heartbeat, whose runs and checks race."""
        left = _plain(printed).splitlines(keepends=True)
        for line in _plain(shown).replace(LEFT_OUT, "").splitlines(keepends=True):
            found = next((real for real in left if self._matches(line, real)), None)
            assert found, _report(line, printed)
            left.remove(found)
        assert LEFT_OUT in shown or not left, _report(shown, printed)

    def _matches(self, shown, printed):
        parts = (re.split(ID, part) for part in shown.split(LEFT_OUT))
        pattern = r"(?:.*\n)*".join(f"({ID})".join(map(re.escape, part)) for part in parts)
        if not (found := re.fullmatch(pattern, printed)):
            return False
        ids = dict(self.ids)
        pairs = zip(re.findall(ID, shown), found.groups(), strict=True)
        if any(ids.setdefault(made_up, real) != real for made_up, real in pairs):
            return False
        self.ids = ids
        return True


def _plain(text):
    return re.sub(r"(?<=\S) +", " ", re.sub(TIME, "TIME", text))


def _report(shown, printed):
    return f"The page shows:\n{shown}\nThe command printed:\n{printed}"
