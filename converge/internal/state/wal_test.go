package state

import (
	"errors"
	"os"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

var made = step.Thing{Type: step.PathThing, Name: "/made\xff"}

// killedAfter leaves the directory as a run does that is killed after use.
func killedAfter(t *testing.T, dir Dir, use func(*Store)) {
	t.Helper()
	store, err := dir.Open()
	must(t, err)
	use(store)
	must(t, store.db.file.Close())
}

func expectCreated(t *testing.T, dir Dir, want bool) {
	t.Helper()
	for _, open := range []func() (*Store, error){dir.OpenDryRun, dir.Open, dir.OpenDryRun} {
		with(t, open, func(s *Store) {
			if got := s.Ledger(Configured).Created(made); got != want {
				t.Errorf("created = %v, want %v", got, want)
			}
		})
	}
}

func TestACreationSurvivesAKillAndATornLine(t *testing.T) {
	dir := locked(t)
	killedAfter(t, dir, func(s *Store) {
		must(t, os.WriteFile(dir.path(walFile), []byte("\x00\x00\n{\"after\":"), 0o600))
		begin(t, s, Intent{Creates: []step.Thing{made}, Owner: Configured})
	})
	expectCreated(t, dir, true)
	if _, err := os.Stat(dir.path(walFile)); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the log is still there: %v", err)
	}
}

func TestAnOldLogDoesNotBringBackWhatIsGone(t *testing.T) {
	dir := locked(t)
	killedAfter(t, dir, func(s *Store) {
		withdraw := begin(t, s, Intent{Creates: []step.Thing{made}, Owner: Configured})
		log, err := os.ReadFile(dir.path(walFile))
		must(t, err)
		must(t, withdraw())
		must(t, os.WriteFile(dir.path(walFile), log, 0o600))
	})
	expectCreated(t, dir, false)
}

func TestNothingIsStoredAheadOfTheHost(t *testing.T) {
	dir, unsynced := locked(t), errors.New("cannot sync")
	with(t, dir.Open, func(s *Store) {
		begin(t, s, Intent{Notify: []string{"unit"}})
		s.SyncFirst(func() error { return unsynced })
		if err := s.Refreshed("unit"); !errors.Is(err, unsynced) {
			t.Errorf("got %v, want the sync's error", err)
		}
	})
	with(t, dir.Open, func(s *Store) {
		if _, owed := s.Notification("unit"); !owed {
			t.Error("the refresh is no longer owed")
		}
	})
}
