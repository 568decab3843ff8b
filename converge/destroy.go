package converge

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/converge/internal/engine"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/internal/content"
)

// Destroyable returns the addresses that Destroy would remove, in its order:
// the named nodes and their kin, or all, and whatever depends on them. It goes by
// the state alone, and refuses if one of them has prevent_destroy.
func (a *Agent) Destroyable(ctx context.Context, addresses ...string) ([]string, error) {
	var doomed []string
	report := a.byHand(ctx, true, func(p *pipeline) error {
		records, err := engine.Doomed(p.store, p.kinds, addresses)
		for _, record := range records {
			doomed = append(doomed, record.Address)
		}
		return err
	})
	if report.Error != "" {
		return nil, errors.New(report.Error)
	}
	return doomed, nil
}

// Destroy removes exactly the resources that Destroyable listed. It removes
// none if another has come to depend on them since.
func (a *Agent) Destroy(ctx context.Context, listed []string) *Report {
	return a.byHand(ctx, false, func(p *pipeline) error {
		if p.settings.Host == "" {
			// The facts only name the host in the report, so broken ones stop nothing.
			_ = p.readScope(ctx)
		}
		var records []state.Prunable
		if len(listed) > 0 {
			var err error
			if records, err = engine.Doomed(p.store, p.kinds, listed); err != nil {
				return err
			}
		}
		for _, record := range records {
			if !slices.Contains(listed, record.Address) {
				return fmt.Errorf("cannot destroy: %s would go too, and was not listed; try again", record.Address)
			}
		}
		nothing := &compiledTree{State: &desired.State{}, content: &content.Store{Host: &p.host}, declarer: state.Applied}
		p.report.addOutcome(engine.Destroy(ctx, p.optionsByHand(ctx, nothing), records))
		return nil
	})
}
