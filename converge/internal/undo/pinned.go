package undo

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/converge/internal/rollback"
	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

const (
	pinnedAccess = "the pinned revision has it otherwise than the one that the host ran, and a pin leaves access as it is"
	pinnedData   = "the pinned revision has it otherwise than the one that the host ran, and a pin replaces nothing that holds data"
)

// A Config is the steps of one revision.
type Config struct {
	Steps []*desired.Step
	Repo  fs.FS
	// Definition sums up all that a commit can change about a step.
	Definition func(*desired.Step) string
}

// KeptUnderPin returns the things that must be neither changed nor removed while a host that
// has reached one revision is pinned to another, each with the reason.
func KeptUnderPin(pinned, reached Config) map[step.Thing]string {
	kept := map[step.Thing]string{}
	before, after := pinned.guarded(kept), reached.guarded(kept)
	for thing := range kept {
		if slices.Equal(before[thing], after[thing]) {
			delete(kept, thing)
		}
	}
	return kept
}

// ChangedAccess returns the things that give access, and that two revisions do not have alike.
func ChangedAccess(older, newer Config) (things []step.Thing) {
	for thing, reason := range KeptUnderPin(older, newer) {
		if reason == pinnedAccess {
			things = append(things, thing)
		}
	}
	slices.SortFunc(things, func(a, b step.Thing) int { return strings.Compare(a.String(), b.String()) })
	return things
}

// guarded returns the definitions of the steps behind each thing that gives access or holds
// data, and adds those things to reasons.
func (c Config) guarded(reasons map[step.Thing]string) map[step.Thing][]string {
	definitions := map[step.Thing][]string{}
	for _, s := range c.Steps {
		footprint := step.FootprintOf(s.Impl)
		things, reason := slices.Concat(footprint.Claims, footprint.Edits), pinnedAccess
		if s.Kind.Rollback.Policy == step.HoldsData {
			reason = pinnedData
		} else if !grantsAccess(s, things) && !c.mirrorsAccess(s, things) {
			continue
		}
		definition := c.Definition(s)
		for i, thing := range things {
			if i == 0 || thing.Type == step.PathThing && rollback.Regrants(thing.Name, false) {
				definitions[thing], reasons[thing] = append(definitions[thing], definition), reason
			}
		}
	}
	return definitions
}

// mirrorsAccess reports whether s copies a folder of the repository that has a file of keys or sudo rules in it.
func (c Config) mirrorsAccess(s *desired.Step, things []step.Thing) (found bool) {
	if len(things) == 0 || things[0].Type != step.PathThing {
		return false
	}
	for _, read := range s.Reads {
		if read.Ref.Origin != content.Repo {
			continue
		}
		// What cannot be read cannot be copied either.
		_ = fs.WalkDir(c.Repo, read.Ref.Path, func(name string, _ fs.DirEntry, err error) error {
			found = found || rollback.Regrants(path.Join(things[0].Name, strings.TrimPrefix(name, read.Ref.Path)), false)
			return err
		})
	}
	return found
}
