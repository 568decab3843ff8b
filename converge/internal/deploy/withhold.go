package deploy

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/converge/internal/engine"
	"github.com/hpt-agent/hpt-agent/converge/internal/revision"
	"github.com/hpt-agent/hpt-agent/converge/internal/rollback"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/converge/internal/withhold"
	"github.com/hpt-agent/hpt-agent/internal/gitrepo"
	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// withhold returns what the host is to remember of the things that stay undeclared.
func (d *deployment) withhold(ctx context.Context, candidate revision.Candidate, t target) withhold.Memory {
	config := t.compiled.Desired
	if d.env.Options.Prune {
		return withhold.Memory{}.After(config)
	}
	ledger := lastLedger(d.env, d.store)
	memory := ledger.Withheld().After(config)
	// The revision that a host falls back on may be the earlier repository's.
	if !candidate.Take || t.record.Revision != candidate.Offer.Tree.Revision {
		return memory
	}
	memory = memory.Adopting(config.Steps)
	if earlier := candidate.Running; earlier.Revision != "" && (earlier.Source != t.record.Source || earlier.Snapshot() != t.record.Snapshot()) {
		left := withhold.Undeclared(ledger.Removable(), config.Steps)
		if len(left) > 0 && d.mayBeUnrelated(ctx, earlier, t) {
			// Another folder of the same repository shares its history, but is another config.
			memory.Inherited = append(memory.Inherited, withhold.Inherited{Source: earlier.Source, Revision: earlier.Revision, Things: left, Unproven: earlier.Path == t.record.Path})
		}
	}
	return d.releaseRelated(ctx, memory, t.record.Revision)
}

// mayBeUnrelated spares an ordinary commit the look at its history.
func (d *deployment) mayBeUnrelated(ctx context.Context, earlier state.Enforced, t target) bool {
	if earlier.Source != t.record.Source || earlier.Path != t.record.Path {
		return true
	}
	tree, err := revision.Cached(d.env, earlier.Snapshot())
	if _, isCommit := gitrepo.Pinned(earlier.Revision); !isCommit || err != nil {
		return isCommit
	}
	before := d.compiler.Compile(ctx, tree).Desired
	if before == nil {
		return true
	}
	things := withhold.ThingsOf(before.Steps)
	return 2*len(withhold.Undeclared(things, t.compiled.Desired.Steps)) > len(things)
}

// releaseRelated drops what was inherited from a revision that shares history with this one.
func (d *deployment) releaseRelated(ctx context.Context, memory withhold.Memory, current string) withhold.Memory {
	inherited := memory.Inherited
	memory.Inherited = nil
	for _, from := range inherited {
		if from.Unproven {
			related, err := d.source.Related(ctx, current, from.Revision)
			if related {
				continue
			}
			if from.Unproven = err != nil; err != nil {
				d.env.Warn("what the last revision declared stays for now: " + err.Error())
			}
		}
		memory.Inherited = append(memory.Inherited, from)
	}
	return memory
}

// whyPostponed keeps the pruning back that an upload which is only half done would cause.
func (d *deployment) whyPostponed(candidate revision.Candidate, t target) string {
	agreed := candidate.Tip == t.record.Revision && candidate.Running.Revision == t.record.Revision
	if agreed || d.source.IsAtomic() || d.env.Options.Prune || d.ledger.RollbackState().Phase != rollback.Steady {
		return ""
	}
	return "an upload may be under way; it is removed once two polls in a row find the same revision"
}

// lostKeys returns an error for each Hiera key whose loss would have removed something.
func (a attempt) lostKeys() (errs []error) {
	kept := map[string]bool{}
	for thing, hold := range a.target.guarded.holds {
		isHeld := func(s engine.StepReport) bool {
			return s.Result == engine.Held && strings.Contains(s.Error, hold.Reason)
		}
		if hold.LostKey != "" && !kept[hold.LostKey] && (slices.ContainsFunc(a.applied.outcome.Steps, isHeld) || wouldBePurged(thing, a.target.compiled.Desired)) {
			kept[hold.LostKey] = true
		}
	}
	for _, key := range slices.Sorted(maps.Keys(kept)) {
		errs = append(errs, fmt.Errorf("the Hiera key %q is not found, which would remove every instance of a block, so they all stay, with any access that they have; "+
			"restore the key, set it to {} or [], or confirm with %s", key, confirmLoss))
	}
	return errs
}

// wouldBePurged reports whether thing is a path that exists below that of a step with purge.
func wouldBePurged(thing step.Thing, config *desired.State) bool {
	purges := func(attribute desired.Attribute) bool {
		value, _ := attribute.Value.Unmark()
		return attribute.Name == "purge" && value.RawEquals(cty.True)
	}
	for _, s := range config.Steps {
		if thing.Type == step.PathThing && slices.ContainsFunc(s.Attributes, purges) &&
			slices.ContainsFunc(pathsOf(s), func(folder string) bool { return hostfs.Within(thing.Name, folder) }) {
			_, err := os.Lstat(thing.Name)
			return err == nil
		}
	}
	return false
}
