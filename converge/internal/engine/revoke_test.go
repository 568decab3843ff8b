package engine

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// A door lets in whoever holds one of its keys.
type door struct {
	keys []string
	// jammed is the error of a revocation.
	jammed error
}

// A keyStep gives keys to a door, and takes none back by itself.
type keyStep struct {
	*door
	gives []string
}

func (keyStep) Footprint() step.Footprint {
	return step.Footprint{Claims: []step.Thing{{Type: "door", Name: "front"}}}
}

func (s keyStep) Grants(*step.Host) (grants []step.Grant) {
	for _, key := range s.gives {
		grants = append(grants, step.Grant{Attribute: "keys", Value: key, Login: true})
	}
	return grants
}

func (s keyStep) Check(context.Context, *step.Host, step.Turn) (step.Change, error) {
	return s.become(slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.keys, s.gives))))), nil
}

func (d *door) become(keys []string) step.Change {
	if slices.Equal(keys, d.keys) {
		return step.Change{}
	}
	return step.Change{Action: step.Update, Apply: func(context.Context) error { d.keys = keys; return nil }}
}

type keyRevocation struct {
	*door
	step.Revocation
}

func (r keyRevocation) Check(context.Context, *step.Host, step.Turn) (step.Change, error) {
	return r.become(slices.DeleteFunc(slices.Clone(r.keys), func(key string) bool {
		return slices.ContainsFunc(r.Grants, func(grant step.Grant) bool { return grant.Value == key })
	})), r.jammed
}

// withDoor returns a door that has a key of its own, and a function that makes steps for it.
func withDoor(w *world) (*door, func(keys ...string) *desired.Step) {
	d := &door{keys: []string{"own"}}
	kind := &step.Kind{Name: "door", Revoke: func(r step.Revocation) step.Step { return keyRevocation{d, r} }}
	w.kinds = append(w.kinds, kind)
	w.options.Pruning = &Pruning{Revoke: true, Reads: func(string) bool { return true }}
	return d, func(keys ...string) *desired.Step {
		return &desired.Step{Address: "door", Kind: kind, Impl: keyStep{d, keys}, Timeout: time.Minute}
	}
}

func (d *door) want(t *testing.T, keys string) {
	t.Helper()
	if got := strings.Join(d.keys, " "); got != keys {
		t.Errorf("the door has the keys %q, want %q", got, keys)
	}
}

func TestOnlyAPauseKeepsARevocationBack(t *testing.T) {
	w := newWorld(t)
	d, giving := withDoor(w)
	w.run(giving("a", "b", "c"))

	w.options.Hold = holding("door", Hold{Reason: "paused", Paused: true})
	if got := w.run(giving("b", "c")).Steps[0]; got.Result != Held || got.Error != "door front still has access: paused" {
		t.Errorf("got %+v", got)
	}
	d.want(t, "a b c own")

	w.options.Hold = holding("door", Hold{Reason: "backing off", Failing: true})
	wantResults(t, w.run(giving("b", "c")), "failed")
	d.want(t, "b c own")

	w.options.Hold = holding("broken", Hold{Reason: "backing off", Failing: true})
	wantResults(t, w.run(w.step(0, thing{name: "broken"})), "failed changed")
	d.want(t, "own")
}

func TestARevocationThatFailedOutlivesARollback(t *testing.T) {
	w := newWorld(t)
	d, giving := withDoor(w)
	w.run(giving("a", "b"))
	d.jammed = errors.New("jammed")
	if got := w.run(giving("b", "c")).Steps[0]; got.Result != Failed || got.Error != "door front still has access: jammed" {
		t.Errorf("got %+v", got)
	}

	// The good revision neither brings back the key that has ended, nor ends the one that replaced it.
	d.jammed, w.fallback, w.options.Hold = nil, true, holding("door", Hold{Reason: "rolled back"})
	wantResults(t, w.run(giving("a", "b")), "changed")
	wantResults(t, w.run(giving("a", "b")), "held")
	d.want(t, "b c own")
}

func TestAStepThatNeverRanHasGrantedNothing(t *testing.T) {
	w := newWorld(t)
	d, giving := withDoor(w)
	w.run(w.step(0, thing{name: "broken", fails: true}), giving("own"))
	w.run()
	d.want(t, "own")
}

func TestAdoptionLearnsTheGrantsThatAreInEffect(t *testing.T) {
	for gives, left := range map[string]string{"own": "", "own new": "own"} {
		w := newWorld(t)
		d, giving := withDoor(w)
		w.with(func(options Options) { Adopt(t.Context(), options, time.Minute) }, giving(strings.Fields(gives)...))
		w.run()
		d.want(t, left)
	}
}
