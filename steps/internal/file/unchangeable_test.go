package file

import (
	"runtime"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

func TestAnImmutableFileIsNamedAsTheCause(t *testing.T) {
	if !testhost.Enter(t, testhost.Systemd) { // a container may not use chattr
		return
	}
	h := steptest.NewHost(t)
	h.KeepBackups()
	h.Sh("mkdir locked purged; echo old | tee f log locked/f >purged/f; chattr +i f locked purged/f; chattr +a log")
	defer h.Sh("chattr -R -ia .")
	at := func(name string) string { return h.Repo + "/" + name }
	for want, steps := range map[string][]step.Step{
		at("f") + " is immutable, even for root; run chattr -i": {
			&File{Dest: at("f"), Content: text("new")}, &File{Dest: at("f"), Perms: perms(0o600)}, &File{Dest: at("f"), Absent: true},
			&Symlink{Dest: at("f"), Target: new("x"), Force: true}, &Line{Dest: at("f"), Text: text("new")},
		},
		at("log") + " is append-only, even for root; run chattr -a": {&File{Dest: at("log"), Content: text("new")}},
		at("locked") + " is immutable": {
			&File{Dest: at("locked/f"), Content: text("new")}, &File{Dest: at("locked/new/f")},
			&Directory{Dest: at("locked/new")}, &Symlink{Dest: at("locked/new"), Target: new("x")},
			&Directory{Dest: at("locked"), Perms: perms(0o700)},
		},
	} {
		for _, s := range steps {
			h.Misses(s, want)
		}
	}
	h.Fails(&Directory{Dest: at("purged"), Purge: true}, at("purged/f")+" is immutable")
	h.Converge(&File{Dest: at("locked/f"), Perms: perms(0o600)}, "update; perms 644>600")
	h.Converge(&File{Dest: at("f"), Content: text("old\n")}, "")
	h.Expect(`find . "$1" -type f | sort | xargs`, "./f ./locked/f ./log ./purged/f", h.FS.BackupDir)
}

func TestAKernelSettingIsNamedAsTheCause(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has /proc/sys")
	}
	h := steptest.NewHost(t)
	for dest, want := range map[string]string{
		"/proc/sys/kernel/ostype":                "set kernel.ostype in a file in /etc/sysctl.d",
		"/proc/sys/net/ipv4/conf/none.7/forward": "set net.ipv4.conf.none/7.forward in",
		"/sys/kernel/none":                       "an interface of the kernel",
	} {
		for _, s := range []step.Step{
			&File{Dest: dest, Content: text("1\n")}, &Line{Dest: dest, Text: text("1"), Create: true},
			&Symlink{Dest: dest, Target: new("x"), Force: true},
		} {
			if _, err := h.Plan(s); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%T at %s: got %v, want %q", s, dest, err, want)
			}
		}
	}
}
