"""The `loopx` program."""

import gc
import os
import sys


def main() -> None:
    _fill_closed_streams()
    if os.access("/run/loopx/socket", os.F_OK):  # the sandbox's, which is its only way to the store
        from loopx.sandbox import client

        os._exit(client.main(sys.argv[1:]))
    # A command is one short process. Collecting garbage while modules load, and tearing the
    # interpreter down afterwards, would be a fifth of its time.
    gc.disable()
    if sys.argv[1:3] == ["quota", "should-run"]:
        from loopx.cli.work.should_run import shortcut

        _collect_again()
        if (code := shortcut(sys.argv[3:])) is not None:
            os._exit(code)
    from loopx.cli.app import run

    _collect_again()
    os._exit(run(sys.argv[1:]))


def _collect_again() -> None:
    gc.freeze()
    gc.set_threshold(100_000)
    gc.enable()


def _fill_closed_streams() -> None:
    """After `>&-`, writing still fails, and no file that is opened later takes the number."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            number = os.open(os.devnull, os.O_WRONLY if name == "stderr" else os.O_RDONLY)
            os.set_inheritable(number, True)
            setattr(sys, name, os.fdopen(number, mode))


if __name__ == "__main__":
    main()
