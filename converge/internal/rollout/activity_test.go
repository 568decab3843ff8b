package rollout

import (
	"fmt"
	"testing"
	"time"
)

func TestDriftChangesTheReportABoundedNumberOfTimes(t *testing.T) {
	for name, c := range map[string]struct {
		repaired func(run int) []string
		want     int
	}{
		"none":                   {func(int) []string { return nil }, 0},
		"one step in every run":  {func(int) []string { return []string{"file.a"} }, 1},
		"one step now and then":  {func(run int) []string { return []string{"file.a"}[:1-run%2] }, 1},
		"two steps in turn":      {func(run int) []string { return []string{fmt.Sprint("file.", run%2)} }, 2},
		"another step each time": {func(run int) []string { return []string{fmt.Sprint("file.", run)} }, MaxListedSteps},
	} {
		var report Report
		changes := 0
		for run := range 24 * 60 {
			before := report.digest()
			report.Activity = report.Activity.After("a", time.Unix(int64(run)*60, 0), nil, c.repaired(run))
			if report.digest() != before {
				changes++
			}
		}
		if changes != c.want {
			t.Errorf("%s: the report changed %d times in a day, want %d", name, changes, c.want)
		}
	}
}

func TestActivityIsForgotten(t *testing.T) {
	start := time.Unix(0, 0)
	a := Activity{}.After("a", start, []string{"file.new"}, []string{"file.old"}).After("a", start.Add(time.Hour), nil, []string{"file.old"})
	if a = a.After("a", start.Add(25*time.Hour), nil, nil); a.Deployed.Count != 1 || a.Repairs[0].Runs != 2 {
		t.Fatalf("a day after the last repair: %+v", a)
	}
	if a = a.After("b", start.Add(26*time.Hour), nil, nil); a.Deployed != nil || a.Repairs != nil {
		t.Errorf("later, on another revision: %+v", a)
	}
}
