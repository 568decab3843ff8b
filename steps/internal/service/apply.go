package service

import (
	"cmp"
	"context"
	"fmt"

	"github.com/hpt-agent/hpt-agent/internal/proc"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

func (s *Service) apply(ctx context.Context, host *step.Host, turn step.Turn, todo plan) error {
	if _, err := connectToChange(ctx, host); err != nil {
		return err
	}
	unmasks := todo.unmask
	if todo.reread || todo.unmask {
		var err error
		if todo, err = s.rereadAndReplan(ctx, host, turn, todo); err != nil {
			return err
		}
	}
	switch {
	case todo.job == none && len(todo.sockets) == 0:
		return recordAndRelink(ctx, host, turn.Memo, todo)
	case todo.job == stop:
		// Once it is masked, systemd no longer knows how to stop it gently.
		if err := runOrDefer(ctx, host, todo); err != nil {
			return err
		}
		return recordAndRelink(ctx, host, turn.Memo, todo)
	}
	if s.Command != "" {
		if _, err := host.Proc.Run(ctx, proc.Command{Script: []byte(s.Command)}); err != nil {
			err = fmt.Errorf("cannot %s %s: validate failed: %w", cmp.Or(todo.job, restart), todo.unit.name, err)
			if unmasks {
				return err
			}
			return step.Untouched(err)
		}
	}
	if err := recordAndRelink(ctx, host, turn.Memo, todo); err != nil {
		return err
	}
	return s.startOrRefresh(ctx, host, turn, todo)
}

// recordAndRelink records what the step is about to turn on or has stopped, and relinks.
func recordAndRelink(ctx context.Context, host *step.Host, memo step.Memo, todo plan) error {
	if err := loadSwitches(memo, todo.unit).with(todo).store(memo, todo.unit); err != nil {
		return err
	}
	if err := relink(ctx, host, todo); err != nil || !todo.disable {
		return err
	}
	rest := loadSwitches(memo, todo.unit)
	rest.enabled = false
	return rest.store(memo, todo.unit)
}

// rereadAndReplan lets systemd see the unit as its files have it, and plans again.
func (s *Service) rereadAndReplan(ctx context.Context, host *step.Host, turn step.Turn, provisional plan) (plan, error) {
	m, err := connectToChange(ctx, host)
	if err == nil && provisional.unmask {
		err = unmask(ctx, m, provisional.unit.name)
	}
	if err == nil {
		err = rereadUnitFiles(ctx, host)
	}
	if err != nil {
		return plan{}, err
	}
	if provisional.job == restart {
		// A reload would not do, though systemd has now forgotten why.
		restarting := *s
		restarting.OnChange = "restart"
		s = &restarting
	}
	turn.Applied = true
	todo, err := s.plan(ctx, host, turn)
	if err == nil && todo.unmask {
		err = fmt.Errorf("cannot unmask %s: %s masks it, and is not a mask that systemd removes", todo.unit.name, todo.unit.file)
	}
	return todo, err
}

// startOrRefresh starts or refreshes the unit, and records what later runs must know.
func (s *Service) startOrRefresh(ctx context.Context, host *step.Host, turn step.Turn, todo plan) error {
	u := todo.unit
	if todo.job == none {
		return refreshBehindSockets(ctx, host, turn, todo)
	}
	if u.isSocket() && turn.Notified { // a generator may have new settings for it
		if err := rereadUnitFiles(ctx, host); err != nil {
			return err
		}
	}
	if s.running() == nil && todo.job != reload {
		if err := interrupted.set(turn.Memo, u); err != nil {
			return err
		}
	}
	if err := refreshBehindSockets(ctx, host, turn, todo); err != nil {
		return err
	}
	if u.oneshot {
		if err := ran.set(turn.Memo, u); err != nil {
			return err
		}
	}
	if s.Status == "restarted" {
		if err := turn.Memo.Set(restartedKey(turn), u.name); err != nil {
			return err
		}
	}
	return interrupted.clear(turn.Memo, u)
}
