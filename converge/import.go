package converge

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/converge/internal/engine"
)

// Import lets the resource at an address adopt a container or domain that
// exists. It reads the declaration from local files or, with none, from the
// source's newest revision, which it does not enforce.
func (a *Agent) Import(ctx context.Context, address, externalID string, files ...string) *Report {
	return a.byHand(ctx, false, func(p *pipeline) error {
		want, err := p.declarations(ctx, files)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(want.Steps, func(s *desired.Step) bool { return s.Address == desired.Address(address) })
		if i < 0 {
			return fmt.Errorf("cannot import: the config has no step at %s for this host; declare it first, and see \"hpt-agent render\" for the addresses", address)
		}
		options := p.optionsByHand(ctx, want)
		options.Steps = want.Steps
		p.report.addOutcome(engine.Import(ctx, options, want.Steps[i], externalID))
		return nil
	})
}

func (p *pipeline) declarations(ctx context.Context, files []string) (*compiledTree, error) {
	if err := p.readScope(ctx); err != nil {
		return nil, err
	}
	if len(files) > 0 {
		return p.desiredFiles(ctx, files, p.report)
	}
	wanted, err := p.job.identity()
	if err != nil {
		return nil, err
	}
	newest, err := p.peek(ctx)
	if err != nil {
		return nil, err
	}
	want, diagnostics := p.compile(ctx, newest, toRun)
	if p.report.Diagnostics = diagnostics; want == nil {
		return nil, errors.New("cannot compile the config: " + firstError(diagnostics))
	}
	want.declarer = wanted.Declarer
	return want, nil
}
