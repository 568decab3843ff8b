// Package engine runs compiled steps in passes until one changes nothing. It
// owns order, notifications and failure handling, and knows no kind of step.
package engine

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/config"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

const maxPasses = 5

// Options describe one run.
type Options struct {
	Steps []*config.Step
	// Kinds are all kinds: a chore can be owed although no step has its kind.
	Kinds []*step.Kind
	Host  *step.Host
	Store *state.Store
	// Declarer is recorded with what the run creates.
	Declarer state.Declarer
	// Plan applies nothing. Store must then be an imagined one.
	Plan bool
	// Patches asks for line-by-line differences.
	Patches bool
	// Progress, if set, is told of each turn as it begins.
	Progress func(Progress)
}

// Progress says which step is being worked on.
type Progress struct {
	Address string
	Pass    int
	// Step counts from 1 to Steps in each pass.
	Step, Steps int
}

// A run is the engine's working state.
type run struct {
	Options
	tasks  []*task
	byStep map[*config.Step]*task
	// current is the task whose turn it is.
	current *task
	// changes lists the task behind each change so far, in order.
	changes []*task
	// definitions counts the steps so far that have each definition.
	definitions map[string]int
	// settled says that the last pass changed nothing; waiting, that this one
	// has put off a refresh.
	settled, waiting bool
	stopped          bool
}

// Run converges the host, or plans to. It always returns a result for each step.
func Run(ctx context.Context, options Options) Outcome {
	r := newRun(options)
	defer r.Host.Forget()
	passes, err := r.converge(ctx)
	if err == nil && !r.Plan {
		err = r.Store.ExpireNotifications(time.Now(), r.declares)
	}
	return r.outcome(passes, err)
}

func newRun(options Options) *run {
	r := &run{Options: options, byStep: make(map[*config.Step]*task, len(options.Steps)), definitions: map[string]int{}}
	for position, compiled := range options.Steps {
		t := newTask(compiled, position)
		r.tasks = append(r.tasks, t)
		r.byStep[compiled] = t
	}
	r.Host.Warn = func(message string) { r.current.warn(message) }
	return r
}

func (r *run) converge(ctx context.Context) (passes int, err error) {
	var afterFirst int
	for pass := 1; ; pass++ {
		before := len(r.changes)
		if pass == 2 {
			afterFirst = before
		}
		if err := r.pass(ctx, pass); err != nil || r.stopped {
			return pass, err
		}
		quiet := len(r.changes) == before
		// A refresh that was put off gets one more pass after a quiet one.
		if quiet && (!r.waiting || r.settled) {
			return pass, nil
		}
		if pass == maxPasses {
			return pass, r.unsettled(afterFirst)
		}
		r.settled = quiet
	}
}

func (r *run) pass(ctx context.Context, pass int) error {
	r.waiting = false
	for i, t := range r.tasks {
		if ctx.Err() != nil {
			return fmt.Errorf("the run was cut short: %w", context.Cause(ctx))
		}
		if r.Progress != nil {
			r.Progress(Progress{Address: string(t.Address), Pass: pass, Step: i + 1, Steps: len(r.tasks)})
		}
		r.current = t
		r.turn(ctx, t)
		if t.result == Failed && !t.ContinueOnFailure {
			r.stopped = true
			return nil
		}
	}
	for _, kind := range r.Kinds {
		if err := r.doChore(ctx, kind); err != nil {
			return err
		}
	}
	return nil
}

// unsettled is the error of a run that would need another pass.
func (r *run) unsettled(since int) error {
	var busy []*task
	for _, t := range r.tasks {
		if _, owed := r.Store.Notification(t.target); owed {
			busy = append(busy, t)
		}
	}
	names := addresses(append(busy, r.changes[since:]...), nil)
	return fmt.Errorf("the host has not settled after %d passes: %s keep changing or notifying each other", maxPasses, names)
}

// addresses names each of tasks once, apart from except.
func addresses(tasks []*task, except *task) string {
	const most = 10
	var names []string
	seen := map[*task]bool{except: true}
	for _, t := range tasks {
		if !seen[t] {
			seen[t] = true
			names = append(names, string(t.Address))
		}
	}
	if len(names) > most {
		names = append(names[:most], fmt.Sprintf("%d more", len(names)-most))
	}
	return strings.Join(names, ", ")
}
