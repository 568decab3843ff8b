package testhost_test

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

func shell(t *testing.T, script string) string {
	t.Helper()
	output, err := exec.Command("sh", "-ec", script).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return strings.TrimSpace(string(output))
}

func TestContainer(t *testing.T) {
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	t.Run("has the package's files", func(t *testing.T) {
		shell(t, "test -f recipe.sh; test -f ../../../go.mod")
	})
	t.Run("has accounts, ACLs and attributes", func(t *testing.T) {
		file := filepath.Join(t.TempDir(), "file")
		shell(t, "useradd probe; touch "+file+"; setfacl -m u:probe:r "+file+"; setfattr -n user.probe -v 1 "+file)
		shell(t, "sudo -u probe touch /tmp/probe")
	})
	t.Run("has only loopback", func(t *testing.T) {
		addresses, err := net.InterfaceAddrs()
		if err != nil {
			t.Fatal(err)
		}
		for _, address := range addresses {
			if ip, ok := address.(*net.IPNet); !ok || !ip.IP.IsLoopback() {
				t.Errorf("the container has the address %v", address)
			}
		}
	})
}

// Reboot is left to the tests of packaging, which use shipped files after one.
func TestSystemd(t *testing.T) {
	note := testhost.WithFiles(func(dir string) { shell(t, "echo outside >"+dir+"/note") })
	if !testhost.Enter(t, testhost.Systemd, note) {
		return
	}
	if state := shell(t, "systemctl is-system-running || systemctl --failed"); state != "running" {
		t.Errorf("systemd is %s", state)
	}
	if _, err := os.Stat("recipe.sh"); err != nil {
		t.Error(err)
	}
	if got := shell(t, "cat "+testhost.Files(t)+"/note"); got != "outside" {
		t.Errorf("the note says %q", got)
	}
}
