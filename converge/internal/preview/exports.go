package preview

import (
	"context"
	"sync"

	"github.com/hpt-agent/hpt-agent/converge/internal/exports"
)

// A fleetExports is what the saved hosts export under one revision. They are known only once
// each host has been compiled, so the hosts that read any are compiled twice.
type fleetExports struct {
	mu     sync.Mutex
	byName map[string]exports.Values
	// complete is set between the two rounds.
	complete bool
}

// add takes a host's values by name. It ignores those of the second round.
func (f *fleetExports) add(host string, own map[string]string) {
	if f.complete {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.byName == nil {
		f.byName = map[string]exports.Values{}
	}
	for name, value := range own {
		if f.byName[name] == nil {
			f.byName[name] = exports.Values{}
		}
		f.byName[name][host] = value
	}
}

// readExports is config.Options.Exports.
func (p *previewer) readExports(_ context.Context, _, name string) (exports.Values, error) {
	if !p.exports.complete {
		p.readsExports = true
		return nil, nil
	}
	if values := p.exports.byName[name]; values != nil {
		return values, nil
	}
	return exports.Values{}, nil
}
