package engine

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// A task is a step together with what has become of it in this run.
type task struct {
	*desired.Step
	position  int
	footprint step.Footprint
	// notify joins the Notify of all the steps that claim the same thing, since
	// only the first of them ever finds it changed.
	notify []*desired.Step
	// excluded is a step that Options.Only leaves out.
	excluded bool
	// target is the name that notifications are stored under. It is the thing,
	// where there is one, so that renaming the step loses no restart.
	target string
	digest string
	// definition is what Options.Definition gave, once it is asked.
	definition string
	// grantor is the task whose grants this one's changes may put into effect: itself or,
	// for a revocation, the step that declares the thing.
	grantor *task

	// result is "" until the first turn.
	result   Result
	action   step.Action
	changes  []FieldChange
	err      error
	warnings []string
	duration time.Duration

	applied, refreshed bool
	// upstream is as in one of its changes, and drift is set by markDrift.
	upstream, drift bool
	// waived marks a check that holds up no step any more, and is judged only at the end.
	waived bool
	// batched says that its change was tried together with a neighbour's.
	batched bool
	// alone says that it is not to be offered another write together with others.
	alone bool
	// repairs counts the changes that no notification asked for.
	repairs int
	// seen is the length of run.changes after this task's last change, or a check's last try.
	seen int
	// heldBy is the notifier that a refresh is waiting for.
	heldBy *task
	// hold is what Options.Hold said last. backedOff says that it made the step fail.
	hold      Hold
	backedOff bool
	// wait is set once a change has been put off. behind is a step that this one builds
	// on, and whose own change waits. isLast is as step.Turn.Last.
	wait   *wait
	behind *task
	isLast bool
	// crash is a failure that shows only in the outcome, since the step has repaired it.
	crash error
}

func newTask(compiled *desired.Step, position int) *task {
	t := &task{Step: compiled, position: position, notify: compiled.Notify, target: compiled.StateKey()}
	t.footprint = step.FootprintOf(compiled.Impl)
	if len(t.footprint.Claims) > 0 {
		t.target = t.footprint.Claims[0].String()
	}
	return t
}

func joinNotify(claimants []*task) {
	if len(claimants) == 1 {
		return
	}
	var all []*desired.Step
	for _, claimant := range claimants {
		all = append(all, claimant.Notify...)
	}
	for _, claimant := range claimants {
		claimant.notify = all
	}
}

// limit is the longest that one turn can take.
func (t *task) limit() time.Duration {
	return t.patience() + (t.Timeout+t.RetryDelay)*time.Duration(t.Retries+1)
}

func (t *task) blocked() bool { return t.result == Failed || t.result == Skipped }

// touches returns what the step claims or edits.
func (t *task) touches() []step.Thing { return slices.Concat(t.footprint.Claims, t.footprint.Edits) }

func (t *task) touchesAny(matches func(step.Thing) bool) bool {
	return slices.ContainsFunc(t.footprint.Claims, matches) || slices.ContainsFunc(t.footprint.Edits, matches)
}

// watched returns those of things whose change notifies t.
func (t *task) watched(things []step.Thing) []step.Thing {
	if t.footprint.Watches == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(things), func(thing step.Thing) bool { return !t.footprint.Watches(thing) })
}

// forbids returns why the step's lifecycle does not allow a change, or nil.
func (t *task) forbids(change step.Change) error {
	if t.PreventDestroy && (change.Action == step.Remove || change.Action == step.Replace) {
		return fmt.Errorf("cannot %s it: it has prevent_destroy; take that out of its lifecycle first", change.Action)
	}
	return nil
}

func (t *task) markHeld(reason string) { t.result, t.err = Held, errors.New(reason) }

// skip keeps the result of a step that changed in an earlier pass.
func (t *task) skip(dependency *task) {
	if !t.applied {
		t.result, t.err = Skipped, fmt.Errorf("it depends on %s, which %s", dependency.Address, dependency.result.phrase())
	}
}

func (t *task) warn(message string) {
	if !slices.Contains(t.warnings, message) {
		t.warnings = append(t.warnings, message)
	}
}

// note records a change that is about to be tried. A field that changes twice
// is listed once.
func (t *task) note(change step.Change, patches bool) {
	if t.action == "" {
		t.action = change.Action
	}
	t.upstream = t.upstream || change.Upstream
	earlier := t.changes
	for _, diff := range change.Diffs {
		if slices.ContainsFunc(earlier, func(known FieldChange) bool { return known.Field == diff.Field }) {
			continue
		}
		field := FieldChange{Field: diff.Field, From: diff.From, To: diff.To}
		if patches && diff.Patch != nil && !t.Sensitive && !t.HoldsSecret {
			field.Diff = diff.Patch(t.Public)
		}
		t.changes = append(t.changes, field)
	}
}
