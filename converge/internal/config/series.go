package config

import (
	"context"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/hieradata"
)

// A Series compiles one tree for host after host, and parses each of its files
// once. A warning about a file as such comes only with the first host that reads
// it, and the states list no inputs. A Series is not safe for concurrent use.
type Series struct {
	options Options
	// mustPin is the store's own setting, which a host in a ring tightens.
	mustPin bool
	cached  *cache
}

// NewSeries ignores the scope in options.
func NewSeries(options Options) *Series {
	options.setDefaults()
	return &Series{options: options, mustPin: options.Content.MustPin, cached: newCache(&options)}
}

// Compile is the function Compile, for one scope.
func (s *Series) Compile(ctx context.Context, scope hieradata.Scope) (*desired.State, Diagnostics) {
	s.options.Scope, s.options.Content.MustPin = scope, s.mustPin
	s.options.Content.Undeclare()
	s.cached.dropRemote()
	state, diagnostics := compile(ctx, &s.options, s.cached, nil)
	if state == nil {
		// An error in a file is found as it is parsed, and the next host must find it too.
		s.cached = newCache(&s.options)
	}
	return state, diagnostics
}
