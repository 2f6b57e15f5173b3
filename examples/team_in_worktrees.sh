#!/bin/sh
# Three scripted agents build a graph of 30 todos in a real git repository, each todo in its own
# worktree. One run is killed, one hangs, and one todo needs a person's approval.
# Needs `loopx` and `git` on the PATH. It works in a temporary directory, and removes that at the end.
set -eu
parts=$((${1:-30} - 1)) # an argument gives another number of todos, from 8 up

directory=$(mktemp -d)
trap 'rm -rf "$directory"' EXIT
mkdir "$directory/app"
cd "$directory/app"
unset LOOPX_AGENT LOOPX_RUN LOOPX_USER LOOPX_STORE
export LOOPX_HOME="$directory/app/.loopx" EXAMPLE="$directory"

step() { printf '\n== %s\n' "$1"; }

step "A repository, and a script that stands in for a model."
git init --quiet --initial-branch main
git config user.name Example
git config user.email example@example.test
git config commit.gpgsign false
git commit --quiet --allow-empty --message "Start"
cat > "$directory/agent" <<'AGENT'
#!/bin/sh
set -eu
if mkdir "$EXAMPLE/tried-$LOOPX_TODO" 2>/dev/null; then # only on a todo's first run
    [ "$LOOPX_TODO" != part-7 ] || kill -KILL $$
    [ "$LOOPX_TODO" != part-2 ] || sleep 600
fi
mkdir -p parts
echo "built by $LOOPX_AGENT" > "parts/$LOOPX_TODO"
git add parts
git commit --quiet --message "Build $LOOPX_TODO"
loopx done --evidence "committed parts/$LOOPX_TODO"
AGENT
chmod +x "$directory/agent"

loopx init
loopx goal add "Build the app" --id app
for agent in ada bob cy; do
    loopx agent add "$agent" > /dev/null
    loopx agent set "$agent" --command "$directory/agent" --timeout 8s --user kim
done

step "$parts parts, each after the one five before it, and a release that needs them all and an approval."
last=""
for n in $(seq "$parts"); do
    after=""
    [ "$n" -le 5 ] || after="--blocked-by part-$((n - 5))"
    [ "$n" -le $((parts - 5)) ] || last="$last --blocked-by part-$n"
    loopx todo add "Build part $n" --id "part-$n" --repository . --scope "parts/part-$n" $after > /dev/null
done
loopx todo add "Release" --id release --repository . --scope parts/release --authority publish $last

step "The heartbeat runs the team until only the approval is missing."
loopx heartbeat --until-idle
loopx status

step "Kim approves, and the next beat does the rest."
loopx gate approve "$(loopx gate list | awk 'NR == 2 { print $1 }')" --user kim
loopx heartbeat
loopx thread part-7

step "Each branch has its blockers' work, so the last has everything. Merging it is up to Kim."
git merge --quiet loopx/release
echo "$(ls parts | wc -l | tr -d ' ') parts on main, in $(git worktree list | wc -l | tr -d ' ') worktree"
