// Package probe has tests that end in every way, for the tests of testhost to run.
package probe

import (
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

func TestSubtests(t *testing.T) {
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	t.Run("passes", func(t *testing.T) { t.Log("got inside") })
	t.Run("fails", func(t *testing.T) { t.Error("went wrong inside") })
	t.Run("skips", func(t *testing.T) { t.Skip() })
}

func TestSkips(t *testing.T) {
	if testhost.Enter(t, testhost.Container) {
		t.Skip()
	}
}

func TestNeeds(t *testing.T) { testhost.Need(t, "sh", "no-such-program") }

func TestAgent(t *testing.T) {
	if !testhost.Enter(t, testhost.Container, testhost.WithAgent) {
		return
	}
	if output, err := exec.Command(testhost.Binary(t), "--help").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}

func TestStaysInMachine(t *testing.T) {
	if testhost.Enter(t, testhost.Systemd, testhost.Fresh) {
		fmt.Println("got inside")
		time.Sleep(time.Hour)
	}
}

func BenchmarkInside(b *testing.B) {
	if !testhost.Enter(b, testhost.Container) {
		return
	}
	for b.Loop() {
		if _, err := os.Stat("/etc/hpt-test-host"); err != nil {
			b.Fatal(err)
		}
	}
}
