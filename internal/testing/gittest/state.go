package gittest

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
)

// State describes everything below dir, with times, so that comparing two
// states shows whether anything was written in between.
func State(t testing.TB, dir string) string {
	t.Helper()
	var state strings.Builder
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			fmt.Fprintln(&state, path, info.Mode(), info.Size(), info.ModTime().UnixNano())
		}
		return err
	}))
	return state.String()
}
