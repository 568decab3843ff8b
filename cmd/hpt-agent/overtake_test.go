package main

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

// hang is a script that makes hang.began, and runs until the test's folder is gone.
func (d *daemonProcess) hang() string {
	return fmt.Sprintf("touch %[1]s; while [ -e %[1]s ]; do sleep 0.2; done", d.path("hang.began"))
}

func TestANewerCommitEndsAStepThatHangs(t *testing.T) {
	t.Parallel()
	cases := map[string]func(d *daemonProcess) (hanging, fixed string){
		"a command that is dropped": func(d *daemonProcess) (string, string) {
			return fmt.Sprintf("[resource.exec.slow]\ncmd = %q\n", d.hang()), ""
		},
		"a command that is edited": func(d *daemonProcess) (string, string) {
			return fmt.Sprintf("[resource.exec.slow]\ncmd = %q\n", d.hang()), "[resource.exec.slow]\ncmd = 'true'\n"
		},
		"a guard, whose cause the commit mends": func(d *daemonProcess) (string, string) {
			guarded := fmt.Sprintf("[resource.exec.slow]\ncmd = 'false'\nunless = %q\n", "grep fix "+d.path("marker")+" && exit; "+d.hang())
			return guarded, guarded
		},
		"a check that waits": func(d *daemonProcess) (string, string) {
			check := fmt.Sprintf("[resource.check.slow]\nwithin = '20m'\ncmd = %q\n", "touch "+d.path("hang.began")+"; grep fix "+d.path("marker"))
			return check, check
		},
	}
	// They all wait at once, however few tests may run in parallel.
	daemons := map[string]*daemonProcess{}
	for name, steps := range cases {
		d := newDaemonProcess(t, "")
		hanging, fixed := steps(d)
		d.push(d.fileStep("marker", "one"), hanging)
		d.start(testhost.Binary(t))
		d.await(name, func() bool { return d.exists("hang.began") })
		d.push(d.fileStep("marker", "fix"), fixed)
		d.signal(syscall.SIGHUP)
		daemons[name] = d
	}
	for name, d := range daemons {
		d.wantRun("")
		d.wantRun("Converged")
		if d.read("marker") != "fix" || !strings.Contains(d.read("log"), "gave way to a newer revision") {
			t.Errorf("%s: the marker is %q\n%s", name, d.read("marker"), d.read("log"))
		}
	}
}

func TestALongCommandOutlastsCommitsThatDoNotConcernIt(t *testing.T) {
	t.Parallel()
	d := newDaemonProcess(t, "")
	server := gittest.HTTP(t, d.repo)
	gittest.Write(t, d.dir, map[string]string{"agent.toml": fmt.Sprintf("source = %q\nschedule = '@every 1s'\n", server.URL)})
	migration := d.slowStep("migration")
	d.push(migration)
	d.start(testhost.Binary(t))
	d.await("the command", func() bool { return d.exists("migration.began") })
	for _, site := range []string{
		"[resource.file.broken]\n", // it drops the command, but does not compile
		d.fileStep("marker", "two") + strings.Replace(migration, "exec.migration", "exec.renamed", 1) + "timeout = '2h'\n",
	} {
		d.push(site)
		// One look at a new commit makes up to seven requests.
		before := server.Requests()
		d.await("two looks at the source", func() bool { return server.Requests() > before+10 })
	}
	gittest.Write(t, d.dir, map[string]string{"migration.go": ""})
	d.await("the newer commit", func() bool { return d.read("marker") == "two" })
	if !d.exists("migration.ended") || strings.Contains(d.read("log"), "gave way") {
		t.Errorf("the command was ended\n%s", d.read("log"))
	}
}
