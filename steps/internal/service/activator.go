package service

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// An activator is a unit that starts another on demand: a socket, a timer, a path
// unit or an automount.

// socketName returns the name that a service's socket has by default, or "".
func socketName(unit string) string {
	if name, isService := strings.CutSuffix(unit, ".service"); isService {
		return name + ".socket"
	}
	return ""
}

// activators returns the units that start u, in whatever state they are.
func activators(ctx context.Context, host *step.Host, u *unit) ([]*unit, error) {
	names := u.triggeredBy
	// With Accept=yes, a socket serves in the place of the service of its name, through
	// an instance for each connection. systemd records no relation between the two.
	if sameName := socketName(u.name); sameName != "" && !slices.Contains(names, sameName) {
		names = append(slices.Clone(names), sameName)
	}
	var found []*unit
	for _, name := range names {
		other, err := lookUp(ctx, host, name)
		if err != nil {
			return nil, err
		}
		if other.accepts || slices.Contains(u.triggeredBy, name) {
			found = append(found, other)
		}
	}
	return found, nil
}

// refuseActivators fails a step that is to keep u stopped while something would
// start it again. A masked unit cannot be started.
func (s *Service) refuseActivators(ctx context.Context, host *step.Host, u *unit) error {
	if !is(s.running(), false) || s.undoes {
		return nil
	}
	all, err := activators(ctx, host, u)
	if err != nil {
		return err
	}
	unstartable := u.loadState == "not-found" || is(s.Masked, true) || u.masked() && !is(s.Masked, false)
	for _, other := range all {
		if !other.up() || unstartable && !other.accepts {
			continue
		}
		declared := stepFor(host, other)
		switch {
		case declared != nil && (declared.Absent || is(declared.running(), false)):
		case other.isSocket():
			return fmt.Errorf("cannot keep %s stopped: %s is active, and starts it for any connection; "+
				"give that a service step with running = false, or leave running out here", u.name, other.name)
		case declared == nil || !is(declared.running(), true) && !is(declared.Enabled, true):
			// A job that is to run only on its timer is commonly written as a stopped service.
			return fmt.Errorf("cannot keep %s stopped: %s is active, and would start it again; "+
				"give that a service step with running = false, or with running = true if it is meant to", u.name, other.name)
		}
	}
	return nil
}

// stepFor returns the config's step for u, or nil.
func stepFor(host *step.Host, u *unit) *Service {
	return keptBy(host.ClaimedBy(step.Thing{Type: step.UnitThing, Name: u.name}))
}

// keptBy returns the state in which a step keeps a unit, or nil if it keeps none.
func keptBy(s step.Step) *Service {
	if keeper, ok := s.(Keeper); ok {
		return keeper.Keeps()
	}
	declared, _ := s.(*Service)
	return declared
}

func (u *unit) isSocket() bool { return path.Ext(u.name) == ".socket" }
