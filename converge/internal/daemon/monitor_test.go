package daemon

import (
	"slices"
	"testing"
	"time"
)

func TestAMonitorThatKeepsFailingStartsRunsLessAndLessOften(t *testing.T) {
	var m monitors
	m.reset()
	start, intact := time.Unix(1e9, 0), false
	m.set("container", func() bool { return intact })
	runs := func(from, to int) (at []int) {
		for second := from; second < to; second += 2 {
			if m.wantRun(start.Add(time.Duration(second) * time.Second)) {
				at = append(at, second)
			}
		}
		return at
	}
	if got := runs(0, 60); !slices.Equal(got, []int{0, 2, 6, 14, 30}) {
		t.Errorf("a failing monitor started runs at %v", got)
	}
	intact = true
	if got := runs(60, 200); got != nil {
		t.Errorf("a passing monitor started runs at %v", got)
	}
	intact = false
	if got := runs(200, 208); !slices.Equal(got, []int{200, 202, 206}) {
		t.Errorf("after a calm spell, runs started at %v", got)
	}
}
