package testhost

import (
	"crypto/sha256"
	"encoding/hex"
)

// kernelOptions turn off hardening, which a throwaway machine does not need and
// an emulator pays dearly for. Above all, QEMU can reuse the code that it has
// translated only if a program is at the same address each time: norandmaps.
// Docker starts no container while AppArmor is on and its parser is missing.
const kernelOptions = "root=/dev/vda rw console=ttyS0 quiet no_timer_check cryptomgr.notests 8250.nr_uarts=1 " +
	"norandmaps mitigations=off init_on_alloc=0 hardened_usercopy=off randomize_kstack_offset=off " +
	"audit=0 apparmor=0 lsm=yama"

// lighten runs in the machine before it is suspended. Tests have systemd reload
// hundreds of times, and each time it runs every generator and reads every line
// of every unit. So what serves hardware and first boots goes, and so do comments.
// A test that starts PostgreSQL moves its generator back.
const lighten = `set -e
cd /usr/lib/systemd/system-generators
rm systemd-cryptsetup-* systemd-debug-* systemd-getty-* systemd-gpt-auto-* systemd-hibernate-* \
	systemd-integritysetup-* systemd-rc-local-* systemd-run-* systemd-system-update-* systemd-veritysetup-*
mv postgresql-generator /usr/lib/postgresql/
cd ../system
find . /etc/systemd/system ! -type d | grep -E \
	-e 'initrd|getty|modprobe@|cryptsetup|veritysetup|integritysetup|binfmt|hugepages|mqueue|sys-kernel-|sys-fs-' \
	-e 'systemd-(ask-password|firstboot|fsck|hwdb|initctl|journald-audit|machine-id|network-generator)' \
	-e 'systemd-(pcrphase|pstore|repart|sysext|sysusers|update-)|/(emergency|rescue)\.' | xargs -d '\n' rm
find . -type f -exec sed -i -E '/^(#|$|Documentation=)/d' {} +
systemctl daemon-reload
systemctl stop systemd-ask-password-*.path systemd-fsckd.socket systemd-initctl.socket dev-hugepages.mount \
	dev-mqueue.mount 'sys-*.mount' proc-sys-fs-binfmt_misc.automount || true
systemctl reset-failed
`

// suspendedFile names a part of the suspended machine, so that a change in its
// tuning makes a new one.
func suspendedFile(part string) string {
	sum := sha256.Sum256([]byte(kernelOptions + lighten))
	return hex.EncodeToString(sum[:4]) + "." + part
}
