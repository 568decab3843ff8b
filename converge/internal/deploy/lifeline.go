package deploy

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/revision"
	"github.com/hpt-agent/hpt-agent/converge/internal/rollback"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/source"
)

const (
	// recoveryTime is how long the source gets to answer again after a rollback. If it
	// does, the revision was the cause. If not, the server is down, and the revision is
	// tried again later.
	recoveryTime = 30 * time.Second

	// maxRefusals is low because a server bans the address that failed logins come
	// from, which a whole fleet may share.
	maxRefusals = 3

	minProbeTime  = 5 * time.Second
	maxProbeDelay = 5 * time.Second
	stopPoll      = 250 * time.Millisecond
)

// hasLifeline reports whether a silence after the target's changes would be news, and counts.
func (t target) hasLifeline() bool { return t.sourceAnswered && t.compiled.Desired.Lifeline > 0 }

// lifeline probes the source if the run calls for it, and adds what came of that.
// patience is the revision's hpt::lifeline.
func (d *deployment) lifeline(ctx context.Context, stored state.RollbackState, run rollback.Run, patience time.Duration) (rollback.Run, error) {
	switch {
	case stored.AwaitsAnswer(run):
		silence, interruption := d.awaitSource(ctx, min(patience, recoveryTime), 1)
		run.Answered = silence == nil
		return run, interruption
	case patience == 0 || !stored.NeedsLifeline(run) || !d.ledger.NeedsProbe():
		return run, nil
	case stored.OnlyFailedAgain(run):
		return run, d.ledger.ProbeDone()
	}
	silence, interruption := d.awaitSource(ctx, patience, maxRefusals)
	switch {
	case interruption != nil:
		return run, interruption
	case silence == nil:
		return run, d.ledger.ProbeDone()
	}
	run.Cause = rollback.Lifeline
	run.Reason = d.env.Secrets.Redact(fmt.Sprintf("after its changes the source was out of reach for %s: %v", patience, silence))
	return run, nil
}

// awaitSource probes until the source answers, patience is spent, or the source has
// refused so many times. silence is the last failure, or nil for an answer.
func (d *deployment) awaitSource(ctx context.Context, patience time.Duration, refusals int) (silence, interruption error) {
	d.env.Options.Announce("lifeline", patience+revision.MaxProbeTime)
	end := time.Now().Add(patience)
	for delay := stopPoll; ; delay = min(2*delay, maxProbeDelay) {
		silence = d.probe(ctx, max(time.Until(end), minProbeTime))
		if ctx.Err() != nil {
			return silence, fmt.Errorf("the run was cut short: %w", context.Cause(ctx))
		}
		pause := delay
		if errors.Is(silence, source.ErrRefused) {
			// The tries that are left share the time, in which a new key may yet become valid.
			refusals--
			pause = time.Until(end) / time.Duration(max(refusals*refusals, 1))
		}
		if silence == nil || refusals == 0 || !time.Now().Before(end) {
			return silence, nil
		}
		if delay == stopPoll {
			d.env.Options.Notify(fmt.Sprintf("The source does not answer; asking again for up to %s.", patience))
		}
		for left := min(pause, time.Until(end)); left > 0 && ctx.Err() == nil; left -= stopPoll {
			if err := d.interrupts.Check(); err != nil {
				return silence, err
			}
			time.Sleep(min(left, stopPoll))
		}
	}
}

// probe asks as the next agent to start would: with the config that is on disk now.
// One that was broken before the run is no fault of the revision's.
func (d *deployment) probe(ctx context.Context, limit time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if d.memory.StaleConfig {
		return d.source.Probe(ctx)
	}
	next, err := runenv.Open(d.env.Options)
	if err != nil {
		return err
	}
	defer next.Close()
	return revision.NewSource(next, state.Revisions{}).Probe(ctx)
}
