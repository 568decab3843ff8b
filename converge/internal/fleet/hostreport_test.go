package fleet

import (
	"slices"
	"testing"

	"github.com/hpt-agent/hpt-agent/converge/internal/engine"
	"github.com/hpt-agent/hpt-agent/converge/internal/report"
	"github.com/hpt-agent/hpt-agent/converge/internal/rollout"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/converge/internal/settings"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/hieradata"
	"github.com/hpt-agent/hpt-agent/internal/proc"
)

func TestFailedStepReportsNeitherOutputNorItsNextTry(t *testing.T) {
	env := runenv.New(runenv.Options{}, &settings.Settings{}, state.Dir(t.TempDir()))
	defer env.Close()
	run := report.Run{Outcome: engine.Outcome{
		Steps: []engine.StepReport{
			{Address: "exec.a", Result: engine.Failed, Error: "sync (failed 2 times; the next try is at noon)"},
			{Address: "package.b", Result: engine.Failed, Error: "apt-get failed" + proc.Quote("E: 401 from\nthe mirror")},
		},
		BackedOff: map[string]string{"exec.a": "sync"},
	}}
	got := Join(env, hieradata.Scope{}, rollout.Memory{}).hostReport(run, hieradata.Scope{}, env.WatchInterrupts(nil)).Failures
	if !slices.Equal(got, []rollout.Cause{{Subject: "exec.a", Message: "sync"}, {Subject: "package.b", Message: "apt-get failed"}}) {
		t.Errorf("the failures are %q", got)
	}
}
