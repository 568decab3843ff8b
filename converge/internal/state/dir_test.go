package state

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

func TestRunsThatStartTogetherAllGetTheLock(t *testing.T) {
	top := t.TempDir()
	for round := range 30 {
		dir := Dir(filepath.Join(top, fmt.Sprint(round), "missing/parents/state"))
		var runs sync.WaitGroup
		for range 3 {
			runs.Go(func() {
				if unlock, err := dir.Lock(t.Context(), func() {}); err != nil {
					t.Error(err)
				} else {
					unlock()
				}
			})
		}
		runs.Wait()
	}
}

func TestADamagedFormatNumberIsWorkedOut(t *testing.T) {
	for _, damage := range []string{"", "\x00\x00", "two"} {
		dir := formatOne(t, map[string]string{"enforced.json": `[{"declarer":"config","source":"s","revision":"r","path":"."}]`})
		for _, was := range []string{"format 1", "format 2"} {
			must(t, os.WriteFile(dir.path(formatFile), []byte(damage), 0o600))
			with(t, dir.Open, func(s *Store) {
				if revisions := s.Revisions(); len(revisions.Enforced) != 1 || !revisions.Upgrading {
					t.Errorf("%s with %q: the revisions are %+v", was, damage, revisions)
				}
			})
			if text, _ := os.ReadFile(dir.path(formatFile)); string(text) != "2\n" {
				t.Errorf("%s with %q: the number is %q", was, damage, text)
			}
		}
	}
}

func TestADamagedMachineRecordIsNoClone(t *testing.T) {
	dir, id := locked(t), strings.Repeat("a", 32)
	for text, wantClone := range map[string]bool{"": false, id[:9]: false, strings.Repeat("\x00", 33): false, strings.Repeat("b", 32) + "\n": true} {
		must(t, os.WriteFile(dir.path(machineFile), []byte(text), 0o600))
		clone := false
		must(t, dir.OnMachine(id, func() error { clone = true; return nil }))
		if now, _ := os.ReadFile(dir.path(machineFile)); clone != wantClone || string(now) != id+"\n" {
			t.Errorf("with %q: clone is %t, and the record %q", text, clone, now)
		}
	}
}
