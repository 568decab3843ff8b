package state

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/testing/fuzztest"
)

// A database that is damaged anywhere is refused, or gives its records as they were.
func FuzzDamagedDatabase(f *testing.F) {
	source, want := Dir(f.TempDir()), map[string]string{}
	var edits []edit
	for i := range 40 {
		edits = append(edits, edit{strconv.Itoa(i), strings.Repeat("v", 200)})
		want[edits[i].key] = edits[i].value
	}
	if err := source.createDatabase(edits...); err != nil {
		f.Fatal(err)
	}
	sound, err := os.ReadFile(source.path(databaseFile))
	if err != nil {
		f.Fatal(err)
	}
	// Each page in turn names itself as its first child.
	const firstChildAt = 24
	size := os.Getpagesize()
	for page := range uint8(10) {
		f.Add(page, uint16(firstChildAt), []byte{page})
	}
	f.Fuzz(func(t *testing.T, page uint8, offset uint16, damage []byte) {
		dir, file := Dir(t.TempDir()), bytes.Clone(sound)
		copy(file[(int(page)*size+int(offset)%size)%len(file):], damage)
		if err := os.WriteFile(dir.path(databaseFile), file, 0o600); err != nil {
			t.Fatal(err)
		}
		fuzztest.Bounded(t, 1<<20, 100, len(file), func() {
			if db, err := dir.openDatabase(true); err == nil && !maps.Equal(db.records, want) {
				t.Fatalf("it opens with the records %q", db.records)
			}
		})
	})
}

func FuzzStateFiles(f *testing.F) {
	for _, seed := range []string{`{"serial": 1, "pauses": [{"until": "2030-01-01T00:00:00Z"}, null], "pulled": {"a": 1}}`, `[{"revision": "r"}, null]`, "null", "["} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		d := Dir(t.TempDir())
		for name, read := range map[string]func() error{
			pauseFile:    func() error { _, err := d.Pauses(time.Unix(0, 0)); return err },
			enforcedFile: func() error { _, err := d.Enforced(); return err },
			historyFile:  func() error { _, err := d.History(); return err },
			outputsFile:  func() error { _, err := d.Outputs(); return err },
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
