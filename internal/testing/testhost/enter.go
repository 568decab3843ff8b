// Package testhost runs tests that need root in throwaway hosts, and says so
// when a machine lacks what a test needs. Only tests import it, and it knows
// nothing of the agent but where to build it from.
package testhost

import (
	"io"
	"os"
	"runtime"
	"strings"
	"testing"
)

// Kind is a kind of throwaway host. None can reach any network.
type Kind string

const (
	// Container is an unprivileged container, made afresh for each test.
	Container Kind = "container"
	// Library is a Container that also has the programs that the library's kinds manage.
	Library Kind = "library"
	// Systemd is an emulated virtual machine that boots real systemd. The tests
	// of a package share one, so each must use names of its own.
	Systemd Kind = "systemd"
)

const (
	kindVariable = "HPT_TEST_HOST"
	markerFile   = "/etc/hpt-test-host" // written by recipe.sh
)

// A host unpacks files, then runs a shell command as root.
type host interface {
	run(files shipment, command string, output io.Writer) error
}

// Enter reports whether the test is running in a throwaway host, as root. If it
// is not, Enter reruns it in one and takes the result as its own. So a
// top-level test or benchmark begins:
//
//	if !testhost.Enter(t, testhost.Container) {
//		return
//	}
//
// The host has the package's data and the repository's testdata, examples, docs
// and packaging folders, at the same relative paths.
func Enter(t testing.TB, kind Kind, options ...Option) bool {
	t.Helper()
	if current := inside(t); current != "" {
		if current != kind {
			t.Fatalf("cannot enter a %s host from a %s host", kind, current)
		}
		return true
	}
	if strings.Contains(t.Name(), "/") {
		t.Fatal("cannot enter a host from a subtest: call Enter in the top-level test")
	}
	supported(t)

	var asked request
	for _, option := range options {
		option.apply(&asked)
	}
	files, dir := pack(t, asked)
	var target host
	switch kind {
	case Container:
		target = newContainer(t)
	case Library:
		target = newLibraryContainer(t, asked.docker)
	case Systemd:
		target = newMachine(t, asked.fresh)
	default:
		t.Fatalf("cannot enter a host of unknown kind %q", kind)
	}
	rerun(t, target, kind, files, dir, asked.outputs...)
	return false
}

func supported(t testing.TB) {
	t.Helper()
	SkipIfShort(t)
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		Skip(t, "test hosts need linux/amd64")
	}
}

// inside returns the kind of host that this process is in, or "". The variable
// alone is not believed: a test that took a real machine for a throwaway one
// would wreck it.
func inside(t testing.TB) Kind {
	t.Helper()
	kind := Kind(os.Getenv(kindVariable))
	if kind == "" {
		return ""
	}
	if _, err := os.Stat(markerFile); err != nil {
		t.Fatalf("%s is set, but this is no test host (%v); unset it", kindVariable, err)
	}
	return kind
}
