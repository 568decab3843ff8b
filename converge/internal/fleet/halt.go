package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/rollout"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/internal/secret"
)

// A command keeps no run waiting, so it gives the bucket longer.
const commandPatience, commandBudget = time.Minute, time.Hour

// Halt keeps every host that is behind a gate from taking a new revision, until Proceed.
func Halt(ctx context.Context, env *runenv.Env, query Query, reason string) (*rollout.Halt, error) {
	if err := runenv.CheckReason(reason); err != nil {
		return nil, err
	}
	reader, err := query.open(env)
	if err != nil {
		return nil, err
	}
	halt := rollout.Halt{Reason: secret.MaskURLs(reason), By: runenv.Operator(), Since: time.Now().UTC()}
	// Only a ring with marks can open a gate, so those come before the slow reading of the reports.
	marked, err := reader.rings(ctx)
	if err == nil {
		err = halt.Impose(ctx, reader.bucket(env), marked)
	}
	if err == nil {
		err = haltUnmarked(ctx, env, reader, query, halt, marked)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot halt the rollout in %s, so it may go on: %w", reader.url, err)
	}
	return &halt, nil
}

// haltUnmarked adds the rings that hosts wait for and that have no marks yet, and warns of a
// halt that stops no host.
func haltUnmarked(ctx context.Context, env *runenv.Env, reader *reportReader, query Query, halt rollout.Halt, marked []string) error {
	defer reader.useCache()()
	members, _, err := readMembers(ctx, reader, query)
	if err != nil {
		return err
	}
	var unmarked []string
	gated := false
	for _, m := range members {
		ring, ok := rollout.RingOf(rollout.RingPrefix(m.After))
		if gated = gated || ok; ok && !slices.Contains(marked, ring) && !slices.Contains(unmarked, ring) {
			unmarked = append(unmarked, ring)
		}
	}
	if !gated {
		env.Options.Notify("no host that reports to " + reader.url + " is behind a gate, so the halt stops none of them")
	}
	if unmarked == nil {
		return nil
	}
	return halt.Impose(ctx, reader.bucket(env), unmarked)
}

// Proceed returns the halt that it has ended, or nil if there was none. It also clears what
// is left of one that was made or ended only in part.
func Proceed(ctx context.Context, env *runenv.Env, query Query) (*rollout.Halt, error) {
	reader, err := query.open(env)
	if err != nil {
		return nil, err
	}
	halt, haltErr := rollout.ReadHalt(ctx, reader.bucket(env))
	rings, err := reader.rings(ctx)
	if err = errors.Join(haltErr, err); err == nil {
		err = rollout.LiftHalt(ctx, reader.bucket(env), rings, time.Now())
	}
	if err != nil {
		return nil, fmt.Errorf("cannot end the halt in %s: %w", reader.url, err)
	}
	return halt, nil
}

// survey sums up members, with the leases, and the halt if there is one.
func (r *reportReader) survey(ctx context.Context, env *runenv.Env, members []rollout.Member, ring string, warnings []string) (*rollout.Fleet, error) {
	fleet, err := rollout.Survey(members, ring, warnings)
	if err != nil {
		return nil, err
	}
	fleet.Bucket = r.url
	if fleet.Halt, err = rollout.ReadHalt(ctx, r.bucket(env)); err != nil {
		return nil, fmt.Errorf("cannot tell whether the rollout in %s is halted: %w", r.url, err)
	}
	leases, unread := r.leases(ctx)
	fleet.Leases, fleet.Warnings = leases, append(fleet.Warnings, unread...)
	return fleet, nil
}

// bucket returns the reader's store with the time that a command gives it.
func (r *reportReader) bucket(env *runenv.Env) *reportBucket {
	return &reportBucket{env: env, url: r.url, budget: commandBudget, patience: commandPatience, store: r.store}
}

// rings returns those that have anything in the bucket.
func (r *reportReader) rings(ctx context.Context) (rings []string, err error) {
	objects, err := r.store.List(ctx, rollout.RingsPrefix, true)
	for _, object := range objects {
		if ring, ok := rollout.RingOf(object.Key); ok && !slices.Contains(rings, ring) {
			rings = append(rings, ring)
		}
	}
	return rings, err
}
