#!/bin/sh
# Takes a small fleet through a bad afternoon, and writes its page to FILE. Each
# host is a folder with a real agent, and the report bucket is a folder too.
# It needs hpt-agent and git, and neither root nor a network.
set -eu

page=$(cd "$(dirname "${1:?usage: demo-fleet.sh FILE}")" && pwd)/$(basename "$1")
work=$(mktemp -d)
trap 'chmod -R u+w "$work"; rm -rf "$work"' EXIT
cd "$work"
export HOME="$work/home" SUDO_USER=demo GIT_CONFIG_NOSYSTEM=1
unset GIT_DIR GIT_WORK_TREE XDG_CONFIG_HOME XDG_CACHE_HOME
mkdir -p home reports fleet/data
git config --global user.name demo
git config --global user.email demo@example.com
git config --global init.defaultBranch main
git init -q fleet
git init -q --bare fleet.git

canaries="web1 web2"
others="web3 web4 web5 web6 db1 db2"

say() { printf '\n== %s\n' "$1"; }
push() {
	echo "$2" >fleet/data/common.yaml
	git -C fleet add . && git -C fleet commit -qm "$1" && git -C fleet push -q ../fleet.git main
}
on() {
	host=$1
	shift
	hpt-agent "$@" --config "$host/agent.toml" --state-dir "$host/state"
}
# converge STATUS HOST... runs each host once, and expects that exit status.
converge() {
	want=$1
	shift
	for host; do
		on "$host" run --once >log 2>&1 && got=0 || got=$?
		[ "$got" = "$want" ] || { cat log && exit 1; }
		printf '%-5s %s\n' "$host" "$(tail -n 1 log)"
	done
}
enroll() {
	ring=$1
	shift
	for host; do
		mkdir "$host"
		cat >"$host/agent.toml" <<-EOF
			source = "$work/fleet.git"
			host   = "$host"
			scope  = { ring = "$ring", root = "$work/$host" }
			report = { bucket = "file://$work/reports" }
		EOF
	done
}

cat >fleet/hiera.yaml <<'EOF'
version: 5
defaults: {datadir: data, data_hash: yaml_data}
hierarchy:
  - {name: ring, path: "%{ring}.yaml"}
  - {name: common, path: common.yaml}
EOF
echo 'hpt::rollout: {ring: canary, soak: 0s}' >fleet/data/canary.yaml
echo 'hpt::rollout: {ring: main, after: canary, soak: 0s}' >fleet/data/main.yaml
cat >fleet/site.toml <<'EOF'
[resource.file.app-config]
dest    = '${{ scope.root }}/app.conf'
content = 'workers = ${{ hiera("workers") }}'

[[check]]
name   = "app-starts"
cmd    = "grep -q 'workers = [1-9]' '${{ scope.root }}/app.conf'"
within = "0s"
EOF
enroll canary $canaries
enroll main $others

say "A fleet in two rings takes two commits, canaries first"
push "Start the fleet" "workers: 4"
converge 0 $canaries $others >/dev/null
push "Double the workers" "workers: 8"
converge 0 $canaries $others

say "One host goes back, one is paused, and one is edited by hand"
on db1 pin --previous --reason "slow queries"
on db2 pause --reason "disk swap"
echo 'workers = 64' >web4/app.conf
converge 0 db1 db2 web4

say "A bad commit fails on the canaries, and reaches no one else"
push "Size the workers automatically" "workers: 0"
converge 1 $canaries
converge 0 $others >/dev/null

say "See the fleet"
echo '$ hpt-agent fleet'
on web1 fleet
echo
on web1 fleet --html "$page"
