package rollout

import (
	"testing"
	"time"
)

func TestNewestRevision(t *testing.T) {
	at := func(revision string, seconds int64) Captions {
		return Captions{revision: {Time: time.Unix(seconds, 0)}}
	}
	deployedAt := func(seconds int64) Activity { return Activity{Deployed: &StepChanges{Time: time.Unix(seconds, 0)}} }
	for name, members := range map[string][]Member{
		"by descent, against the clock": {{Report: Report{Revision: "old", Commits: at("old", 2)}}, {Report: Report{Revision: "new", Ancestors: []string{"old"}, Commits: at("new", 1)}}},
		"only tried":                    {{Report: Report{Revision: "old", Rejected: &Rejection{Revision: "new"}}}},
		"only awaited":                  {{Report: Report{Revision: "old", Held: &Hold{Revision: "new"}}}},
		"beyond a stale hold":           {{Report: Report{Revision: "x", Held: &Hold{Revision: "old"}}}, {Report: Report{Revision: "new", Ancestors: []string{"old", "x"}}}},
		"by the time of the commit":     {{Report: Report{Revision: "old", Commits: at("old", 1)}}, {Report: Report{Revision: "new", Commits: at("new", 2)}}},
		"by the time of deployment":     {{Report: Report{Revision: "old", Activity: deployedAt(1)}}, {Report: Report{Revision: "new", Activity: deployedAt(2)}}},
		"not a silent host's":           {{Report: Report{Revision: "old", Ancestors: []string{"new"}}, Silent: true}, {Report: Report{Revision: "new"}}},
	} {
		if got := newestOf(members, captionsOf(members)); got != "new" {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestOneHostCannotRenameACommit(t *testing.T) {
	says := func(subject string) Member { return Member{Report: Report{Commits: Captions{"a": {Subject: subject}}}} }
	if got := captionsOf([]Member{says("false"), says("true"), says("true"), says("false too")})["a"].Subject; got != "true" {
		t.Error(got)
	}
}
