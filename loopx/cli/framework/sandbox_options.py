"""The options that say what a sandbox lets through, for an agent or for a repository's checks."""

from typing import Annotated, NamedTuple

from typer import Option

from loopx.cli.framework.options import listed
from loopx.kernel.model.records import Switch
from loopx.kernel.team.confinement import Change


class SandboxOptions(NamedTuple):
    sandbox: Annotated[
        Switch | None,
        Option(
            "--sandbox",
            help="Use a sandbox. By default on in a registered repository, if bubblewrap works.",
        ),
    ] = None
    writable: Annotated[
        list[str] | None,
        Option(metavar="PATH", help="Let the sandbox write to this path too. Repeatable."),
    ] = None
    readable: Annotated[
        list[str] | None,
        Option(metavar="PATH", help="Let the sandbox read a path that it would hide. Repeatable."),
    ] = None
    pass_env: Annotated[
        list[str] | None,
        Option(metavar="VAR", help="Let this environment variable into the sandbox. Repeatable."),
    ] = None
    no_network: Annotated[
        bool | None,
        Option("--no-network/--network", help="Cut the sandbox off from the network, or don't."),
    ] = None

    def change(self) -> Change:
        allowed = listed(self.writable), listed(self.readable), listed(self.pass_env)
        return Change(self.sandbox, *allowed, self.no_network)
