package engine

import (
	"fmt"
	"slices"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/config"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// A task is a step together with what has become of it in this run.
type task struct {
	*config.Step
	position int
	claims   []step.Thing
	watcher  step.Watcher
	// target is the name that notifications are stored under. It is the thing,
	// where there is one, so that renaming the step loses no restart.
	target string
	digest string

	// result is "" until the first turn.
	result   Result
	action   step.Action
	changes  []FieldChange
	err      error
	warnings []string
	duration time.Duration

	applied, refreshed bool
	// repairs counts the changes that no notification asked for.
	repairs int
	// seen is the length of run.changes after this task's last change.
	seen int
	// heldBy is the notifier that a refresh is waiting for.
	heldBy *task
}

func newTask(compiled *config.Step, position int) *task {
	t := &task{Step: compiled, position: position, target: string(compiled.Address)}
	t.watcher, _ = compiled.Impl.(step.Watcher)
	if claimer, ok := compiled.Impl.(step.Claimer); ok {
		t.claims = claimer.Claims()
	}
	if len(t.claims) > 0 {
		t.target = t.claims[0].String()
	}
	return t
}

func (t *task) blocked() bool { return t.result == Failed || t.result == Skipped }

func (t *task) claimsAny(matches func(step.Thing) bool) bool {
	return slices.ContainsFunc(t.claims, matches)
}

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
	earlier := t.changes
	for _, diff := range change.Diffs {
		if slices.ContainsFunc(earlier, func(known FieldChange) bool { return known.Field == diff.Field }) {
			continue
		}
		field := FieldChange{Field: diff.Field, From: diff.From, To: diff.To}
		if patches && diff.Patch != nil && !t.Sensitive && !t.HoldsSecret {
			field.Diff = diff.Patch()
		}
		t.changes = append(t.changes, field)
	}
}
