#!/bin/sh
# Builds, in the current folder, a small guest for tests of virtual machines, and
# fetches the packages of the hypervisor. $1 is the folder that recipe.sh filled.
# The result is cached by this file's digest.
set -eu
umask 022
base=$1

mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1)
mkdir -p lists/partial
echo "deb $mirror bookworm main" >sources.list
apt() {
	apt-get -qq -y -o Acquire::Retries=3 -o Acquire::Languages=none -o APT::Sandbox::User=root -o Debug::NoLocking=1 \
		-o Dir::Etc::sourcelist="$PWD/sources.list" -o Dir::Etc::sourceparts=- -o Dir::State::lists="$PWD/lists" \
		-o Dir::State::status="$base/root/var/lib/dpkg/status" -o Dir::Cache="$PWD" "$@"
}
fetch() {
	into=$PWD/$1
	shift
	mkdir -p "$into/partial"
	apt -o Dir::Cache::archives="$into" install --download-only --no-install-recommends "$@"
}
apt update
fetch hypervisor libvirt-daemon libvirt-daemon-driver-qemu libvirt-clients qemu-system-x86 qemu-utils

mkdir root
tar -c -C "$base/root" --anchored --exclude='./usr/bin/docker*' --exclude='./usr/sbin/docker*' --exclude='./usr/bin/containerd*' \
	--exclude=./usr/bin/ctr --exclude=./usr/sbin/runc --exclude=./usr/lib/git-core --exclude=./usr/lib/modules \
	--exclude='./usr/share/perl' --exclude='./usr/lib/x86_64-linux-gnu/perl/*' --exclude='./usr/lib/x86_64-linux-gnu/libicu*' \
	--exclude='./*/postgresql' --exclude='./usr/lib/x86_64-linux-gnu/libLLVM*' --exclude='./usr/lib/x86_64-linux-gnu/libz3*' --exclude=./usr/share/i18n \
	--exclude='./usr/lib/udev/hwdb*' --exclude=./usr/share/man --exclude='./srv/*' . | tar -x -C root
fetch root/debs cloud-init ifupdown grub-pc-bin
printf '#!/bin/sh\nexit 101\n' >root/usr/sbin/policy-rc.d
chmod 755 root/usr/sbin/policy-rc.d
DEBIAN_FRONTEND=noninteractive chroot root sh -c 'dpkg --force-unsafe-io --no-triggers --path-exclude="/usr/share/locale/*" -i /debs/*.deb'

