package kmod

import (
	"testing"

	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

// No test host boots from LVM on a USB disk, so this lays out what its kernel would show.
func TestWhatTheNextBootNeedsIsKnown(t *testing.T) {
	root := t.TempDir()
	steptest.NewHost(t).Sh(`cd "$1"; mkdir -p etc proc/self sys; cd sys
		driver() { mkdir -p devices/$1/driver; ln -s ../module/$2 devices/$1/driver/module; }
		driver usb usb_storage; driver card e1000e; driver radio iwlwifi
		mkdir -p dev/block class/net module/fat/holders/vfat devices/usb/sda/sda2 devices/dm-0/slaves devices/card/eth0 devices/radio/wlan0
		ln -s ../../usb/sda/sda2 devices/dm-0/slaves/; ln -s ../../devices/dm-0 dev/block/253:0
		ln -s ../../devices/card/eth0 ../../devices/radio/wlan0 class/net/
		echo up >class/net/eth0/operstate; echo down >class/net/wlan0/operstate
		printf '%s\n' '# /dev/loop0 /snap/a squashfs ro' '' 'UUID=A /boot/efi/ vfat' '/dev/sr0 /media udf ro,nofail 0 0' >../etc/fstab
		printf '1 1 %s / %s rw - %s rw\n' 253:0 / 'xfs /dev/mapper/root' 8:1 /boot/efi 'vfat /dev/sda1' \
			11:0 /media 'udf /dev/sr0' 7:0 /snap/a 'squashfs /dev/loop0' >../proc/self/mountinfo`, root)
	for name, want := range map[module]string{
		"xfs": "the mount /", "usb_storage": "the mount /", "vfat": "the mount /boot/efi", "fat": "the mount /boot/efi",
		"e1000e": "the interface eth0", "iwlwifi": "", "udf": "", "squashfs": "",
	} {
		if got := rootFolder(root).neededAtBoot(name); got != want {
			t.Errorf("%s is needed for %q, want %q", name, got, want)
		}
	}
}
