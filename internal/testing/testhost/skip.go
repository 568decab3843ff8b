package testhost

import (
	"os"
	"os/exec"
	"testing"
)

// Skip ends a test that this machine cannot run. When CI is set it fails the
// test instead, because CI must run everything.
func Skip(t testing.TB, why string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("cannot skip in CI: %s", why)
	}
	t.Skip(why)
}

// SkipIfShort ends a test that needs a host, a guest, Docker or the built packages,
// under go test -short.
func SkipIfShort(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("-short leaves out what needs a test host or the built packages")
	}
}

// Need calls Skip unless all the programs are on PATH.
func Need(t testing.TB, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			Skip(t, program+" is not installed")
		}
	}
}
