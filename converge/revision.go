package converge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/rollback"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/source"
)

// desiredRevision compiles the newest revision that the host may take, or else
// the one that it already enforces. What went wrong with the source or the
// config is in the report; it returns nil if there is nothing to enforce.
func (p *pipeline) desiredRevision(ctx context.Context) (*compiledTree, error) {
	records, err := p.state.Enforced()
	if err != nil {
		return nil, err
	}
	var found *compiledTree
	var seen []string
	wanted := p.identity
	pull := p.pullUnlessWaiting
	if p.asked {
		pull = p.peek
	}
	running, _ := lastEnforced(records, wanted)
	defer func() { p.early = nil }() // it saw the host as it is before any step
	if tip, err := p.compileDuring(ctx, running, pull); err != nil {
		p.report.SourceError = err.Error()
	} else {
		offered, admitted := p.admit(ctx, tip, running, p.plan, p.report)
		seen = []string{tip.revision, offered.revision}
		if admitted && p.choose(tip, offered) {
			wanted.Revision = offered.revision
			found = p.compileRevision(ctx, offered, p.report)
		}
	}
	if found != nil && !p.plan {
		// Recorded before anything is applied: a run that is cut short must be
		// finished by this revision, not undone by the one before.
		if records, err = p.state.Enforce(wanted); err != nil {
			return nil, err
		}
	}
	if found == nil {
		found = p.fallBack(ctx, records, wanted)
	} else {
		p.take(found, wanted.Path)
	}
	if p.locked && !p.asked && seen != nil {
		p.trim(records, seen)
	}
	return found, nil
}

// choose reports whether to take the revision that is offered. If not, it has
// been rolled back, and the host goes on with the one that it enforces.
func (p *pipeline) choose(tip, offered tree) bool {
	if (rollback.Revision{ID: tip.revision, Path: p.identity.Path}) == p.history.Good && !p.otherRef(p.identity.Declarer) {
		p.history.History = p.history.Withdrawn()
	}
	revision := rollback.Revision{ID: offered.revision, Path: p.identity.Path}
	return p.history.Choose(revision, time.Now(), p.Retry) == revision
}

// take makes want the config that this run enforces.
func (p *pipeline) take(want *compiledTree, path string) {
	want.declarer, want.source = p.identity.Declarer, p.identity.Source
	p.enforced, p.revision = want, rollback.Revision{ID: want.tree.revision, Path: path}
}

func (j *job) compileRevision(ctx context.Context, from tree, report *Report) *compiledTree {
	compiled, diagnostics := j.compileOrClaim(ctx, from)
	report.Diagnostics = addNew(report.Diagnostics, diagnostics)
	if compiled == nil {
		report.addError(fmt.Sprintf("cannot compile revision %.12s: %s", from.revision, firstError(diagnostics)))
	}
	return compiled
}

// fallBack compiles the enforced revision, unless that is the one that failed.
func (p *pipeline) fallBack(ctx context.Context, records []state.Enforced, failed state.Enforced) *compiledTree {
	last, ok := lastEnforced(records, failed)
	if !ok || last.Revision == failed.Revision && last.Path == failed.Path {
		return nil
	}
	return p.takeCached(ctx, rollback.Revision{ID: last.Revision, Path: last.Path}, p.report)
}

func (p *pipeline) takeCached(ctx context.Context, revision rollback.Revision, report *Report) *compiledTree {
	cached, err := p.cached(state.Enforced{Revision: revision.ID, Path: revision.Path})
	if err != nil {
		report.addError("cannot go on with the last revision: " + err.Error())
		return nil
	}
	want := p.compileRevision(ctx, cached, report)
	if want != nil {
		p.take(want, revision.Path)
	}
	return want
}

// lastEnforced finds the declarer's own record first, so that a mistake in the
// config's source leaves the last revision enforced. It never returns what
// another declarer enforced from another source.
func lastEnforced(records []state.Enforced, like state.Enforced) (state.Enforced, bool) {
	i := slices.IndexFunc(records, func(r state.Enforced) bool { return r.Declarer == like.Declarer })
	if i < 0 {
		i = slices.IndexFunc(records, func(r state.Enforced) bool { return r.Source == like.Source && r.Path == like.Path })
	}
	if i < 0 {
		return state.Enforced{}, false
	}
	return records[i], true
}

// trim drops the snapshots and journals that no run will need. It keeps those
// seen too, so that one that is not taken is not fetched again by every run.
func (p *pipeline) trim(records []state.Enforced, seen []string) {
	keep, err := p.state.TrimHistories(p.store, records)
	for _, record := range records {
		keep = append(keep, record.Revision)
	}
	if err := errors.Join(err, source.Trim(p.state.SourceCache(), slices.Concat(keep, seen, p.keptForRollout())...)); err != nil {
		p.warn(err.Error())
	}
}

// enforcedTree opens the revision that the host enforces, offline. With no
// source named, that is the one that was enforced last.
func (j *job) enforcedTree() (tree, error) {
	records, err := j.state.Enforced()
	if err != nil {
		return tree{}, err
	}
	if wanted, err := j.identity(); err == nil {
		if last, ok := lastEnforced(records, wanted); ok {
			return j.cached(last)
		}
	} else if len(records) > 0 {
		return j.cached(records[0])
	}
	return tree{}, fmt.Errorf("no revision is enforced in %s yet; run \"hpt-agent run --once\" first, or name the files to read", j.state)
}
