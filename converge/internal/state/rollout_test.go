package state

import (
	"os"
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/rollout"
)

func TestASoakMakesNoTransactionAndItsClockMayBeLost(t *testing.T) {
	dir := Dir(t.TempDir())
	// run returns the memory that it found, and whether saving the next took a transaction.
	run := func(next rollout.Memory) (rollout.Memory, bool) {
		t.Helper()
		store, err := dir.Open()
		if err != nil {
			t.Fatal(err)
		}
		defer store.Close()
		found := store.Rollout()
		if err := store.SaveRollout(next); err != nil {
			t.Fatal(err)
		}
		return found, store.db.written
	}
	soaked := func(served time.Duration) rollout.Memory {
		return rollout.Memory{Policy: rollout.Policy{Ring: "canary"}, Runs: rollout.Lineage{Revision: "a"}, Soak: rollout.Soak{Served: served}}
	}
	run(soaked(time.Minute))
	if _, written := run(soaked(2 * time.Minute)); written {
		t.Error("a run that only soaked made a transaction")
	}
	if found, _ := run(soaked(3 * time.Minute)); found.Soak.Served != 2*time.Minute {
		t.Errorf("the soak is at %s", found.Soak.Served)
	}
	if ring := dir.StandIn().Rollout().Policy.Ring; ring != "canary" {
		t.Errorf("without its database, the host is in the ring %q", ring)
	}

	if err := os.WriteFile(dir.path(latestRolloutFile), []byte("{"), 0o600); err != nil {
		t.Fatal(err)
	}
	if found, _ := run(rollout.Memory{}); found.Runs.Revision != "a" || found.Soak.Served != time.Minute {
		t.Errorf("after damage the memory is %+v", found)
	}
	if found, _ := run(rollout.Memory{}); found.Runs.Revision != "" {
		t.Errorf("a host that left its fleet remembers %+v", found)
	}
}
