package libvirttest

import (
	"bufio"
	"crypto/rand"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/dockertest"
)

const (
	containerVariable = "HPT_TEST_LIBVIRTD"
	folderVariable    = "HPT_TEST_LIBVIRTD_DIR"
)

// Images is where the daemon and the test both see the disks.
const Images = "/var/lib/libvirt/images"

// QEMU runs as a user of its own, as on a real host. All else that is turned off
// here would need CAP_SYS_ADMIN. The container ends with its standard input.
const serve = `set -e
mkdir -p /etc/libvirt /var/log/libvirt/qemu
echo 'auth_unix_rw = "none"' >/etc/libvirt/libvirtd.conf
printf '%s\n' 'user = "libvirt-qemu"' 'group = "libvirt-qemu"' 'security_driver = "none"' 'remember_owner = 0' \
	'namespaces = []' 'cgroup_controllers = []' 'stdio_handler = "file"' 'max_core = 0' >/etc/libvirt/qemu.conf
libvirtd --daemon
virsh -q capabilities >/dev/null
echo ready
cat`

// ownLib gives a mount namespace a /var/lib with only the daemon's images, and
// Docker's files, among which is each container's /etc/hosts. /var/log has the guests' consoles.
const ownLib = `set -e
mkdir "$0/lib"; mount -t tmpfs -o mode=755 lib "$0/lib"; mkdir -p "$0/lib/libvirt/images" "$0/lib/docker"
mount --bind "$0/images" "$0/lib/libvirt/images"
[ ! -d /var/lib/docker ] || mount --rbind /var/lib/docker "$0/lib/docker"
mount --no-mtab --move "$0/lib" /var/lib
mount -t tmpfs -o mode=755 log /var/log; mkdir -p /var/log/libvirt/qemu; mount --bind "$0/log" /var/log/libvirt/qemu
exec "$@"`

// A Daemon is libvirtd in an unprivileged container, with no network and no /dev/kvm.
type Daemon struct {
	// URI is for the substrate, and Netns is the network that the test shares with it.
	URI, Netns string

	t         testing.TB
	container string
}

// Enter returns nil after it has rerun a top-level test in the network namespace of
// a new daemon, with a /var/lib of the test's own. In that rerun, it returns the daemon.
func Enter(t *testing.T) *Daemon {
	t.Helper()
	if container := os.Getenv(containerVariable); container != "" {
		socket := filepath.Join(os.Getenv(folderVariable), "run", "libvirt-sock")
		return &Daemon{URI: "qemu:///system?socket=" + socket, Netns: netnsOf(t, container), t: t, container: container}
	}
	dockertest.Need(t)
	testhost.Need(t, "nsenter", "unshare", "qemu-img")
	dir := t.TempDir()
	container := start(t, dir)
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), "nsenter", "--net="+netnsOf(t, container), "unshare", "--mount", "--propagation=private",
		"sh", "-c", ownLib, dir, self, "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), containerVariable+"="+container, folderVariable+"="+dir)
	var output strings.Builder
	cmd.Stdout = io.MultiWriter(&output, t.Output())
	cmd.Stderr = cmd.Stdout
	if err := cmd.Run(); err != nil {
		logs, _ := dockertest.Try(t, "exec", container, "sh", "-c", "tail -n 40 /var/log/libvirt/qemu/*-console.log")
		t.Fatalf("%v\n%s", err, logs)
	}
	if strings.Contains(output.String(), "--- SKIP") {
		testhost.Skip(t, "skipped beside the daemon; run it with -v to see why")
	}
	return nil
}

func netnsOf(t testing.TB, container string) string {
	return "/proc/" + dockertest.Docker(t, "inspect", "--format={{.State.Pid}}", container) + "/ns/net"
}

func start(t testing.TB, dir string) (container string) {
	t.Helper()
	images, run, log := filepath.Join(dir, "images"), filepath.Join(dir, "run"), filepath.Join(dir, "log")
	for _, shared := range []string{images, run, log} {
		if err := os.MkdirAll(shared, 0o755); err != nil {
			t.Fatal(err)
		}
	}
	container = "hpt-agent-test-" + rand.Text()
	args := []string{
		"run", "--rm", "--interactive", "--init", "--pull=never", "--log-driver=none", "--name=" + container, "--network=none",
		"--device=/dev/net/tun", "--volume=" + images + ":" + Images, "--volume=" + run + ":/run/libvirt",
		"--volume=" + log + ":/var/log/libvirt/qemu", "--cap-drop=ALL",
	}
	// The first opens taps. The others hand files to QEMU's user, become it, and end its processes.
	for capability := range strings.FieldsSeq("NET_ADMIN CHOWN DAC_OVERRIDE FOWNER SETUID SETGID SETPCAP KILL") {
		args = append(args, "--cap-add="+capability)
	}
	cmd := exec.Command("docker", append(args, testhost.HypervisorImage(t), "sh", "-c", serve)...)
	cmd.Stderr = t.Output()
	input, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	output, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = input.Close()
		_ = cmd.Wait()
	})
	if line, err := bufio.NewReader(output).ReadString('\n'); line != "ready\n" {
		t.Fatalf("libvirtd did not start: %q, %v", line, err)
	}
	return container
}

// Sh runs a script beside the daemon, where virsh is, and returns its trimmed output.
func (d *Daemon) Sh(script string) string {
	d.t.Helper()
	return dockertest.Docker(d.t, "exec", d.container, "sh", "-ec", script)
}

// Foreign defines a domain as a user would, on a blank disk of its own.
func (d *Daemon) Foreign(name string) (disk string) {
	d.t.Helper()
	disk = filepath.Join(Images, name+".img")
	d.Sh(`truncate -s 1M ` + disk + `; virsh define /dev/stdin <<END
<domain type="qemu"><name>` + name + `</name><memory unit="MiB">64</memory><os><type arch="x86_64">hvm</type></os>
<devices><disk type="file"><source file="` + disk + `"/><target dev="vda"/></disk></devices></domain>
END`)
	return disk
}
