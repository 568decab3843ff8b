package engine

import (
	"context"
	"errors"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/internal/transfer"
)

// The functions here check each step once, whatever becomes of the others. They change
// nothing on the host and run no command of the config. Each step gets at most limit.
// Health checks are left out, and so are resources, which need a Prepare.

// Adopt has the steps record what they find on the host, as a run does that has nothing
// to change. A step that fails records nothing.
func Adopt(ctx context.Context, options Options, limit time.Duration) {
	r := newRun(options)
	defer r.Host.InvalidateCache()
	for _, t := range r.tasks {
		change, err := r.inspect(ctx, t, limit)
		if r.tracksGrants(t) {
			r.adoptGrants(t, change, err)
		}
		switch {
		case err != nil:
		case change.Action == "" && change.Record != nil:
			_ = change.Record() // the step's next turn tries again
		case change.Action == step.Update:
			// Unless the step has just adopted the content, it is someone else's.
			for _, thing := range t.footprint.Claims {
				if thing.Type == step.PathThing {
					r.Host.FS.Adopt(thing.Name, hostfs.Declaration{Secret: t.Sensitive || t.HoldsSecret})
				}
			}
		}
	}
}

// adoptGrants records t's grants if they are known to have been given: they are in effect,
// or the step has converged before. Whatever fails here is left to the step's next turn.
func (r *run) adoptGrants(t *task, change step.Change, err error) {
	if !r.Proven && (err != nil || change.Action != "") && !r.ledger.Created(t.footprint.Claims[0]) {
		return
	}
	_ = r.ledger.SaveAccess(r.scope(), r.withGrants(t, false))
	if change.Record != nil {
		_ = change.Record()
	}
}

// Refusals returns the steps that manage something and would fail on the host as it is.
// One that is held, runs out of time or meets an outage is not among them, nor one that
// misses what an earlier change may provide.
func Refusals(ctx context.Context, options Options, limit time.Duration) (refused []StepReport) {
	r := newRun(options)
	defer r.Host.InvalidateCache()
	changes := false
	for _, t := range r.tasks {
		if len(t.touches()) == 0 || r.isHeld(t) {
			continue
		}
		change, err := r.inspect(ctx, t, limit)
		switch {
		case err == nil:
			changes = changes || change.Action != ""
		case errors.Is(err, errNoAnswer), transfer.IsOutage(err), changes && errors.Is(err, step.ErrMissing):
		default:
			t.result, t.err = Failed, err
			refused = append(refused, t.report(r.Host.Secrets, false))
		}
	}
	return refused
}

var errNoAnswer = errors.New("the step was not checked")

func (r *run) inspect(ctx context.Context, t *task, limit time.Duration) (change step.Change, err error) {
	if t.Kind.HealthCheck || t.Kind.Resource || r.interrupted(ctx) {
		return step.Change{}, errNoAnswer
	}
	ctx, cancel := context.WithTimeout(ctx, min(limit, t.Timeout))
	defer cancel()
	r.current, r.Host.Inspecting = t, true
	defer func() { r.Host.Inspecting = false }()
	if err = r.define(ctx, t); err == nil {
		change, err = r.check(ctx, t, step.Turn{Address: string(t.Address), Digest: t.digest, Memo: r.Store.Memo(t.Kind.Name)})
	}
	if err != nil && ctx.Err() != nil {
		err = errNoAnswer
	}
	return change, err
}
