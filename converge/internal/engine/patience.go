package engine

import (
	"context"
	"slices"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/internal/proc"
)

// A step that sets no timeout has a long one, for the sake of honest work. These end
// its commands sooner if they hang, so that the other steps need not wait so long. A guard
// only reads, so even one that is at work is safe to end. A command that makes a change is
// ended only if it is idle or polls.
var (
	guardPatience  = proc.Patience{Idle: 2 * time.Minute, Total: 15 * time.Minute}
	changePatience = proc.Patience{Idle: 10 * time.Minute}
)

func (t *task) withPatience(ctx context.Context, patience proc.Patience) context.Context {
	if slices.ContainsFunc(t.Attributes, func(a desired.Attribute) bool { return a.Name == "timeout" }) {
		return ctx
	}
	return proc.WithPatience(ctx, patience)
}

func (r *run) working(t *task, changing bool) {
	if r.Working != nil {
		r.Working(t.Step, changing)
	}
}
