package converge

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/converge/internal/engine"
	"github.com/hpt-agent/hpt-agent/converge/internal/rollback"
	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/secret"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

const (
	heldForAccess = "a revision that was rolled back changed it, and a rollback never grants access again"
	heldForData   = "a revision that was rolled back changed it, and going back could lose its data"
)

// holds says which steps are kept from their turn: by a pause, by a rollback, or
// by the daemon's back-off.
func (p *pipeline) holds(ctx context.Context, options engine.Options) func(*desired.Step, []step.Thing) engine.Hold {
	return func(s *desired.Step, things []step.Thing) engine.Hold {
		if why := cmp.Or(p.pausedStep(string(s.Address)), p.pausedStep(s.StateKey())); why != "" {
			return engine.Hold{Reason: why}
		}
		if options.Proven && len(p.history.Held) > 0 && p.isHeld(ctx, options.Host, s, things) {
			if undoingOf(s.Kind) == step.HoldsData {
				return engine.Hold{Reason: heldForData}
			}
			return engine.Hold{Reason: heldForAccess}
		}
		if options.Restoring {
			return engine.Hold{}
		}
		wait, failing := p.backingOff(p.revision.ID, string(s.Address))
		return engine.Hold{Reason: wait, Failing: failing || wait != ""}
	}
}

// isHeld reports whether a step manages anything that a rollback has held.
func (p *pipeline) isHeld(ctx context.Context, host *step.Host, s *desired.Step, things []step.Thing) bool {
	keeper, _ := s.Impl.(step.Keeper)
	for _, thing := range things {
		if slices.Contains(p.history.Held, thing.String()) {
			return true
		}
		if thing.Type != step.PathThing {
			continue
		}
		resolved, err := p.host.RealPath(thing.Name)
		if err != nil {
			resolved = thing.Name
		}
		for _, held := range p.history.Held {
			file, isFile := strings.CutPrefix(held, pathThing("").String())
			if isFile && hostfs.Within(file, resolved) &&
				(file == resolved || keeper != nil && keeper.Keeps(ctx, host, pathThing(thing.Name+file[len(resolved):]))) {
				return true
			}
		}
	}
	return false
}

func pathThing(name string) step.Thing { return step.Thing{Type: step.PathThing, Name: name} }

func isAccount(thing step.Thing) bool {
	return thing.Type == step.UserThing || thing.Type == step.GroupThing
}

// accessDigests sums up what the steps say about each thing that grants access.
func accessDigests(steps []*desired.Step, key secret.Key) map[string]string {
	digests := map[string]string{}
	for _, s := range steps {
		claimer, ok := s.Impl.(step.Claimer)
		if !ok {
			continue
		}
		claims := claimer.Claims()
		if len(claims) == 0 || !grantsAccess(s, claims) {
			continue
		}
		var parts []string
		for _, attribute := range s.Attributes {
			value, _ := attribute.Value.UnmarkDeep()
			parts = append(parts, attribute.Name, string(toJSON(value)))
		}
		digests[claims[0].String()] = key.Digest(parts...)
	}
	return digests
}

// grantsAccess counts a step that writes a file of keys too. The journal cannot
// tell what became of that file if an account step or a command took it over.
func grantsAccess(s *desired.Step, things []step.Thing) bool {
	if editor, ok := s.Impl.(step.Editor); ok {
		things = slices.Concat(things, editor.Edits())
	}
	return undoingOf(s.Kind) == step.GrantsAccess || slices.ContainsFunc(things, func(thing step.Thing) bool {
		return isAccount(thing) || thing.Type == step.PathThing && rollback.Regrants(thing.Name, false)
	})
}
