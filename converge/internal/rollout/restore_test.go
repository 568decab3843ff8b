package rollout

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestRestoredFilesNeedNoNewSoak(t *testing.T) {
	policy := Policy{Ring: "c", Soak: time.Hour}
	// In the runs, "+" is an hour that goes by, and "x" a run in which the tip is rolled back.
	for _, c := range []struct {
		name, runs, marks, want string
		passed                  bool
	}{
		{"a revert", "a + b + c=a", "", "c", true},
		{"a revert in the middle of a soak", "a + b c=a", "", "c", true},
		{"a revert of what was rolled back", "a + bx c=a", "", "c", true},
		{"a revert of several", "a + b + c + d + e=a", "", "e", true},
		{"new files", "a + b + c", "", "c", false},
		{"files that never ended their soak", "a b! + c=a", "", "c", false},
		{"an empty commit in a soak", "a + b c=b", "", "b", false},
		{"files that a peer has failed", "a + b + c=a", "c/a/failed/peer", "c", false},
		{"files that have since failed here", "a + b + cx=a d=a", "", "d", false},
	} {
		b := newMemoryBucket()
		putMarks(t, b, c.marks)
		h, at, history, running := Host{Name: "me", Bucket: b, Memory: &Memory{}}, Instant{Boot: "1"}, "", ""
		for word := range strings.FieldsSeq(c.runs) {
			if word == "+" {
				at.Uptime += policy.Soak
			} else {
				history += " " + word
			}
			q := question(history, running, policy)
			all := q.History("")
			q.At, q.History = at, func(since string) []Commit {
				if end := slices.IndexFunc(all, func(c Commit) bool { return c.Revision == since }); end >= 0 {
					return all[:end+1]
				}
				return all
			}
			offered, _ := h.Gate(t.Context(), q)
			run := Run{At: at, Revision: offered, Policy: policy, Working: true}
			if strings.Contains(word, "x") {
				run.Revision, run.Rejected, run.RolledBack = running, offered, true
			}
			running = run.Revision
			if err := h.Publish(t.Context(), run, Report{}, func() json.RawMessage { return nil }); err != nil {
				t.Fatal(err)
			}
		}
		marks, _ := b.Marks(t.Context(), "c")
		if passed := len(marks[running].Passed) > 0; running != c.want || passed != c.passed {
			t.Errorf("%s: on %s, passed: %v; want %s, %v", c.name, running, passed, c.want, c.passed)
		}
	}
}
