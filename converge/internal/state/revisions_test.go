package state

import (
	"fmt"
	"slices"
	"testing"
)

func TestSourcesTriedByHandNeverPushOutTheConfiguredOne(t *testing.T) {
	dir := locked(t)
	configured := Enforced{Owner: Configured, Revision: "new"}
	records := []Enforced{{Owner: Configured, Revision: "old"}, configured}
	for i := range 10 {
		records = append(records, Enforced{Owner: Owner(fmt.Sprint("/srv/", i))})
	}
	with(t, dir.Open, func(s *Store) {
		for _, record := range records {
			must(t, s.Ledger(record.Owner).SavePosition(Position{Revisions: s.Revisions().Enforcing(record)}))
		}
	})
	copied, err := dir.Revisions()
	must(t, err)
	got := copied.Enforced
	if len(got) != maxEnforced+1 || got[0].Owner != "/srv/9" || !slices.Contains(got, configured) {
		t.Errorf("got %v", got)
	}
}
