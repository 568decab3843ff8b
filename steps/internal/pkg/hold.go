package pkg

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// holdNote marks a hold that the agent has set, and so releases once no step asks for it.
func holdNote(name string) string { return "hold/" + name }

// decidesHold is false for a hold that someone else has set, and the step says nothing of.
func (p *Package) decidesHold(s *system) bool {
	return p.Hold != nil || s.memo.Get(holdNote(p.name())) != ""
}

func (p *Package) wantsHold() bool { return p.Hold != nil && *p.Hold && !p.absent() }

// holdDiffs takes what is to become of the package's version.
func (p *Package) holdDiffs(ctx context.Context, s *system, version step.Action) ([]step.Diff, error) {
	if !p.decidesHold(s) {
		return nil, nil
	}
	all, err := s.installed(ctx)
	if err != nil {
		return nil, err
	}
	held := s.isHeld(all, p.name())
	switch {
	case held == p.wantsHold():
		return nil, nil
	case !held && version == "" && !all.find(p.name()).present():
		return nil, fmt.Errorf("cannot hold %s: it is a virtual name; hold the package that provides it, %s", p.name(), all.providers[p.name()][0])
	}
	return []step.Diff{{Field: "hold", From: strconv.FormatBool(held), To: strconv.FormatBool(!held)}}, nil
}

// The undo records of a change that sets a hold, alone or with more.
const (
	undoHold          = "hold"
	undoHoldOfChanged = "hold, changed"
)

// revertHold releases a failed revision's hold, which would keep fixes off the package for
// good if no step of the good revision names it.
func revertHold(thing step.Thing, records []string) step.Reversal {
	reversal := step.Reversal{Before: holdRelease{&Package{Name: thing.Name}}}
	if slices.Contains(records, undoHoldOfChanged) {
		reversal.After = staysChanged{}
	}
	return reversal
}

// staysChanged has the report name a package of which only the hold is taken back.
type staysChanged struct{}

func (staysChanged) Check(context.Context, *step.Host, step.Turn) (step.Change, error) {
	return step.Change{}, errors.New("it stays as the revision left it, apart from its hold")
}

// forgetReleasedHold drops the note of a hold that someone else has released and no step
// wants, so that a later one by hand is respected.
func (p *Package) forgetReleasedHold(s *system, all *inventory) error {
	if p.wantsHold() || s.memo.Get(holdNote(p.name())) == "" || s.isHeld(all, p.name()) {
		return nil
	}
	return s.memo.Set(holdNote(p.name()), "")
}

// withHoldsLifted runs a transaction that may change held packages. Whatever comes of it,
// each package then has the hold that its step asks for.
func (s *system) withHoldsLifted(ctx context.Context, packages []*Package, transaction func() error) error {
	changing, err := s.unconverged(ctx, packages)
	if err != nil {
		return step.Untouched(err)
	}
	for _, p := range changing {
		if err := s.setHoldOf(ctx, p, false); err != nil {
			return err
		}
	}
	err = transaction()
	for _, p := range packages {
		if ctx.Err() == nil {
			err = errors.Join(err, s.setHoldOf(ctx, p, p.wantsHold()))
		}
	}
	return err
}

func (s *system) setHoldOf(ctx context.Context, p *Package, hold bool) error {
	if !p.decidesHold(s) {
		return nil
	}
	all, err := s.installed(ctx)
	if err != nil || s.isHeld(all, p.name()) == hold || hold && !all.find(p.name()).present() {
		return err
	}
	defer s.invalidateCache()
	if !hold {
		if err := s.setHold(ctx, p.name(), false); err != nil {
			return err
		}
		return s.memo.Set(holdNote(p.name()), "")
	}
	if err := s.memo.Set(holdNote(p.name()), "ours"); err != nil {
		return err
	}
	return s.setHold(ctx, p.name(), true)
}

func (apt) isHeld(all *inventory, name string) bool { return all.find(name).held }

func (a apt) setHold(ctx context.Context, name string, hold bool) error {
	verb := "unhold"
	if hold {
		verb = "hold"
	}
	return a.runLocked(ctx, "apt-mark", "-o", noPatterns, "-o", noStatusCache, verb, "--", name)
}
