package service

import (
	"context"
	"errors"
	"fmt"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// This file is for kinds that write a unit's files, and leave its state to a Service.

// A Keeper is a step of another kind that claims a unit, and keeps it as its Service says.
type Keeper interface {
	Keeps() *Service
}

// UnitName returns a unit's name with its suffix, or says why it cannot be one.
func UnitName(name string) (string, error) {
	if fault := nameProblem(name); fault != "" {
		return withSuffix(name), errors.New(fault)
	}
	return withSuffix(name), nil
}

// CheckRedefined is Check for a unit whose files will have changed by the time of Apply.
// That has systemd reread them first. It is converged if there is no more to do than that.
func (s *Service) CheckRedefined(ctx context.Context, host *step.Host, turn step.Turn) (step.Change, error) {
	u, err := lookUp(ctx, host, s.unitName())
	if err != nil {
		return step.Change{}, err
	}
	defer func(was bool) { u.outdated = was }(u.outdated)
	u.outdated, turn.Applied = true, false
	todo, err := s.plan(ctx, host, turn)
	if err != nil || s.Enabled == nil && s.Running == nil && todo.job == none && todo.sockets == nil {
		return step.Change{}, err
	}
	return s.Check(ctx, host, turn)
}

// activeTimers is the host's table of the names of those that are loaded and active.
type activeTimers map[string]bool

// IsTimerOn reports whether a timer is active, and linked for the next boot. It costs one
// call for all timers, where a Check costs several for each.
func IsTimerOn(ctx context.Context, host *step.Host, name string) (bool, error) {
	m, err := connect(ctx, host)
	if err != nil {
		return false, err
	}
	active, err := step.Table(host, func() (*activeTimers, error) {
		ctx, cancel := context.WithTimeout(ctx, readLimit)
		defer cancel()
		timers, err := m.ListUnitsByPatternsContext(ctx, []string{"active"}, []string{"*.timer"})
		if err != nil {
			return nil, fmt.Errorf("cannot ask systemd about its timers: %w", err)
		}
		names := activeTimers{}
		for _, timer := range timers {
			names[timer.Name] = timer.LoadState == "loaded"
		}
		return &names, nil
	})
	if err != nil {
		return false, err
	}
	_, unlinked := host.FS.Lstat("/etc/systemd/system/timers.target.wants/" + name)
	return (*active)[name] && unlinked == nil, nil
}
