#!/bin/sh
# A night of three scripted agents and 30 todos, in a real git repository with a check.
# ada hits her plan's limit, and bo takes over. cy goes round in comments until loopx stops that
# goal. One change fails the check, and one todo needs an answer. It ends with the morning's digest.
# Needs `loopx` and `git` on the PATH. It works in a temporary directory, and removes that at the end.
set -eu

directory=$(mktemp -d)
trap 'rm -rf "$directory"' EXIT
mkdir "$directory/shop"
cd "$directory/shop"
unset LOOPX_AGENT LOOPX_RUN LOOPX_STORE
export LOOPX_HOME="$directory/shop/.loopx" LOOPX_USER=kim

step() { printf '\n== %s\n' "$1"; }

step "A shop whose check wants a price on every page, and a script that stands in for a model."
git init --quiet --initial-branch main
git config user.name Example
git config user.email example@example.test
git config commit.gpgsign false
echo "price: 0" > index.md
echo '! grep -L "^price:" *.md | sed "s/$/ has no price/" | grep .' > check.sh
git add .
git commit --quiet --message "Start"
cat > "$directory/agent" <<'AGENT'
#!/bin/sh
set -eu
case "$LOOPX_AGENT $LOOPX_TODO $LOOPX_WAKE_REASON" in
    "ada chai "*) # her provider says no for the next five hours
        loopx run finish "$LOOPX_RUN" --retry-after 5h
        exit 1 ;;
    "cy name advance")
        loopx block name --owner agent:bo --action "say which name you like"
        cents=3 ;;
    "cy name "*)
        loopx comment name "@bo Or something shorter?"
        cents=2 ;;
    "bo name "*)
        loopx comment name "@cy Maybe. What do you think?"
        cents=2 ;;
    *" currency "*)
        loopx gate open "Which currency do we charge in?" --for currency --option EUR --option USD
        cents=5 ;;
    *)
        # The first try at matcha forgets the price. The second finds that page in its checkout.
        [ "$LOOPX_TODO" = matcha ] && [ ! -e matcha.md ] && price="" || price="price: 4"
        printf '# %s\n%s\n' "$LOOPX_TODO" "$price" > "$LOOPX_TODO.md"
        git add .
        git commit --quiet --message "Add $LOOPX_TODO"
        loopx done --evidence "wrote $LOOPX_TODO.md"
        cents=$((${#LOOPX_TODO} * 7)) ;;
esac
loopx run finish "$LOOPX_RUN" --cost-usd "${cents}e-2" # a made-up cost
AGENT
chmod +x "$directory/agent"

loopx init > /dev/null
loopx repo add --check "sh check.sh"
for agent in ada bo cy; do
    loopx agent add "$agent" > /dev/null
    loopx agent set "$agent" --command "$directory/agent" --readable "$directory/agent" > /dev/null
done
loopx agent set ada --fallback bo > /dev/null

step "The evening: 30 todos in two goals, and a look at what the night would bring."
loopx goal add "Open the shop" --id shop > /dev/null
loopx goal add "Find a brand" --id brand > /dev/null
{
    echo "id,title"
    for tea in assam bancha ceylon darjeeling dragonwell genmaicha gunpowder gyokuro hibiscus \
        hojicha jasmine keemun kukicha lapsang mate mint nilgiri oolong puerh rooibos sencha \
        tulsi verbena yunnan matcha; do
        echo "$tea,Add a page for $tea"
    done
} > "$directory/teas.csv"
loopx todo add "Choose a name" --id name --goal brand --assign-agent cy > /dev/null
loopx todo add "Show prices in one currency" --id currency --goal shop > /dev/null
loopx import "$directory/teas.csv" --goal shop > /dev/null
loopx todo add "Add a page for chai" --id chai --goal shop --assign-agent ada > /dev/null
loopx todo add "Add a gift box" --id gifts --goal shop --blocked-by chai --reviewer user:kim > /dev/null
loopx todo add "Add the basket" --id basket --goal shop --blocked-by currency > /dev/null
loopx heartbeat --dry-run

step "The night. A real one leaves out --until-idle, and waits for answers and for ada."
loopx heartbeat --until 8h --until-idle

step "The morning."
loopx digest
