package undo

import (
	"context"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/converge/internal/rollback"
	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/secret"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

const (
	heldForAccess = "a revision that was rolled back changed it, and a rollback never grants access again"
	heldForData   = "a revision that was rolled back changed it, and going back could lose its data"
	heldForMode   = "a revision that was rolled back narrowed the file's mode, and its content has changed since"

	// modeOf and a path, among the names that are held, keep a step from widening its mode.
	modeOf = "mode of "
)

// WhyHeld says why a step of the good revision must not run, or returns "". held is
// rollback.History.Held, and things are those that the step claims or edits.
func WhyHeld(ctx context.Context, host *step.Host, held []string, s *desired.Step, things []step.Thing) string {
	switch {
	case len(held) == 0:
		return ""
	case setsOnlyMode(held, s):
		return heldForMode
	case !managesAny(ctx, host, held, s, things):
		return ""
	case s.Kind.Rollback.Policy == step.HoldsData:
		return heldForData
	}
	return heldForAccess
}

// setsOnlyMode reports whether s claims a file whose mode is held, and leaves its content as it is.
func setsOnlyMode(held []string, s *desired.Step) bool {
	footprint := step.FootprintOf(s.Impl)
	return slices.ContainsFunc(footprint.Claims, func(thing step.Thing) bool {
		return slices.Contains(held, modeOf+thing.String()) && !slices.Contains(footprint.Fills, thing)
	})
}

func managesAny(ctx context.Context, host *step.Host, held []string, s *desired.Step, things []step.Thing) bool {
	keeps := step.FootprintOf(s.Impl).Keeps
	for _, thing := range things {
		if slices.Contains(held, thing.String()) {
			return true
		}
		if thing.Type != step.PathThing {
			continue
		}
		resolved, err := host.FS.RealPath(thing.Name)
		if err != nil {
			resolved = thing.Name
		}
		for _, name := range held {
			file, isFile := strings.CutPrefix(name, pathThing("").String())
			if isFile && hostfs.Within(file, resolved) &&
				(file == resolved || keeps != nil && keeps(ctx, host, pathThing(thing.Name+file[len(resolved):]))) {
				return true
			}
		}
	}
	return false
}

func pathThing(name string) step.Thing { return step.Thing{Type: step.PathThing, Name: name} }

// AccessDigests sums up what the steps say about each thing that grants access.
func AccessDigests(steps []*desired.Step, key secret.Key) map[string]string {
	digests := map[string]string{}
	for _, s := range steps {
		footprint := step.FootprintOf(s.Impl)
		if len(footprint.Claims) == 0 || !grantsAccess(s, slices.Concat(footprint.Claims, footprint.Edits)) {
			continue
		}
		digests[footprint.Claims[0].String()] = key.Digest(s.AttributeTexts()...)
	}
	return digests
}

// grantsAccess counts a step that writes a file of keys too. The journal cannot
// tell what became of that file if an account step or a command took it over.
func grantsAccess(s *desired.Step, things []step.Thing) bool {
	if policy := s.Kind.Rollback.Policy; policy == step.GrantsAccess || policy == step.KeepsAccounts {
		return true
	}
	return slices.ContainsFunc(things, func(thing step.Thing) bool {
		return thing.Type == step.PathThing && rollback.Regrants(thing.Name, false)
	})
}
