package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// planReplacement returns the change that creates the node, in the place of old unless that
// is nil. If it must not happen yet, the step only keeps the old node up, and then fails.
func (j *job) planReplacement(ctx context.Context, old *placement, diffs ...step.Diff) (step.Change, error) {
	var err error
	if j.retired, err = j.retiredForRollback(ctx); err != nil {
		return step.Change{}, err
	}
	hold, err := j.whyHeld(ctx, old, diffs)
	switch {
	case err != nil:
		return step.Change{}, err
	case hold != nil && old != nil:
		return j.planKeepingOld(ctx, old, hold)
	case hold != nil:
		return step.Change{}, hold
	}
	action := step.Replace
	switch {
	case j.retired != nil:
		action, diffs = step.Update, []step.Diff{{Field: "container", From: "retired", To: "running again"}}
	case old == nil:
		action = step.Create
	case j.currentBackoff(ctx) != nil:
		diffs = append(diffs, step.Diff{Field: "replacement", From: "failed", To: "tried again"})
	}
	return step.Change{Action: action, Diffs: diffs, Fresh: true, Apply: func(ctx context.Context) error { return j.create(ctx, old) }}, nil
}

const allowReplace = "add lifecycle { replace = true }"

// whyHeld returns, as hold, why the node must not be created in the place of old.
func (j *job) whyHeld(ctx context.Context, old *placement, diffs []step.Diff) (hold, err error) {
	if old != nil {
		if why := j.whyUncommitted(old, diffs); why != "" { // it is to move to another substrate
			return errors.New("its replacement is held: " + why), nil
		}
	}
	// A router has no data, and neither has a node whose provisioners never finished.
	allowed := j.node.MayReplace || j.node.router != nil || old != nil && old.record.Provisioning == provisioningStarted
	switch {
	case allowed:
	case old == nil && isVirtual(j.substrate):
		renamed, err := j.renamedFrom(ctx)
		if renamed == nil {
			return nil, err
		}
		return fmt.Errorf("it is held: it looks like %s under a new name, and would start on an empty disk; take the old name back, or %s", renamed.address, allowReplace), nil
	case old == nil:
	case isVirtual(j.substrate) || isVirtual(old.substrate):
		return fmt.Errorf("its replacement is held: the change to %s needs a new node, on an empty disk; undo or ignore that change, or %s", diffs[0].Field, allowReplace), nil
	case old.imported():
		lost, err := j.lostSettings(ctx, old)
		if len(lost) == 0 {
			return nil, err
		}
		return fmt.Errorf("its replacement is held: the imported container would lose %s; declare what it needs, or %s", strings.Join(lost, ", "), allowReplace), nil
	}
	return j.backoffError(ctx), nil
}

func (j *job) lostSettings(ctx context.Context, old *placement) ([]string, error) {
	engine, err := engineFor(j.host, old.substrate)
	if err != nil {
		return nil, err
	}
	return engine.Undeclared(ctx, old.have, j.node.spec(j.host, j.node.settings(ctx, j.host), j.images))
}

// planKeepingOld repairs the old node, which may be down after a reboot, or else returns hold.
func (j *job) planKeepingOld(ctx context.Context, old *placement, hold error) (step.Change, error) {
	drift, err := j.node.previousJob(ctx, old).hostDrift()
	if len(drift) == 0 {
		return step.Change{}, cmp.Or(err, hold)
	}
	return step.Change{Action: step.Update, Diffs: drift, Apply: func(ctx context.Context) error { return j.node.startPrevious(ctx, j.host) }}, nil
}

// whyUncommitted says why the node must not be replaced for these differences, if no commit has
// asked for them, or returns "". The node matched this very revision before, so it is a fact, a
// variable of the environment or another host's export that has changed.
func (j *job) whyUncommitted(old *placement, diffs []step.Diff) string {
	virtual := isVirtual(j.substrate) || isVirtual(old.substrate)
	switch {
	case len(diffs) == 0 || j.host.Commit == "" || old.record.Commit != j.host.Commit || j.host.Confirmed:
		return ""
	case old.record.Provisioning == provisioningStarted, j.node.MayReplace && !virtual:
		return ""
	case virtual && !j.node.MayReplace && j.node.router == nil:
		return "" // whyHeld refuses it, and a commit alone would not help
	}
	return fmt.Sprintf(`its %s has changed without a commit; the next commit replaces the node, and so does "run --once --prune"`, diffs[0].Field)
}
