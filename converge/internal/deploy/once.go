package deploy

import (
	"context"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/report"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/hieradata"
)

// Once is Run for a single command, with the agent config that is on disk.
func Once(ctx context.Context, options runenv.Options, mode Mode) *report.Report {
	return withEnv(options, func(env *runenv.Env) *report.Report {
		result := Run(ctx, env, mode, Memory{})
		WriteMetrics(env, result)
		return result.Report
	})
}

// WriteMetrics brings the textfile up to date with a run, and adds a failure to the
// run's warnings.
func WriteMetrics(env *runenv.Env, result Result) {
	if !result.Recorded {
		return
	}
	if err := report.WriteMetrics(env, result.Report); err != nil {
		result.Report.Warnings = append(result.Report.Warnings, err.Error())
	}
}

// withEnv reports an agent config that cannot be read as a failed run.
func withEnv(options runenv.Options, command func(*runenv.Env) *report.Report) *report.Report {
	env, err := runenv.Open(options)
	if err != nil {
		run := newRun(time.Now(), hieradata.Scope{}, Enforce)
		run.Errors = []string{err.Error()}
		return report.New(run)
	}
	defer env.Close()
	return command(env)
}
