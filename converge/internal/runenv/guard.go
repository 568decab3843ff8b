package runenv

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config"
	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/converge/internal/guard"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/hieradata"
	"github.com/hpt-agent/hpt-agent/internal/proc"
)

const (
	// overrunHold is how long a revision is not compiled again after it has passed a limit,
	// and deathHold after the process has died over it, which may have had another cause.
	overrunHold, deathHold = 20 * time.Minute, 5 * time.Minute

	overrunAdvice = "Compute less, or keep large content in a file and use src."
)

// CompileLimits hold for every compile. Only tests change them.
var CompileLimits = guard.Limits{CPU: 20 * time.Second, Memory: 500 << 20}

// A CompileFunc compiles with a place that Guard knows.
type CompileFunc func(context.Context) (*desired.State, config.Diagnostics)

// Guarded is what a compile under the limits has come to.
type Guarded struct {
	Desired     *desired.State
	Diagnostics config.Diagnostics
	// Overran says that it passed a limit. Abandoned says that it is still running, for that
	// reason or because its context ended: the command should then compile no more.
	Overran, Abandoned bool
}

// Guard runs a compile within CompileLimits.
func Guard(ctx context.Context, place *config.Place, compile CompileFunc) Guarded {
	return guarded(ctx, place, compile, func() {})
}

func guarded(ctx context.Context, place *config.Place, compile CompileFunc, heavy func()) Guarded {
	var result Guarded
	abandoned, err := CompileLimits.Run(ctx, func(ctx context.Context) { result.Desired, result.Diagnostics = compile(ctx) }, heavy)
	if err == nil {
		return result
	}
	_, overran := errors.AsType[*guard.Overrun](err)
	stoppedAt := place.Error("cannot finish compiling: "+err.Error(), "")
	if overran {
		stoppedAt.Detail = overrunAdvice
	}
	return Guarded{Diagnostics: config.Diagnostics{stoppedAt}, Overran: overran, Abandoned: abandoned}
}

// guardRevision is Guard for a run, which remembers an overrun so that the next runs
// need not repeat it. If the compile cannot be stopped, the program starts again.
func (e *Env) guardRevision(ctx context.Context, tree Tree, options config.Options, compile CompileFunc) Guarded {
	key := sync.OnceValue(func() string { return e.overrunKey(tree, options.Scope) })
	recorded := false
	for _, known := range e.State.Overruns(time.Now()) {
		if known.Key != key() {
			continue
		}
		if !e.Options.Retry || known.Process == string(proc.Self()) {
			return Guarded{Diagnostics: config.Diagnostics{diagnosticOf(known)}, Overran: true}
		}
		recorded = true
	}
	record := func(why config.Diagnostic, hold time.Duration) error {
		now := time.Now().UTC().Truncate(time.Second)
		recorded = true
		return e.State.SaveOverrun(state.Overrun{
			Key: key(), Summary: why.Summary, File: why.File, Line: why.Line, Process: string(proc.Self()), At: now, Until: now.Add(hold),
		})
	}
	result := guarded(ctx, options.Place, compile, func() {
		// The kernel may end the process before the guard ends the compile.
		_ = record(options.Place.Error("the agent died while compiling, probably for want of memory", ""), deathHold)
	})
	remembered := result.Overran && record(result.Diagnostics[0], overrunHold) == nil
	if recorded && !result.Overran {
		_ = e.State.ForgetOverrun(key()) // or else it runs out
	}
	if result.Abandoned && (result.Overran || errors.Is(context.Cause(ctx), ErrOvertaken)) {
		e.restart(result.Diagnostics, remembered)
	}
	return result
}

func (e *Env) restart(why config.Diagnostics, remembered bool) {
	if e.Options.Restart == nil {
		return
	}
	e.Options.Notify("Starting again, to end a compile: " + FirstError(why))
	if e.Reporting {
		e.State.DiscardReport()
	}
	e.Options.Restart(remembered)
}

// overrunKey leaves out the facts, of which some may differ in every run, and the values
// of variables, which may be secret.
func (e *Env) overrunKey(tree Tree, scope hieradata.Scope) string {
	scope.Facts = cty.EmptyObjectVal
	parts := append([]string{tree.Revision, e.Settings.Path, e.Options.Version, ScopeText(scope)}, slices.Sorted(maps.Keys(e.Options.Vars))...)
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

func diagnosticOf(known state.Overrun) config.Diagnostic {
	return config.Diagnostic{
		Severity: config.SeverityError, Summary: known.Summary, File: known.File, Line: known.Line,
		Detail: fmt.Sprintf("%s This revision is compiled again after %s, or by \"hpt-agent run --once --retry\".", overrunAdvice, known.Until.Format(time.RFC3339)),
	}
}
