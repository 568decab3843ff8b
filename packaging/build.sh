#!/bin/sh
# Usage: packaging/build.sh DIST VERSION "ARCH..." "FORMAT..."
# Builds the packages of nfpm.yaml into DIST. "make package" is the way to run it.
set -eu
umask 022

dist=$1 VERSION=$2 arches=$3 formats=$4
case $VERSION in
'' | [!0-9]* | *[!0-9A-Za-z.+~]*)
	echo "cannot package version \"$VERSION\": begin with a digit, and use only letters, digits and . + ~" >&2
	exit 1
	;;
esac

mkdir -p "$dist"
dist=$(cd "$dist" && pwd)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

# Every date in the packages is the commit's, so that they can be reproduced.
SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --no-show-signature --format=%ct 2>/dev/null || date +%s)}
MAINTAINER=${MAINTAINER:-The hpt-agent authors <maintainers@hpt-agent.example>}
RPM_KEY=${RPM_KEY:+$(realpath "$RPM_KEY")}
export VERSION SOURCE_DATE_EPOCH MAINTAINER RPM_KEY

cp -R packaging LICENSE nfpm.yaml "$stage"
mkdir "$stage/generated"
go run -tags manpages ./cmd/hpt-agent manpages "$stage/generated" "$VERSION"
gzip -9n "$stage"/generated/*.1
for page in "$stage"/generated/*.1.gz; do
	echo "  - {packager: rpm, src: generated/${page##*/}, dst: /usr/share/man/man1/${page##*/}, type: doc}"
done >>"$stage/nfpm.yaml"
# The manual keeps its layout, so that its links hold.
mkdir "$stage/manual"
tar -c README.md CHANGELOG.md docs examples/ci examples/fleet examples/lab examples/prometheus examples/server | tar -x -C "$stage/manual"
(cd "$stage" && find manual | LC_ALL=C sort) | while read -r name; do
	installed=/usr/share/doc/hpt-agent${name#manual}
	if [ -d "$stage/$name" ]; then
		echo "  - {packager: rpm, dst: $installed, type: dir, file_info: {mode: 0o755}}"
	else
		echo "  - {packager: rpm, src: $name, dst: $installed, type: doc, file_info: {mode: 0o644}}"
		echo "  - {packager: deb, src: $name, dst: $installed, file_info: {mode: 0o644}}"
	fi
done >>"$stage/nfpm.yaml"
echo 'complete -o default -F __start_hpt-agent hpt' >>"$stage/generated/completion.bash"

{
	echo "Go $(go env GOROOT)"
	GOOS=linux go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/hpt-agent | LC_ALL=C sort -u
} | while read -r module dir; do
	for file in "$dir"/LICEN[CS]E* "$dir"/COPYING* "$dir"/NOTICE*; do
		if [ -f "$file" ]; then
			printf '\n==== %s: %s ====\n\n' "$module" "${file##*/}"
			cat "$file"
		fi
	done
done | gzip -9n >"$stage/generated/third-party-licenses.gz"

cat >"$stage/generated/changelog.yml" <<EOF
- semver: "$VERSION-1"
  date: $(date -u -d "@$SOURCE_DATE_EPOCH" +%FT%TZ 2>/dev/null || date -u -r "$SOURCE_DATE_EPOCH" +%FT%TZ)
  packager: "$MAINTAINER"
  deb: {urgency: medium, distributions: [stable]}
  changes:
    - note: See the git history for what changed.
EOF

for ARCH in $arches; do
	export ARCH
	GOOS=linux GOARCH=$ARCH go build -ldflags "-s -w -X main.version=$VERSION" -o "$stage/generated/hpt-agent" ./cmd/hpt-agent
	for format in $formats; do
		(cd "$stage" && nfpm package --packager "$format" --target "$dist")
	done
done
