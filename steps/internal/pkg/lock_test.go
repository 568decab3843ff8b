package pkg

import (
	"context"
	"errors"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

func TestBusyDNFIsNamed(t *testing.T) {
	in(t, withDNF, func(t *testing.T, f fixture) {
		f.repo.Publish(built{Name: "t-app", Version: "1-1"},
			built{Name: "t-slow", Version: "1-1", Script: "touch /tmp/begun; until [ -e /tmp/go ]; do sleep 0.1; done"})
		other := exec.Command("dnf", "-y", "install", "t-slow")
		if err := other.Start(); err != nil {
			t.Fatal(err)
		}
		f.Sh("timeout 60 sh -c 'until [ -e /tmp/begun ]; do sleep 0.1; done'")

		p := &Package{Name: "t-app"}
		limited, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		defer cancel()
		if _, err := f.Take(limited, p, f.Turn(p)); !errors.Is(err, step.ErrUntouched) || !strings.Contains(err.Error(), "is held by dnf (process ") {
			t.Fatalf("got %v, want the holder of the lock", err)
		}
		f.Sh("touch /tmp/go")
		f.Converge(p, "create; version absent>installed")
		if err := other.Wait(); err != nil {
			t.Fatal(err)
		}
		f.holds("t-app=1-1", "t-slow=1-1")
	})
}
