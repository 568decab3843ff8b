// Package converge is the agent: one method for each command, each returning a
// value that is ready for JSON. It only hands each to the package that does the work,
// and knows nothing of terminals.
//
// Later releases keep what the example shows: [Agent] with its fields, [Agent.RunOnce],
// [Agent.Apply], [Agent.Plan], and [Report] with all that it leads to. The other names
// serve the hpt-agent command, and may change.
package converge

import (
	"github.com/hpt-agent/hpt-agent/converge/internal/engine"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
)

// An Agent runs commands on this host. The zero value uses the default config
// and state directory, which are read anew by every method.
type Agent struct {
	// ConfigFile is the agent config. The folder facts.d and the file env are
	// looked for beside it.
	ConfigFile string
	StateDir   string
	// Source and Ref override those of the agent config.
	Source, Ref string
	// FactsFile replaces the host's facts, or is a saved host. ScopeFile adds to the config's scope.
	FactsFile, ScopeFile string
	// Set puts texts in the scope, over any other value. A dot in a key leads into a table.
	Set map[string]string
	// Vars sets the config's variables.
	Vars map[string]string
	// Only limits a run, an apply or a plan to the steps with these addresses and
	// those that they depend on. Nothing is pruned then.
	Only []string
	// Prune confirms the removals that a run would otherwise hold back.
	Prune bool
	// Retry tries a revision again that failed and was rolled back.
	Retry bool
	// Full reads and compares everything, also what has not changed since an earlier run.
	// One run in every hour does that by itself.
	Full bool
	// Diff adds line-by-line differences to a run's report. A plan has them anyway.
	Diff bool
	// Version is the program's, for status and the metrics.
	Version string

	// Progress, if set, is told of each step as it begins.
	Progress func(Progress)
	// Notice, if set, is told what is no part of a result, such as why the agent waits.
	Notice func(message string)
	// Restart, if set, is called when the compile of a revision has been given up and
	// cannot be stopped. It should replace or end the process, which is as safe as a kill.
	// Otherwise the compile goes on in the background, and the run without it. remembered
	// says that the next run will not compile that revision again.
	Restart func(remembered bool)
}

// Progress says which step is being worked on.
type Progress = engine.Progress

func (a *Agent) options() runenv.Options { return runenv.Options(*a) }

// open reads the agent config for one command.
func (a *Agent) open() (*runenv.Env, error) { return runenv.Open(a.options()) }
