package report

import (
	"encoding/json"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/engine"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
)

const unfinishedError = "the run left no report: the agent crashed or was killed, the machine went down, or the state's disk is full"

// Begin marks a run as under way, so that status can tell if it never ends. If the one
// before never did, Begin first records that. The caller holds the lock.
func Begin(env *runenv.Env) {
	if lost := unfinished(env.State); lost != nil {
		Record(env, lost, false)
	}
	env.OnClose(env.State.BeginReport())
	env.Reporting = true
}

// unfinished returns a report for the last run if that left none, or else nil.
func unfinished(dir state.Dir) *Report {
	started, found := dir.UnfinishedRun()
	if !found {
		return nil
	}
	var before Report
	_ = dir.LastReport(&before) // it only names the host and its revision
	return &Report{
		Format: reportFormat, Host: before.Host, Revision: before.Revision, Commits: before.Commits, Ring: before.Ring, ReportOnly: before.ReportOnly,
		Status: Failed, Error: unfinishedError, Started: started.UTC().Truncate(time.Second),
		Outputs: map[string]json.RawMessage{}, Steps: []engine.StepReport{},
	}
}
