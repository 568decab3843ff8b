package state

import (
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"go.etcd.io/bbolt"
)

func TestALoopAmongThePagesIsDamage(t *testing.T) {
	dir := locked(t)
	var root uint64
	with(t, dir.Open, func(s *Store) {
		var edits []edit
		for i := range 2000 {
			edits = append(edits, edit{fmt.Sprintf("%064d", i), "value"})
		}
		must(t, s.db.commit(edits...))
		must(t, s.db.file.View(func(tx *bbolt.Tx) error {
			root = uint64(tx.Bucket([]byte(recordBucket)).Root())
			return nil
		}))
	})
	good, err := os.ReadFile(dir.path(databaseFile))
	must(t, err)
	for child := range 2 {
		damaged := slices.Clone(good)
		page := damaged[int(root)*os.Getpagesize():]
		binary.NativeEndian.PutUint64(page[pageHeaderSize+child*elementSize+elementChildAt:], root)
		must(t, os.WriteFile(dir.path(databaseFile), damaged, 0o600))
		for _, open := range []func() (*Store, error){dir.Open, dir.OpenDryRun, dir.Peek} {
			if _, err := open(); err == nil || !strings.Contains(err.Error(), errPages.Error()) {
				t.Errorf("child %d: got %v", child, err)
			}
		}
	}
}
