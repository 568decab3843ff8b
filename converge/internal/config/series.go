package config

import (
	"context"
	"maps"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/hieradata"
	"github.com/hpt-agent/hpt-agent/internal/content"
)

// A Series compiles one tree for host after host, and parses each of its files
// once. A warning about a file as such comes only with the first host that reads
// it. A Series is not safe for concurrent use.
type Series struct {
	options Options
	// mustPin is the store's own setting, which a host in a ring tightens.
	mustPin bool
	// last is nil after an error, since a fault in a file is found as it is parsed.
	last *compiler
}

// NewSeries ignores the scope in options.
func NewSeries(options Options) *Series {
	return &Series{options: options, mustPin: options.Content.MustPin}
}

// Compile is the function Compile, for one scope.
func (s *Series) Compile(ctx context.Context, scope hieradata.Scope) (*desired.State, Diagnostics) {
	s.options.Scope, s.options.Content.MustPin = scope, s.mustPin
	s.options.Content.Undeclare()
	if next := newCompiler(ctx, s.options); s.last == nil {
		s.last = next
	} else {
		s.last.restart(next)
	}
	compiled, diagnostics := s.last.run()
	if compiled == nil {
		s.last = nil
	}
	return compiled, diagnostics
}

// restart makes c into next, apart from what depends on the files alone. It
// must stay at its address, which its prepared expressions hold.
func (c *compiler) restart(next *compiler) {
	next.kinds, next.blocks, next.evaluator = c.kinds, c.blocks, c.evaluator
	next.prepared, next.nested, next.quoted = c.prepared, c.nested, c.quoted
	next.files, next.templates, next.texts = local(c.files), local(c.templates), local(c.texts)
	next.present, next.folders = local(c.present), local(c.folders)
	next.earlier = c.mainHierarchy(c.Offline).Hiera
	next.evaluator.Restart()
	*c = *next
}

// local drops remote content, since a resolver may lead elsewhere on another host.
func local[T any](cache map[content.Ref]T) map[content.Ref]T {
	maps.DeleteFunc(cache, func(ref content.Ref, _ T) bool { return ref.Remote() })
	return cache
}
