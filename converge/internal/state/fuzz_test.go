package state

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"
)

func FuzzStateFiles(f *testing.F) {
	for _, seed := range []string{`{"serial": 1, "pauses": [{"until": "2030-01-01T00:00:00Z"}, null], "pulled": {"a": 1}}`, `[{"revision": "r"}, null]`, "null", "["} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		d := Dir(t.TempDir())
		must(t, os.WriteFile(d.path(formatFile), []byte("2"), 0o600))
		for name, read := range map[string]func() error{
			pauseFile:     func() error { _, err := d.Pauses(time.Unix(0, 0)); return err },
			revisionsFile: func() error { _, err := d.Revisions(); return err },
			historyFile:   func() error { _, err := d.History(); return err },
			outputsFile:   func() error { _, err := d.Outputs(); return err },
		} {
			if err := os.WriteFile(d.path(name), data, 0o600); err != nil {
				t.Fatal(err)
			}
			if err := read(); err == nil && !json.Valid(data) || err != nil && !strings.Contains(err.Error(), name) {
				t.Fatalf("reading %s gives %v", name, err)
			}
		}
	})
}
