package config

import (
	"fmt"
	"slices"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/diag"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

const readsBeforeSteps = `file() reads before any step runs. If an earlier step makes the file, copy it with src = "PATH", or read it in a script.`

// earlyReads are the host's files that an offline compile was asked for, and could not look at.
type earlyReads struct {
	// at has the first file() of each path.
	at map[string]syntax.Pos
	// tested has the paths of fileexists(), whose absence the config expects.
	tested []string
}

func (r *earlyReads) addRead(ref content.Ref, at syntax.Pos) {
	if _, seen := r.at[ref.Path]; seen || ref.Origin != content.Host {
		return
	}
	if r.at == nil {
		r.at = map[string]syntax.Pos{}
	}
	r.at[ref.Path] = at
}

// check warns of each that a step makes. It is no error, since every host may have the file already.
func (r *earlyReads) check(diags *diag.Collector, enabled []*node) {
	if r.at == nil {
		return
	}
	for _, n := range enabled {
		footprint := n.footprint()
		for _, thing := range slices.Concat(footprint.Fills, footprint.Makes) {
			at, isRead := r.at[thing.Name]
			if !isRead || thing.Type != step.PathThing || slices.Contains(r.tested, thing.Name) || slices.Contains(footprint.Edits, thing) {
				continue
			}
			delete(r.at, thing.Name)
			diags.Report(at.Warning(fmt.Sprintf("%s makes %s too late for file(), which fails on a new host", n.address, thing.Name), readsBeforeSteps))
		}
	}
}
