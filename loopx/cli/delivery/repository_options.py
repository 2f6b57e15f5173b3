"""The options that `repo add` and `repo set` share."""

from typing import Annotated, NamedTuple

from typer import Option

from loopx.cli.framework import options
from loopx.cli.framework.sandbox_options import SandboxOptions
from loopx.kernel.delivery.registration import Settings
from loopx.kernel.model.records import Land


class RepositoryOptions(NamedTuple):
    check: options.Checks = None
    check_timeout: Annotated[
        str | None, Option(metavar="DURATION", help="How long one check may take. By default, 30m.")
    ] = None
    setup: options.Setup = None
    copy: Annotated[
        list[str] | None,
        Option(
            metavar="GLOB",
            help="Copy these git-ignored files, such as .env, into each checkout. Repeatable.",
        ),
    ] = None
    protect: Annotated[
        list[str] | None,
        Option(
            metavar="GLOB",
            help="More paths whose changes a person must allow. '' drops the defaults. Repeatable.",
        ),
    ] = None
    tests: Annotated[
        list[str] | None,
        Option(metavar="GLOB", help="Which files are tests, for todo add --prove. Repeatable."),
    ] = None
    target: Annotated[
        str | None,
        Option(
            metavar="BRANCH", help="The branch that work lands on. By default, the current one."
        ),
    ] = None
    land: Annotated[
        Land | None,
        Option(
            help="What happens to work that passes. merge, the default, puts it on the target "
            "branch. pr opens a pull request. none leaves it on its own branch."
        ),
    ] = None
    remote: Annotated[
        str | None,
        Option(metavar="NAME", help="Land on this git remote. With --land pr, origin by default."),
    ] = None
    forge: Annotated[
        str | None,
        Option(metavar="NAME", help="Where pull requests are opened: github (default) or gitea."),
    ] = None
    push_remote: Annotated[
        str | None,
        Option(metavar="NAME", help="With --land pr, push branches to this remote, your fork."),
    ] = None
    auto_merge: Annotated[
        bool | None,
        Option(
            "--auto-merge/--no-auto-merge",
            help="With --land pr, merge a pull request once it is ready, or leave that to you.",
            show_default=False,
        ),
    ] = None
    issues: Annotated[
        str | None,
        Option(metavar="LABEL", help="With --land pr, make a todo of each issue with this label."),
    ] = None
    sandbox: SandboxOptions = SandboxOptions()

    def settings(self) -> Settings:
        return Settings(
            target=self.target,
            land=self.land,
            remote=self.remote,
            setup=self.setup,
            copy=self.copy,
            checks=self.check,
            check_timeout=options.duration(self.check_timeout),
            protect=self.protect,
            tests=self.tests,
            sandbox=self.sandbox.change(),
            forge=self.forge,
            push_remote=self.push_remote,
            auto_merge=self.auto_merge,
            issue_label=self.issues,
        )
