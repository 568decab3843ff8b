#!/bin/sh
# Shows a push becoming a deployment, in a temporary folder that stands in for a
# host. It needs hpt-agent and git, and neither root nor a network.
set -eu

work=$(mktemp -d)
trap 'chmod -R u+w "$work"; rm -rf "$work"' EXIT
cd "$work"
export HOME="$work/home" GIT_CONFIG_NOSYSTEM=1
unset GIT_DIR GIT_WORK_TREE XDG_CONFIG_HOME
mkdir home
git config --global user.name demo
git config --global user.email demo@example.com
git config --global init.defaultBranch main
echo 'source = "fleet.git"' >agent.toml
hello="$HOME/hpt-starter/hello.txt"

say() { printf '\n== %s\n' "$1"; }
push() { git -C fleet add . && git -C fleet commit -qm "$1" && git -C fleet push -q ../fleet.git main; }
converge() {
	echo '$ hpt-agent run --once' "$@"
	hpt-agent run --once --config agent.toml --state-dir state "$@"
}
expect() {
	printf 'hello.txt: %s\n' "$(cat "$hello")"
	grep -q "^$1 from" "$hello"
}

say "Push a starter repository, and converge"
hpt-agent init fleet >/dev/null
git init -q fleet
git init -q --bare fleet.git
push "Start the fleet"
converge
expect Hello

say "Nothing has changed, so nothing is done"
converge --detailed-exitcode

say "Push new Hiera data"
echo 'greeting: Good morning' >fleet/data/common.yaml
push "Change the greeting"
converge --diff
expect "Good morning"

say "Someone edits the file by hand"
echo 'edited by hand' >"$hello"
chmod 666 "$hello"
converge
expect "Good morning"

say "Push a typo: the host says where it is, and keeps enforcing what it has"
echo 'timout = "1m"' >>fleet/site.toml
push "Make a typo"
rm "$hello"
if converge; then exit 1; fi
expect "Good morning"
