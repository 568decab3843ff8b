package main

import (
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

const diskConfig = `
[[file]]
dest       = "DIR/disk/file"
content    = "new\n"
on_failure = "continue"

[[line]]
dest       = "DIR/disk/lines"
line       = "new"
create     = true
on_failure = "continue"

[[directory]]
dest       = "DIR/disk/tree"
src        = "DIR/src"
on_failure = "continue"

[[archive]]
dest       = "DIR/disk/app"
src        = "DIR/app.tar"
on_failure = "continue"
`

// onMounts returns a folder with config in it, and a way to run scripts there.
func onMounts(t *testing.T, config string) (site string, sh func(script, want string)) {
	dir := t.TempDir()
	gittest.Write(t, dir, map[string]string{"site.toml": strings.ReplaceAll(config, "DIR", dir)})
	t.Cleanup(func() { shell(t, "findmnt -rno TARGET | grep ^"+dir+"/ | sort -r | xargs -r umount") })
	return dir + "/site.toml", func(script, want string) {
		t.Helper()
		if got := shell(t, "cd "+dir+"; "+script); got != want {
			t.Fatalf("%s: got %q, want %q", script, got, want)
		}
	}
}

func TestFullAndReadOnlyDisksLoseNothing(t *testing.T) {
	if !testhost.Enter(t, testhost.Systemd, testhost.WithAgent) {
		return
	}
	site, sh := onMounts(t, diskConfig)
	sh("mkdir disk src; mount -t tmpfs -o size=256k tmpfs disk; echo old >src/f; tar -cf app.tar -C src f", "")
	succeed(t, "apply", site)
	sh("echo old | tee disk/file >disk/lines; echo new >src/f; tar -cf app.tar -C src f", "")
	for _, c := range []struct{ cause, spoil, mend string }{
		{"no space left on device", "cat /dev/zero >disk/fill 2>/dev/null || true", "rm disk/fill"},
		{"read-only file system", "mount -o remount,ro disk", "mount -o remount,rw disk"},
	} {
		sh(c.spoil, "")
		r := agent(t, "apply", site)
		for _, s := range r.Steps {
			if s.Result != "failed" || !strings.Contains(s.Error, c.cause) || strings.Contains(s.Error, ".hpt-") {
				t.Errorf("%s is %s with error %q, want %q", s.Address, s.Result, s.Error, c.cause)
			}
		}
		if r.status != 1 || len(r.Steps) != 4 {
			t.Fatalf("exit status %d\n%s", r.status, r.stdout)
		}
		sh(c.mend+"; cd disk; cat file lines tree/f app/f | xargs; find . -name '*.tmp'", "old old old old")
	}
	succeed(t, "apply", site)
	sh("cd disk; cat file lines tree/f app/f | xargs", "new old new new new")
}

func TestPurgeAndArchiveStopAtMounts(t *testing.T) {
	if !testhost.Enter(t, testhost.Systemd, testhost.WithAgent) {
		return
	}
	site, sh := onMounts(t, "[[directory]]\ndest = 'DIR/d'\npurge = true\n[[archive]]\ndest = 'DIR/app'\nsrc = 'DIR/app.tar'\n")
	sh(`mkdir -p data d/deep/bound; touch data/kept d/file d/deep/stray; tar -cf app.tar data
		mount --bind data d/deep/bound; mount --bind data/kept d/file`, "")
	succeed(t, "apply", site)
	sh("find d -type f | sort | xargs; mount --bind data app/data; tar -cf app.tar site.toml", "d/deep/bound/kept d/file")
	if r := agent(t, "apply", site); r.status != 1 || !strings.Contains(r.stdout, "app/data is a mount point") {
		t.Fatalf("exit status %d\n%s", r.status, r.stdout)
	}
	sh("ls data app/data | xargs", "app/data: kept data: kept")
}