# Under emulation systemd and udev take half a minute, so BusyBox starts the guest.
rm -rf root/debs root/usr/bin/udevadm root/usr/bin/systemctl root/usr/bin/hostnamectl root/usr/sbin/poweroff root/usr/sbin/reboot \
	root/usr/sbin/init root/usr/bin/ps root/etc/network/if-*.d/* root/etc/ssh/ssh_host_rsa* root/etc/ssh/ssh_host_ecdsa* root/etc/update-motd.d
for applet in init poweroff reboot route ps ping nc httpd wget; do ln -sf /bin/busybox "root/usr/sbin/$applet"; done
printf '::sysinit:/etc/rc\n::ctrlaltdel:/usr/sbin/reboot\n::shutdown:/bin/busybox umount -a -r\n' >root/etc/inittab
printf 'UsePAM no\nPermitRootLogin yes\nKexAlgorithms curve25519-sha256\n' >root/etc/ssh/sshd_config.d/guest.conf
echo "root:$(chroot root openssl passwd -1 guest-password)" | chroot root chpasswd -e
echo 'source /etc/network/interfaces.d/*' >root/etc/network/interfaces
# Any other data source would call a metadata address.
echo 'datasource_list: [NoCloud]' >root/etc/cloud/cloud.cfg.d/99-guest.cfg
cat >>root/etc/cloud/cloud.cfg.d/99-guest.cfg <<'END'
cloud_init_modules: [write-files, set_hostname, users-groups, ssh]
cloud_config_modules: [set-passwords]
cloud_final_modules: [final-message]
END
cat >root/etc/cloud/stages <<'END'
#!/usr/bin/python3
# Runs cloud-init's stages in their order, importing it only once.
import os, sys
from cloudinit.cmd import main
for stage in ("init --local", "init", "modules --mode=config", "modules --mode=final"):
    if os.fork() == 0:
        sys.argv = ["cloud-init"] + stage.split()
        os._exit(main.main() or 0)
    os.wait()
    if stage == "init --local":
        os.system("ifup -a")
END
cat >root/etc/rc <<'END'
#!/bin/sh
export PATH=/usr/sbin:/usr/bin
busybox mount -t proc proc /proc
busybox mount -t sysfs sysfs /sys
busybox mount -t devtmpfs dev /dev
busybox mount -t tmpfs -o mode=755 run /run
busybox mount -o remount,rw /
busybox mkdir -p /run/sshd /run/network /run/seed /dev/pts
busybox mount -t devpts pts /dev/pts
busybox ip link set lo up
for button in /dev/input/event*; do (busybox head -c 1 "$button" && poweroff) >/dev/null 2>&1 & done
if busybox mount -t iso9660 -o ro /dev/vdb /run/seed 2>/dev/null; then
	# cloud-init would do nothing new for an instance that it knows, but slowly.
	busybox cp /run/seed/meta-data /run/meta-data
	busybox umount /run/seed
	if busybox cmp -s /run/meta-data /etc/cloud/seen; then ifup -a; else /etc/cloud/stages && busybox cp /run/meta-data /etc/cloud/seen; fi
	busybox sync
elif ! busybox grep -q ' ip=' /proc/cmdline; then
	busybox ip addr add 10.231.7.10/24 dev eth0
	busybox ip link set eth0 up
fi
/usr/sbin/sshd
END
chmod 755 root/etc/rc root/etc/cloud/stages

# The initrd loads the drivers that Debian's kernel has as modules, and nothing else.
version=$(ls "$base/root/usr/lib/modules")
modules() { chroot "$base/root" modprobe -S "$version" -a --show-depends "$@" | awk '$1 == "insmod" && !seen[$2]++ { print $2 }'; }
mkdir -p early/dev early/root root/usr/lib/modules
cp root/usr/bin/busybox early
{
	echo '#!/busybox sh'
	echo '/busybox mount -t devtmpfs dev /dev'
	for module in $(modules virtio_pci virtio_mmio virtio_blk virtio_net virtio_rng ext4 isofs button evdev); do
		cp "$base/root$module" early
		echo "/busybox insmod /${module##*/}"
	done
	echo '/busybox mount -t ext4 /dev/vda1 /root 2>/dev/null || /busybox mount -t ext4 /dev/vda /root'
	echo 'exec /busybox switch_root /root /sbin/init'
} >early/init
chmod 755 early/init
(cd early && find . | ../root/usr/bin/busybox cpio -o -H newc) >initrd
modules nft_masq nft_chain_nat | sed 's,^/,,' | tar -c -C "$base/root" -T - | tar -x --keep-directory-symlink -C root
chroot root depmod "$version" 2>/dev/null
cp "$base/kernel" "$base/key" "$base/host_key.pub" .
cp kernel initrd root/boot

cat >root/boot/grub.cfg <<'END'
linux (hd0,1)/boot/kernel console=ttyS0 quiet norandmaps mitigations=off no_timer_check cryptomgr.notests tsc=reliable
initrd (hd0,1)/boot/initrd
boot
END
chroot root grub-mkimage -O i386-pc -o /boot/core.img -p /boot -c /boot/grub.cfg biosdisk part_msdos ext2 linux boot
mke2fs -q -t ext4 -d root rootfs.ext4 512M
truncate -s 513M disk.raw
dd if=root/usr/lib/grub/i386-pc/boot.img of=disk.raw conv=notrunc status=none
# One bootable Linux partition: 512 MiB from sector 2048.
{ printf '\200\0\0\0\203\0\0\0\0\10\0\0\0\0\20\0'; head -c 48 /dev/zero; } | dd of=disk.raw bs=1 seek=446 conv=notrunc status=none
dd if=root/boot/core.img of=disk.raw seek=1 conv=notrunc status=none
dd if=rootfs.ext4 of=disk.raw bs=1M seek=1 conv=notrunc,sparse status=none
qemu-img convert -O qcow2 disk.raw disk.qcow2
rm -rf root early disk.raw lists sources.list ./*.bin
