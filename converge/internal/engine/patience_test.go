package engine

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/internal/proc"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// A guarded step runs a script in its check.
type guarded struct{ script string }

func (g guarded) Check(ctx context.Context, _ *step.Host, _ step.Turn) (step.Change, error) {
	_, err := new(proc.Runner).Run(ctx, proc.Command{Script: []byte(g.script)})
	return step.Change{}, err
}

func TestASlowGuardIsEndedUnlessItsStepSetsATimeout(t *testing.T) {
	defer func(usual proc.Patience) { guardPatience = usual }(guardPatience)
	guardPatience.Total = 50 * time.Millisecond
	w := newWorld(t)
	s := w.step(0, thing{name: "a"})
	s.Impl, s.Timeout = guarded{"sleep 600"}, time.Hour
	if got := w.run(s).Steps[0]; got.Result != Failed || !strings.Contains(got.Error, "no answer within 50ms") {
		t.Errorf("got %+v", got)
	}
	s.Impl, s.Attributes = guarded{"sleep 0.3"}, []desired.Attribute{{Name: "timeout"}}
	if got := w.run(s).Steps[0]; got.Result != OK {
		t.Errorf("got %+v", got)
	}
}
