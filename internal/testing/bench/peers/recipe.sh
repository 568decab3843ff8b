#!/bin/bash
# Builds, in the current folder, a Debian system with every peer, and imports it
# as the image $1. The image is named by this file's digest.
set -euo pipefail
umask 022

mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
if [ -z "$mirror" ]; then
	echo "apt knows no Debian mirror; run apt-get update" >&2
	exit 1
fi
debootstrap --variant=minbase --include=ca-certificates bookworm root "$mirror"

apt() { DEBIAN_FRONTEND=noninteractive chroot root apt-get -qq -y -o Acquire::Retries=3 -o Dpkg::Use-Pty=0 "$@"; }
printf '#!/bin/sh\nexit 101\n' >root/usr/sbin/policy-rc.d # no service starts
chmod 755 root/usr/sbin/policy-rc.d
apt update
apt -o Dpkg::Options::=--force-unsafe-io install --no-install-recommends \
	cfengine3 puppet-agent puppet-module-puppetlabs-stdlib ansible-core python3-apt git iproute2 procps strace time
apt clean

# The hosts have no network, and no tool may wait for one.
: >root/etc/apt/sources.list
: >root/etc/resolv.conf
find root/var/lib/apt/lists -type f -delete
for dir in root/etc/facter root/etc/puppetlabs/facter; do
	mkdir -p "$dir"
	echo 'facts: { blocklist: ["EC2", "GCE", "az_metadata", "cloud.provider"] }' >"$dir/facter.conf"
done

rm -rf root/usr/share/doc/* root/usr/share/locale/*
echo "This is a throwaway host for hpt-agent's benchmark." >root/etc/hpt-test-host
tar -c -C root --numeric-owner . | docker import - "$1"
