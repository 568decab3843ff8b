package compat

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var record = flag.String("record", "", "write the missing recordings of this `release`")

// A Release is the name of a folder in the testdata of the package under test.
type Release string

// ForEachRelease runs a subtest for each folder in testdata whose name is a version.
func ForEachRelease(t *testing.T, test func(*testing.T, Release)) {
	folders, err := filepath.Glob("testdata/[0-9]*")
	if err != nil || len(folders) == 0 {
		t.Fatalf("cannot find the releases: %v", err)
	}
	if _, err := os.Stat(filepath.Join("testdata", *record)); err != nil {
		t.Fatalf("cannot record: %v; begin with a copy of the last release's scripts", err)
	}
	for _, folder := range folders {
		name := filepath.Base(folder)
		t.Run(name, func(t *testing.T) { test(t, Release(name)) })
	}
}

// Script returns the path of a file that is written by hand.
func (r Release) Script(name string) string { return filepath.Join("testdata", string(r), name) }

// Recorded returns the path of a file that the release's code wrote.
func (r Release) Recorded(name string) string { return r.Script(filepath.Join("recorded", name)) }

// Recording reports whether the flag -record names the release.
func (r Release) Recording() bool { return string(r) == *record }

// Wants reports whether a recording is to be made now. One that exists is a
// promise, and stays as it is.
func (r Release) Wants(name string) bool {
	_, err := os.Stat(r.Recorded(name))
	return r.Recording() && errors.Is(err, fs.ErrNotExist)
}

// Save writes a recording.
func (r Release) Save(t testing.TB, name string, data []byte) {
	t.Helper()
	path := r.Recorded(name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, data, 0o644)); err != nil {
		t.Fatal(err)
	}
}

// Match returns an error if an output breaks the promise of the recording called name.
func (r Release) Match(name, current string) error {
	released, err := os.ReadFile(r.Recorded(name))
	if err != nil {
		return err
	}
	if len(released) == 0 {
		return fmt.Errorf("%s is empty", name)
	}
	if faults := mismatches(name, string(released), current); faults != nil {
		return fmt.Errorf("%s no longer matches %s:\n%s", name, r, strings.Join(faults, "\n"))
	}
	return nil
}
