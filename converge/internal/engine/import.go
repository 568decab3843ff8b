package engine

import (
	"context"
	"fmt"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// Import lets a resource adopt a thing. Its record keeps it from being pruned
// until a run has declared it, since the host may still enforce an earlier revision.
func Import(ctx context.Context, options Options, s *desired.Step, externalID string) Outcome {
	r := newRun(options)
	defer r.Host.InvalidateCache()
	for _, t := range r.tasks {
		t.excluded = t.Step != s
	}
	t := r.byStep[s]
	r.passes, r.current, t.result = 1, t, Failed
	t.err = r.adopt(ctx, t, externalID)
	if t.err == nil {
		t.result, t.action, t.changes = Changed, "import", []FieldChange{{Field: "id", To: externalID}}
	}
	return r.outcome(nil)
}

func (r *run) adopt(ctx context.Context, t *task, externalID string) error {
	importer, ok := t.Impl.(step.Importer)
	if !ok {
		return fmt.Errorf("cannot import: a %s adopts nothing", t.Kind.Name)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, t.Timeout, timeoutError(t.Timeout))
	defer cancel()
	if err := importer.Import(ctx, r.Host, r.Store.Memo(t.Kind.Name), externalID); err != nil {
		return err
	}
	record := r.recordOf(t)
	record.Kept = true
	_, err := r.Store.Begin(state.Intent{Creates: t.footprint.Claims, Owner: r.Owner, Prunable: &record})
	return err
}
