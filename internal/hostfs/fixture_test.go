package hostfs

import (
	"os/exec"
	"strings"
	"testing"
)

// A fixture is a folder of the test's own, which a shell sets up and inspects.
type fixture struct {
	*FS
	dir string
	t   *testing.T
}

func newFixture(t *testing.T, setup string) fixture {
	t.Helper()
	f := fixture{&FS{}, t.TempDir(), t}
	t.Cleanup(f.InvalidateCache)
	f.expect("chmod 755 . ..; umask 022; "+setup, "")
	return f
}

func (f fixture) expect(script, want string) {
	f.t.Helper()
	cmd := exec.CommandContext(f.t.Context(), "/bin/sh", "-ec", script)
	cmd.Dir = f.dir
	output, err := cmd.CombinedOutput()
	if got := strings.TrimSpace(string(output)); err != nil || got != want {
		f.t.Fatalf("%s: got %q and %v, want %q", script, got, err, want)
	}
}

func (f fixture) write(name, text string, options WriteOptions) error {
	options.NewPerms = 0o644
	return f.Write(f.dir+"/"+name, strings.NewReader(text), options)
}

func (f fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f fixture) fails(err error, want string) {
	f.t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		f.t.Fatalf("got %v, want an error with %q", err, want)
	}
}
