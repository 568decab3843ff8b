package deploy

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/report"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
)

func TestDeferredWorkThatFailsIsRecordedWithItsRun(t *testing.T) {
	h := newHost(t, "")
	h.repo.Commit(map[string]string{"site.toml": "[[file]]\ndest = '" + h.dir + "/motd'\n"})
	h.repo.Push()
	env, err := runenv.Open(runenv.Options{ConfigFile: h.dir + "/agent.toml", StateDir: h.dir + "/state"})
	if err != nil {
		t.Fatal(err)
	}
	defer env.Close()
	d, err := open(t.Context(), env, Enforce, Memory{})
	if err != nil {
		t.Fatal(err)
	}
	done, err := d.converge(t.Context())
	done.deferred = append(done.deferred, func(context.Context, bool) error {
		if status, _ := report.ReadStatus(env.State, nil); status.LastRun == nil || status.LastRun.Status != report.Converged {
			t.Errorf("work that may end the agent begins with %+v on record", status.LastRun)
		}
		return errors.New("cannot restart")
	})
	d.report(t.Context(), time.Now(), done, err)

	status, _ := report.ReadStatus(env.State, nil)
	if status.LastRun.Status != report.Failed || status.LastRun.Error != "cannot restart" || !status.LastSuccess.IsZero() {
		t.Errorf("status has %+v, and a success at %v", status.LastRun, status.LastSuccess)
	}
	runs, _ := env.State.History()
	if len(runs) != 1 || runs[0].Runs != 1 || runs[0].Error != "cannot restart" || runs[0].Changed != 1 {
		t.Errorf("the history is %+v", runs)
	}
	if tally, _ := env.State.Tally(); len(tally.Runs) != 1 || tally.Runs[report.Failed] != 1 || tally.Changes != 1 {
		t.Errorf("the counts are %+v", tally)
	}
}
