package pkg

import (
	"context"
	"strings"
	"testing"
	"time"
)

func TestHoldIsAnError(t *testing.T) {
	in(t, withApt, func(_ *testing.T, f fixture) {
		f.repo.Publish(built{Name: "t-app", Version: "1-1"}, built{Name: "t-app", Version: "2-1"})
		f.Converge(&Package{Name: "t-app", Version: "1-1"}, "create; version absent>1-1")
		f.Sh("apt-mark hold t-app")
		f.quiet(&Package{Name: "t-app"})
		f.quiet(&Package{Name: "awk"})
		f.quiet(&Package{Name: "bash:amd64"})
		for _, p := range []*Package{{Name: "t-app", Version: "2-1"}, {Name: "t-app", State: "latest"}, {Name: "t-app", Absent: true}} {
			f.Fails(p, "it is on hold")
		}
		f.Converge(f.Orphan(Kind(), &Package{Name: "t-app"}, true), "")
		f.Warned("on hold")
		f.holds("t-app=1-1")
	})
}

func TestBrokenPackageCanBeRemoved(t *testing.T) {
	in(t, withApt, func(_ *testing.T, f fixture) {
		f.repo.Publish(built{Name: "t-bad", Version: "1-1", Script: "exit 1"}, built{Name: "t-good", Version: "1-1"})
		f.Fails(&Package{Name: "t-bad"}, "apt-get failed")
		f.Fails(&Package{Name: "t-bad"}, "apt-get failed")
		f.Converge(&Package{Name: "t-good"}, "create; version absent>installed")
		f.Warned("not over this package")
		f.Converge(&Package{Name: "t-bad", State: "absent"}, "remove; version 1-1 (half-configured)>absent")
		f.holds("t-good=1-1")
		f.Expect("dpkg --audit", "")
	})
}

func TestOnlyTheTimeoutStopsATransaction(t *testing.T) {
	in(t, withApt, func(t *testing.T, f fixture) {
		f.repo.Publish(built{Name: "t-slow", Version: "1-1", Script: "touch /tmp/begun; while [ ! -e /tmp/go ]; do sleep 0.1; done"})
		f.Sh("apt-get update")
		p := &Package{Name: "t-slow"}
		limited, cancel := context.WithTimeoutCause(t.Context(), 8*time.Second, errTimeout)
		defer cancel()
		if _, err := f.Take(limited, p, f.Turn(p)); err == nil || !strings.Contains(err.Error(), "timed out") {
			t.Fatalf("got %v, want a timeout", err)
		}
		f.Sh("! pgrep -x dpkg; rm -f /tmp/begun")

		stopped, stop := context.WithCancel(t.Context())
		go func() {
			f.Sh("until [ -e /tmp/begun ]; do sleep 0.1; done")
			stop()
			f.Sh("sleep 0.5; touch /tmp/go")
		}()
		_, _ = f.Take(stopped, p, f.Turn(p)) // what counts is the host
		f.holds("t-slow=1-1")
	})
}

func TestPhasedVersionCanBePinned(t *testing.T) {
	in(t, withApt, func(_ *testing.T, f fixture) {
		f.otherRepository("Phased-Update-Percentage: 10", "Codename: updates", built{Name: "t-app", Version: "2-1"})
		f.repo.Publish(built{Name: "t-app", Version: "1-1"})
		f.Converge(&Package{Name: "t-app", Version: "2-1"}, "create; version absent>2-1")
		f.holds("t-app=2-1")
	})
}

func TestARemovedVersionIsNotOnOffer(t *testing.T) {
	in(t, withApt, func(_ *testing.T, f fixture) {
		f.repo.Publish(built{Name: "t-app", Version: "1-1"})
		f.Sh(`dpkg --install "$1"; dpkg --remove t-app`, f.repo.Build(built{Name: "t-app", Version: "2-1"}))
		f.Converge(&Package{Name: "t-app", Version: "*"}, "create; version absent>*")
		f.holds("t-app=1-1")
	})
}
