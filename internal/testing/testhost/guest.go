package testhost

import (
	"crypto/rand"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"
)

//go:embed guest.sh
var guestRecipe string

func guestKey() string { return fmt.Sprintf("%.6x", sha256.Sum256([]byte(recipe+guestRecipe))) }

// Guest returns a folder, never to be written, with a Debian guest that boots in
// seconds. It has OpenSSH, sudo, nft and cloud-init, and BusyBox starts it.
//
//	disk.qcow2          a disk that a BIOS boots
//	kernel, initrd      the same system in pieces; the initrd only loads drivers
//	rootfs.ext4
//	key, host_key.pub   root's key, and the guest's own until it is given another
//
// Root's password is guest-password. With neither a cloud-init seed nor ip= on its
// command line, the guest takes 10.231.7.10/24.
func Guest(t testing.TB) string {
	t.Helper()
	supported(t)
	base := baseImage(t)
	dir := filepath.Join(cacheDir(t), "guest-"+guestKey())
	ensure(t, "guest", func() bool { return exists(dir) }, func() error {
		Need(t, "mke2fs", "qemu-img")
		return runRecipe(t, dir, guestRecipe, base)
	})
	return dir
}

// HypervisorImage returns the name of a Docker image that has libvirtd, virsh and QEMU.
func HypervisorImage(t testing.TB) string {
	t.Helper()
	base, packages := newContainer(t).image, filepath.Join(Guest(t), "hypervisor")
	image := "hpt-agent-test:hypervisor-" + guestKey()
	built := func() bool { return exec.Command("docker", "image", "inspect", image).Run() == nil }
	ensure(t, "hypervisor", built, func() error {
		const install = `dpkg --force-unsafe-io --no-triggers --path-exclude='/usr/share/locale/*' -i /debs/*.deb && useradd --system --user-group libvirt-qemu`
		name := "hpt-agent-test-" + rand.Text()
		defer func() { _ = exec.Command("docker", "rm", "--force", name).Run() }()
		err := runTied(exec.Command("docker", "run", "--name="+name, "--pull=never", "--network=none",
			"--env=DEBIAN_FRONTEND=noninteractive", "--volume="+packages+":/debs:ro", base, "sh", "-c", install))
		if err != nil {
			return err
		}
		return runTied(exec.Command("docker", "commit", name, image))
	})
	return image
}
