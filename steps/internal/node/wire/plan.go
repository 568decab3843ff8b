package wire

import (
	"context"
	"fmt"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// A Plan is what a check found to do. It holds no socket open.
type Plan struct {
	// Diffs is empty when there is nothing to do.
	Diffs []step.Diff

	host    *step.Host
	compare func(*Pass) error
}

// Empty reports whether all is as declared.
func (p Plan) Empty() bool { return len(p.Diffs) == 0 }

// Apply reads the host afresh and repairs what then differs, so other changes
// may come between a check and its Apply.
func (p Plan) Apply(context.Context) error {
	if p.Empty() {
		return nil
	}
	p.host.InvalidateCache()
	defer p.host.InvalidateCache()
	return p.compare(&Pass{Host: p.host, applying: true})
}

// Change returns the plan as the whole change of a step.
func (p Plan) Change(action step.Action) step.Change {
	if p.Empty() {
		return step.Change{}
	}
	return step.Change{Action: action, Diffs: p.Diffs, Apply: p.Apply}
}

// A Pass is one comparison of the host with a declaration.
type Pass struct {
	Host *step.Host

	applying bool
	diffs    []step.Diff
}

// Check runs compare, which must leave all writing to Pass.Fix.
func Check(host *step.Host, compare func(*Pass) error) (Plan, error) {
	pass := &Pass{Host: host}
	if err := compare(pass); err != nil {
		return Plan{}, err
	}
	return Plan{Diffs: pass.diffs, host: host, compare: compare}, nil
}

// Fix notes a difference and, if the pass is that of an Apply, repairs it.
func (p *Pass) Fix(field, from, to string, repair func() error) error {
	p.diffs = append(p.diffs, step.Diff{Field: field, From: from, To: to})
	if !p.applying {
		return nil
	}
	if err := repair(); err != nil {
		return fmt.Errorf("cannot change %s: %w", field, err)
	}
	return nil
}
