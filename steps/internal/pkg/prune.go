package pkg

import (
	"context"
	"fmt"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

func prune(orphan step.Orphan) step.Step {
	if !orphan.Created {
		return nil
	}
	return pruneStep{&Package{Name: orphan.Thing.Name, Absent: true}}
}

// A pruneStep removes a package, unless something has come to rely on it.
type pruneStep struct{ removal *Package }

func (l pruneStep) Check(ctx context.Context, host *step.Host, turn step.Turn) (step.Change, error) {
	s, err := systemOf(host, turn.Memo)
	if err != nil {
		return step.Change{}, err
	}
	all, err := s.installed(ctx)
	name := l.removal.name()
	if err != nil || !all.find(name).present() {
		return step.Change{}, err
	}
	if all.find(name).held {
		host.Warn(name + " stays installed, because it is on hold")
		return step.Change{}, nil
	}
	for _, thing := range host.Declared() {
		if thing.Type == step.PackageThing && all.isOnlyProvidedBy(thing.Name, name) {
			host.Warn(name + " stays installed, because it provides " + thing.Name + ", which a step declares")
			return step.Change{}, nil
		}
	}
	dependents, err := s.dependents(ctx, []string{name})
	if err != nil {
		return step.Change{}, fmt.Errorf("cannot tell what needs %s: %w", name, err)
	}
	if len(dependents) > 0 {
		host.Warn(name + " stays installed, because it is needed by " + strings.Join(dependents, ", "))
		return step.Change{}, nil
	}
	return l.removal.Check(ctx, host, turn)
}
