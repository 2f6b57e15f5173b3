"""Checks as a function of the files. A file's first word says what kind it is."""

COMMANDS = ("unit", "lint")
PROTECTED = ".github/ci"
TESTS = "tests/"


def faults(command, files):
    """The paths that make a check fail."""
    kinds = {path: text.split()[0] for path, text in files.items()}
    if command == "lint":
        return [path for path, kind in kinds.items() if kind == "untidy"]
    clash = {"left", "right"} <= {*kinds.values()}
    return [
        path
        for path, kind in kinds.items()
        if kind == "bug"
        or (clash and kind in ("left", "right"))
        or (kind == "test" and path.removeprefix(TESTS) not in files)
    ]


def mended(files):
    faulty = {path for command in COMMANDS for path in faults(command, files)}
    rest = {path: text for path, text in files.items() if path not in faulty}
    return mended(rest) if faulty else rest
