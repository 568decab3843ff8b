package packaging_test

import (
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

const config = "/etc/hpt-agent/agent.toml"

// enrollWithoutSystemd checks what a package has installed, puts it to work,
// and returns the config.
func enrollWithoutSystemd(t *testing.T) string {
	t.Helper()
	prints(t, "hpt version", older)
	prints(t, "zcat /usr/share/man/man1/hpt.1.gz", "hpt-agent-enroll")
	prints(t, "zcat /usr/share/man/man1/hpt-agent-enroll.1.gz", "--wait")
	prints(t, "cd /usr/share/doc/hpt-agent; cat README.md docs/reference/steps.md", "## package")
	prints(t, "hpt-agent test /usr/share/doc/hpt-agent/examples/fleet", " 0 failed")
	prints(t, "bash -c '. /usr/share/bash-completion/completions/hpt; complete -p hpt'", "__start_hpt-agent")
	sh(t, "test ! -e /var/lib/hpt-agent; test ! -L "+bootLink)

	write(t, "/srv/site/site.toml", motd("managed"))
	prints(t, "hpt-agent enroll /srv/site --wait && echo enrolled", "systemd is not running")
	prints(t, "cat /etc/motd", "managed")
	for _, command := range []string{"pause", "status"} {
		prints(t, "HOME=/tmp setpriv --reuid nobody hpt-agent "+command, "run this as root")
	}
	sh(t, "systemctl enable hpt-agent; test -L "+bootLink)
	enrolled := read(config)
	if !strings.Contains(enrolled, "\nhost = \"testhost\"\n") || !strings.Contains(enrolled, "# The config of hpt-agent.") {
		t.Fatalf("the config is:\n%s", enrolled)
	}
	return enrolled
}

const bootLink = "/etc/systemd/system/multi-user.target.wants/hpt-agent.service"

func wantUpgraded(t *testing.T, enrolled string) {
	t.Helper()
	prints(t, "hpt version", newer)
	sh(t, "test -L "+bootLink+"; test -s /var/lib/hpt-agent/state.db")
	if got := read(config); got != enrolled {
		t.Fatalf("the upgrade changed the config to:\n%s", got)
	}
}

func wantRemoved(t *testing.T) {
	t.Helper()
	sh(t, "test ! -e /usr/bin/hpt-agent; test ! -L "+bootLink+"; test -s /var/lib/hpt-agent/state.db; grep -q managed /etc/motd")
}

func TestRPMInstallsUpgradesAndErases(t *testing.T) {
	if !testhost.Enter(t, testhost.Container, withPackages(t, rpm)) {
		return
	}
	t.Chdir(testhost.Files(t))
	sh(t, "rpm -i "+rpm(older))
	enrolled := enrollWithoutSystemd(t)
	sh(t, "rpm -U "+rpm(newer))
	wantUpgraded(t, enrolled)
	sh(t, "rpm -e hpt-agent")
	wantRemoved(t)
	if read(config+".rpmsave") != enrolled {
		t.Error("erasing lost the config")
	}
}

func TestDebInstallsUpgradesAndPurges(t *testing.T) {
	if !testhost.Enter(t, testhost.Container, withPackages(t, deb)) {
		return
	}
	t.Chdir(testhost.Files(t))
	sh(t, "dpkg -i "+deb(older))
	enrolled := enrollWithoutSystemd(t)
	sh(t, "dpkg -i "+deb(newer))
	wantUpgraded(t, enrolled)
	sh(t, "dpkg -r hpt-agent")
	wantRemoved(t)

	write(t, "/etc/hpt-agent/age.key", "the only copy")
	write(t, "/var/lib/hpt-agent/nodes/disk", "in use")
	sh(t, "test -s "+config+"; dpkg -P hpt-agent; grep -q managed /etc/motd")
	if left := sh(t, "ls -A /etc/hpt-agent; ls -A /var/lib/hpt-agent"); left != "age.key\nnodes" {
		t.Errorf("a purge left %q; want only the user's key and the nodes' files", left)
	}

	// A config that cloud-init wrote first causes no question, which would fail here.
	write(t, config, "host = 'early'\n")
	sh(t, "dpkg -i "+deb(newer)+" </dev/null; grep -q early "+config)
	t.Run("the manual's examples enroll", runManual)
}
