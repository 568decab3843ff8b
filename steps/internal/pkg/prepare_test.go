package pkg

import (
	"os/exec"
	"testing"
)

func TestAnothersUpgradeIsNoChangeOfOurs(t *testing.T) {
	in(t, withApt, func(t *testing.T, f fixture) {
		other := exec.Command("dpkg", "-i", f.repo.Build(built{Name: "t-app", Version: "1-1", Script: "touch /tmp/begun; sleep 2"}))
		if err := other.Start(); err != nil {
			t.Fatal(err)
		}
		f.Sh("timeout 60 sh -c 'until [ -e /tmp/begun ]; do sleep 0.1; done'")
		p := &Package{Name: "t-app"}
		f.prepare(p)
		f.quiet(p)
		if err := other.Wait(); err != nil {
			t.Fatal(err)
		}
	})
}
