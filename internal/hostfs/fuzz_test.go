package hostfs

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func FuzzLineEdit(f *testing.F) {
	f.Add([]byte("a\n}\nb\r\n}\nc"), []byte("a\n}\nB\r\n}\nc\nd\n"), []byte("other\n"))
	f.Fuzz(func(t *testing.T, before, after, added []byte) {
		edit := editBetween(before, after)
		if got := edit.revert(after, before); !bytes.Equal(got, before) {
			t.Fatalf("reverted to %q", got)
		}
		got := edit.revert(slices.Concat(added, []byte("\n"), after), before)
		if lost := linesOnlyIn(before, got); len(lost) > 0 {
			t.Fatalf("%q lacks %q", got, lost)
		}
		if stay := linesOnlyIn(got, slices.Concat(added, []byte("\n"), before)); len(stay) > 0 {
			t.Fatalf("%q still has %q", got, stay)
		}
	})
}

func linesOnlyIn(text, other []byte) (only [][]byte) {
	inOther := setOf(slices.Collect(bytes.Lines(other)))
	for line := range bytes.Lines(text) {
		if !inOther[string(bare(line))] {
			only = append(only, line)
		}
	}
	return only
}

func FuzzJournalRecord(f *testing.F) {
	f.Add([]byte(`{"path":"L2E=","extent":1,"info":{"Size":2},"edit":{"added":["YQ=="]}}` + "\nb\n"))
	f.Add([]byte(`{"path":"L2E=","extent":2,"info":{"Size":-1}}` + "\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		j := Journal{Dir: t.TempDir()}
		if err := errors.Join(os.WriteFile(filepath.Join(j.Dir, "000001"), data, 0o600), j.load()); err != nil {
			t.Fatal(err)
		}
		if len(j.records)+len(j.gaps) != 1 {
			t.Fatalf("it makes %d records and %d faults", len(j.records), len(j.gaps))
		}
		for _, r := range j.records {
			if content, err := j.content(r); err != nil || r.hasContent() && int64(len(content)) != r.Info.Size {
				t.Fatalf("its content is %q: %v", content, err)
			}
		}
	})
}
