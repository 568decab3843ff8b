package revision

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/rollback"
	"github.com/hpt-agent/hpt-agent/converge/internal/rollout"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/source"
)

// A Gate says which revision the host's ring lets it take, given the source's tip and
// the revision that the host runs, if any.
type Gate func(ctx context.Context, tip runenv.Tree, running state.Enforced) Offer

// An Offer is a gate's answer.
type Offer struct {
	Tree runenv.Tree
	// Held says why Tree is not the tip.
	Held *rollout.Hold
	// Err says why there is no Tree.
	Err error
}

// A Poll makes one pull of the source, or returns why it is not made now.
type Poll func(pull func() error) error

// A Candidate is what Resolve found.
type Candidate struct {
	// SourceErr says why the source could not be pulled. Tip and Offer are then empty.
	SourceErr error
	Tip       string
	Offer     Offer
	// Take says that the host is to try the offer. If not, it goes on with Running.
	Take bool
	// Pin is to be stored if the host does take it.
	Pin state.Pin
	// PinnedBy is set if the operator has chosen the revision. Unpinned is then what the host
	// would have had otherwise, if that is known.
	PinnedBy *rollout.Pin
	Unpinned *Candidate
	// Running is empty on a host that enforces nothing yet.
	Running state.Enforced
	// Position has what the pull has shown, and is not stored yet.
	Position state.Position
}

// Resolve finds the newest revision that the host may try: one that its ring admits,
// and that it has not rolled back.
func (s *Source) Resolve(ctx context.Context, position state.Position, poll Poll, gate Gate) Candidate {
	running, _ := position.Revisions.Find(s.identity)
	if !s.IsTrial() {
		running = running.WithoutTrial()
	}
	var tip runenv.Tree
	err := poll(func() (err error) {
		tip, err = s.Pull(ctx)
		return err
	})
	if !s.IsTrial() {
		position.Revisions = position.Revisions.Verifying(s.identity.Source, *s.options.Floor)
	}
	if err != nil {
		return Candidate{SourceErr: err, Running: running, Position: position}
	}
	offer := gate(ctx, tip, running)
	if s.Snapshot(tip) == position.Rollback.Ahead.Own && !s.OtherRef() {
		position.Rollback.Ahead = state.Ahead{} // the source has taken the newer revisions back
	}
	take := false
	if offer.Err == nil {
		if s.Snapshot(tip) == position.Rollback.Good && !s.OtherRef() {
			position.Rollback.History = position.Rollback.Withdrawn()
		}
		offered := s.Snapshot(offer.Tree)
		take = position.Rollback.Choose(offered, time.Now(), s.env.Options.Retry) == offered
	}
	candidate := Candidate{Tip: tip.Revision, Offer: offer, Take: take, Running: running, Position: position}
	if take {
		candidate.Pin = s.pinAt(ctx, offer.Tree.Revision, position.Rollback.Pin, running)
	}
	return candidate
}

// Snapshot names a tree that was pulled from this source.
func (s *Source) Snapshot(tree runenv.Tree) rollback.Revision {
	return rollback.Revision{ID: tree.Revision, Path: s.identity.Path}
}

// Trim drops the snapshots and journals that no run will need. It keeps the revisions
// in more too, so that one that is not taken is not fetched again by every run.
func Trim(env *runenv.Env, store *state.Store, more []string) error {
	keep, err := store.TrimRollbacks()
	for _, record := range store.Revisions().Enforced {
		keep = append(keep, record.Revision, record.WithoutTrial().Revision)
	}
	keep = slices.Concat(keep, more)
	if overflow, found := env.State.OverflowCache(); found {
		err = errors.Join(err, source.Trim(overflow, keep...))
	}
	return errors.Join(err, source.Trim(env.State.SourceCache(), keep...))
}
