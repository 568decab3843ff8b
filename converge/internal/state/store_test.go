package state

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

func locked(t *testing.T) Dir {
	dir := Dir(filepath.Join(t.TempDir(), "state"))
	unlock, err := dir.Lock(t.Context(), func() {})
	must(t, err)
	t.Cleanup(unlock)
	return dir
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func with(t *testing.T, open func() (*Store, error), use func(*Store)) {
	t.Helper()
	store, err := open()
	must(t, err)
	defer store.Close()
	use(store)
}

func begin(t *testing.T, s *Store, intent Intent) (withdraw func() error) {
	t.Helper()
	withdraw, err := s.Begin(intent)
	must(t, err)
	return withdraw
}

func TestAnIntentIsKeptUntilItIsPaid(t *testing.T) {
	dir := locked(t)
	a, b := step.Thing{Type: step.PathThing, Name: "/a"}, step.Thing{Type: step.PathThing, Name: "/b"}
	with(t, dir.Open, func(s *Store) {
		begin(t, s, Intent{Causes: []step.Thing{a}, Notify: []string{"web"}, Triggers: []string{"service"}, Creates: []step.Thing{a}, Owner: Applied})
		begin(t, s, Intent{Causes: []step.Thing{a, b}, Notify: []string{"web"}})
		must(t, begin(t, s, Intent{Causes: []step.Thing{{Name: "withdrawn"}}, Notify: []string{"web"}, Creates: []step.Thing{a}, Owner: Configured})())
	})
	with(t, dir.OpenDryRun, func(s *Store) { must(t, s.Refreshed("web")) })
	with(t, dir.Open, func(s *Store) {
		owed, _ := s.Notification("web")
		if diff := cmp.Diff([]step.Thing{a, b}, owed.Causes); diff != "" || !s.TriggerPending("service") {
			t.Errorf("the intent was lost: %s", diff)
		}
		if !s.Ledger(Applied).Created(a) || s.Ledger(Configured).Created(a) {
			t.Error("the creator of /a was lost")
		}
		must(t, s.Refreshed("web"))
		must(t, s.TriggerDone("service"))
	})
	with(t, dir.Open, func(s *Store) {
		if _, owed := s.Notification("web"); owed || s.TriggerPending("service") {
			t.Error("what was paid is still owed")
		}
	})
}

func TestOnlyOldUndeclaredNotificationsExpire(t *testing.T) {
	with(t, locked(t).Open, func(s *Store) {
		begin(t, s, Intent{Notify: []string{"declared", "gone"}})
		for _, age := range []time.Duration{time.Hour, notificationLife + time.Hour} {
			must(t, s.ExpireNotifications(time.Now().Add(age), func(target string) bool { return target == "declared" }))
			_, declared := s.Notification("declared")
			if _, gone := s.Notification("gone"); !declared || gone != (age == time.Hour) {
				t.Errorf("after %s: declared %v, gone %v", age, declared, gone)
			}
		}
	})
}

// Damage may hit a page that nothing uses. It must never lose a record unnoticed.
func TestDamageIsAnErrorOrHarmless(t *testing.T) {
	dir := locked(t)
	var want map[string]string
	with(t, dir.Open, func(s *Store) {
		for i := range 200 {
			must(t, s.Memo("exec").Set(fmt.Sprintf("%064d", i), "succeeded"))
		}
		want = s.db.records
	})
	good, err := os.ReadFile(dir.path(databaseFile))
	must(t, err)
	random, refused := rand.New(rand.NewPCG(1, 2)), 0
	for try := range 400 {
		damaged := append([]byte(nil), good...)
		at := random.IntN(len(good))
		switch try % 4 {
		case 0:
			damaged = damaged[:at]
		case 1:
			clear(damaged[at:min(at+4096, len(good))])
		case 2:
			damaged[at] ^= 0xff
		case 3:
			damaged[at/4096*4096+random.IntN(80)] ^= 0xff // a page's header
		}
		copied := Dir(t.TempDir())
		must(t, os.WriteFile(copied.path(databaseFile), damaged, 0o600))
		store, err := copied.Open()
		if err != nil {
			if refused++; !strings.Contains(err.Error(), "is damaged") {
				t.Fatalf("try %d: %v", try, err)
			}
			continue
		}
		if diff := cmp.Diff(want, store.db.records); diff != "" {
			t.Fatalf("try %d, at byte %d, was not noticed:\n%s", try, at, diff)
		}
		store.Close()
	}
	if refused == 0 {
		t.Error("no damage was ever refused")
	}
}
