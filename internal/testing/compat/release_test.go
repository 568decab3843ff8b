package compat

import (
	"errors"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var record = flag.String("record", "", "write the missing recordings of this `release`")

// A release is the name of a folder in testdata.
type release string

func (r release) script(name string) string { return filepath.Join("testdata", string(r), name) }

func (r release) recorded(name string) string { return r.script(filepath.Join("recorded", name)) }

func forEachRelease(t *testing.T, test func(*testing.T, release)) {
	folders, err := os.ReadDir("testdata")
	if err != nil || len(folders) == 0 {
		t.Fatalf("cannot find the releases: %v", err)
	}
	if _, err := os.Stat(filepath.Join("testdata", *record)); err != nil {
		t.Fatalf("cannot record: %v; begin with a copy of the last release's scripts", err)
	}
	for _, folder := range folders {
		t.Run(folder.Name(), func(t *testing.T) { test(t, release(folder.Name())) })
	}
}

// lacks reports whether a recording is still to be made. One that exists is a
// promise, and stays as it is.
func (r release) lacks(name string) bool {
	_, err := os.Stat(r.recorded(name))
	return errors.Is(err, fs.ErrNotExist)
}

func (r release) save(t *testing.T, name string, data []byte) {
	t.Helper()
	path := r.recorded(name)
	must(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, data, 0o644)))
}

// keepsLines fails for each line that a release has in the recording called
// name, and that is not among current.
func keepsLines(t *testing.T, name string, current []string) {
	forEachRelease(t, func(t *testing.T, r release) {
		if r == release(*record) && r.lacks(name) {
			r.save(t, name, []byte(strings.Join(slices.Compact(slices.Sorted(slices.Values(current))), "\n")+"\n"))
		}
		for line := range strings.Lines(readFile(t, r.recorded(name))) {
			if line = strings.TrimSuffix(line, "\n"); !slices.Contains(current, line) {
				t.Errorf("gone or changed since %s: %s", r, line)
			}
		}
	})
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil || len(text) == 0 {
		t.Fatalf("%s is missing or empty: %v", path, err)
	}
	return string(text)
}
