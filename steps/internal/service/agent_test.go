package service

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

// countedSite is a unit that logs each of its starts, a file that it reads,
// some other step, and the service.
func countedSite(name, config, between string) string {
	return strings.NewReplacer("NAME", name, "CONFIG", config, "BETWEEN", between).Replace(`
[[file]]
dest    = "/etc/systemd/system/NAME.service"
content = """
[Service]
ExecStartPre=/bin/sh -c 'cat /etc/NAME.conf >>/run/NAME.starts'
ExecStart=/bin/sleep infinity
"""

[[file]]
dest    = "/etc/NAME.conf"
content = "CONFIG "
notify  = ["service.NAME"]

BETWEEN

[[service]]
name    = "NAME"
running = true
`)
}

func TestThroughTheAgent(t *testing.T) {
	if !testhost.Enter(t, testhost.Systemd, testhost.WithAgent) {
		return
	}
	apply := func(f *fixture, site string, succeeds bool) {
		f.Helper()
		file := filepath.Join("/root", f.Name(), "site.toml")
		f.write(file, site)
		output, err := exec.Command(testhost.Binary(f), "apply", "--state-dir", file+".state", file).CombinedOutput()
		if (err == nil) != succeeds {
			f.Fatalf("got %v, want success = %t:\n%s", err, succeeds, output)
		}
	}
	t.Run("a failure before the restart does not lose it", func(t *testing.T) {
		f := newFixture(t)
		apply(f, countedSite("owed", "one", ""), true)
		apply(f, countedSite("owed", "two", "[[exec]]\ncmd = 'false'"), false)
		f.prints("cat /run/owed.starts", "one")
		for range 2 {
			apply(f, countedSite("owed", "two", "[[exec]]\ncmd = 'true'"), true)
			f.prints("cat /run/owed.starts", "one two")
		}
	})
	t.Run("half a config does not go live", func(t *testing.T) {
		f := newFixture(t)
		const second = "[[file]]\ndest = '/etc/half.more'\nvalidate = 'grep -q good %s'\non_failure = 'continue'\nnotify = ['service.half']\ncontent = "
		apply(f, countedSite("half", "one", second+"'good'"), true)
		apply(f, countedSite("half", "two", second+"'bad'"), false)
		f.prints("cat /run/half.starts", "one")
		apply(f, countedSite("half", "two", second+"'good again'"), true)
		f.prints("cat /run/half.starts", "one two")
	})
	t.Run("a drop-in restarts without notify", func(t *testing.T) {
		f := newFixture(t)
		apply(f, countedSite("tuned", "one", ""), true)
		apply(f, countedSite("tuned", "one", "[[file]]\ndest = '"+etc+"tuned.service.d/nice.conf'\ncontent = \"[Service]\\nNice=4\\n\""), true)
		f.prints("ps -o nice= -p "+f.pid("tuned"), "4")
		f.prints("cat /run/tuned.starts", "one one")
	})
}
