"""Shell completion. A script passes the line to `loopx __complete SHELL LINE` and shows its answer.

Typer's own scripts hand descriptions to `eval`, and here those are todos' titles.
"""

from enum import StrEnum, auto
from typing import Annotated

from typer import Argument

from loopx.cli.framework.calls import Call, Commands, Reply

commands = Commands()


class Shell(StrEnum):
    BASH = auto()
    ZSH = auto()
    FISH = auto()


FILES = 10
"""The exit code that asks the shell to complete the name of a file."""

_SCRIPTS = {
    Shell.BASH: rf"""_loopx() {{
    local found word
    COMPREPLY=()
    found=$(loopx __complete bash "${{COMP_LINE:0:COMP_POINT}}" 2>/dev/null)
    [ $? = {FILES} ] && compopt -o default 2>/dev/null
    for word in $found; do COMPREPLY+=("$word"); done
    [[ $found == *: ]] && compopt -o nospace 2>/dev/null
    return 0
}}
complete -F _loopx loopx""",
    Shell.ZSH: rf"""#compdef loopx
_loopx() {{
    local -a found open
    found=(${{(f)"$(loopx __complete zsh "${{words[1,CURRENT-1]}} $PREFIX" 2>/dev/null)"}})
    if (( $? == {FILES} )); then
        compset -P '--[a-z-]##='
        _files
    else
        open=(${{(M)found:#*\\:}}) found=(${{found:#*\\:}})
        _describe loopx found -- open -S ''
    fi
}}
if [[ $funcstack[1] == _loopx ]]; then _loopx; else compdef _loopx loopx; fi""",
    Shell.FISH: rf"""function __loopx_complete
    loopx __complete fish "$(commandline -cp)" 2>/dev/null
    test $status = {FILES}; or return
    set -l parts (string match -r -- '^(--[a-z-]+=|)(.*)' "$(commandline -ct)")
    string join \n -- $parts[2](__fish_complete_path $parts[3])
end
complete -c loopx -f -a '(__loopx_complete)'""",
}


@commands.add("completion")
def script(call: Call, shell: Annotated[Shell, Argument(help="The shell that you use.")]) -> Reply:
    """Print the script that completes commands, flags and ids in a shell.

    \b
    ~/.bashrc:                   eval "$(loopx completion bash)"
    ~/.zshrc, after compinit:    eval "$(loopx completion zsh)"
    ~/.config/fish/config.fish:  loopx completion fish | source
    """
    return Reply({"shell": shell, "script": f"{_SCRIPTS[shell]}\n"}, _SCRIPTS[shell].splitlines())
