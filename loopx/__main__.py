"""The `loopx` program."""

import gc
import os
import sys


def main() -> None:
    if os.access("/run/loopx/socket", os.F_OK):  # the sandbox's, which is its only way to the store
        from loopx.sandbox import client

        os._exit(client.main(sys.argv[1:]))
    # A command is one short process. Collecting garbage while modules load, and tearing the
    # interpreter down afterwards, would be a fifth of its time.
    gc.disable()
    from loopx.cli.app import run

    gc.freeze()
    gc.set_threshold(100_000)
    gc.enable()
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # closed, as by `>&-`
            setattr(sys, name, open(os.devnull, "w"))  # noqa: PTH123, SIM115
    os._exit(run(sys.argv[1:]))


if __name__ == "__main__":
    main()
