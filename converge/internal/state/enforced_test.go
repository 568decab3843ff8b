package state

import (
	"fmt"
	"slices"
	"testing"
)

func TestSourcesTriedByHandNeverPushOutTheConfiguredOne(t *testing.T) {
	dir := locked(t)
	configured := Enforced{Declarer: Configured, Revision: "new"}
	records := []Enforced{{Declarer: Configured, Revision: "old"}, configured}
	for i := range 10 {
		records = append(records, Enforced{Declarer: Declarer(fmt.Sprint("/srv/", i))})
	}
	for _, record := range records {
		_, err := dir.Enforce(record)
		must(t, err)
	}
	got, err := dir.Enforced()
	must(t, err)
	if len(got) != maxEnforced+1 || got[0].Declarer != "/srv/9" || !slices.Contains(got, configured) {
		t.Errorf("got %v", got)
	}
}
