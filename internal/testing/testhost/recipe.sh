#!/bin/sh
# Builds, in the current folder, the Debian system that both kinds of test host
# start from. Images are cached by this file's digest, so any edit rebuilds them.
set -eu
umask 022

mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1)
if [ -z "$mirror" ]; then
	echo "apt knows no Debian mirror; run apt-get update" >&2
	exit 1
fi

tools=passwd,sudo,git,openssh-server,openssh-client,procps,acl,attr,busybox-static,make,ca-certificates,curl
boot=systemd-sysv,dbus,udev,iproute2,zstd,linux-image-cloud-amd64
debootstrap --variant=minbase --include="$tools,$boot" bookworm root "$mirror"

# These have dependencies that only apt can resolve.
probes=strace,time,xz-utils,bzip2,zip,unzip,e2fsprogs,mount,openssl
packaging=apt-utils,gpg,gpg-agent,rpm,dnf,createrepo-c,sqlite3
nodes=docker.io,nftables,firewalld
servers=cron,kmod,locales,tzdata,postgresql
apt() { DEBIAN_FRONTEND=noninteractive chroot root apt-get -qq -y -o Acquire::Retries=3 -o Dpkg::Use-Pty=0 "$@"; }
printf '#!/bin/sh\nexit 101\n' >root/usr/sbin/policy-rc.d
chmod 755 root/usr/sbin/policy-rc.d
apt update
apt -o Dpkg::Options::=--force-unsafe-io install --no-install-recommends $(echo "$probes,$packaging,$nodes,$servers" | tr , ' ')
rm root/usr/sbin/policy-rc.d # from here on, services start when they are installed
apt clean

# The hosts have no network, so their only apt source is a folder with nginx in it.
apt install --download-only nginx
mkdir -p root/srv/debs
mv root/var/cache/apt/archives/*.deb root/srv/debs
chroot root sh -ec 'cd /srv/debs; apt-ftparchive packages . >Packages; apt-ftparchive release . >../Release; mv ../Release .'
echo 'deb [trusted=yes check-date=no] file:/srv/debs ./' >root/etc/apt/sources.list
apt clean
find root/var/lib/apt/lists -type f -delete
rm -rf root/usr/share/doc/* root/usr/share/locale/*

echo "This is a throwaway host for hpt-agent's tests." >root/etc/hpt-test-host
echo testhost >root/etc/hostname
echo '127.0.0.1 localhost testhost' >root/etc/hosts
: >root/etc/resolv.conf

# The rest is for the virtual machine.
chroot root ssh-keygen -q -t ed25519 -N '' -C '' -f /key
mkdir -p -m 700 root/root/.ssh
mv root/key.pub root/root/.ssh/authorized_keys
mv root/key key
cp root/etc/ssh/ssh_host_ed25519_key.pub host_key.pub
mv root/boot/vmlinuz-* kernel
mv root/boot/initrd.img-* initrd
printf '[Match]\nType=ether\n[Network]\nAddress=10.0.2.15/24\n' >root/etc/systemd/network/guest.network
chroot root systemctl enable systemd-networkd.service
# Tests start these.
chroot root systemctl disable docker.service docker.socket containerd.service firewalld.service cron.service postgresql.service
chroot root systemctl mask getty.target apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer \
	e2scrub_all.timer e2scrub_reap.service fstrim.timer systemd-tmpfiles-clean.timer systemd-networkd-wait-online.service \
	dnf-makecache.timer
