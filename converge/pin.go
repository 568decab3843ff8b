package converge

import (
	"context"

	"github.com/hpt-agent/hpt-agent/converge/internal/pin"
	"github.com/hpt-agent/hpt-agent/converge/internal/rollout"
)

type (
	// A Pin keeps a host on one revision, whatever is pushed.
	Pin = rollout.Pin
	// PinOptions say which revision to pin, and why.
	PinOptions = pin.Options
)

// Pin keeps the host on a revision, from its next run on.
func (a *Agent) Pin(ctx context.Context, options PinOptions) (*Pin, error) {
	return pin.Pin(ctx, a.options(), options)
}

// Unpin returns the pin that it has ended, or nil if there was none.
func (a *Agent) Unpin() (*Pin, error) { return pin.Unpin(a.options()) }
