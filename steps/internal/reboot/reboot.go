// Package reboot is the reboot kind. It decides whether the host needs a reboot, and asks
// systemd for one after the run. When a reboot is allowed is not its to know.
package reboot

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/proc"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// timer starts the reboot a moment after the run, so that the agent can print its report and end.
const timer = "hpt-agent-reboot"

// Kind returns the reboot kind.
func Kind() *step.Kind {
	return &step.Kind{
		Name:    "reboot",
		Doc:     "Reboots the host after the run, when notified or when the system asks for it. It is always disruptive.",
		New:     func() step.Declared { return &Reboot{} },
		EndsRun: true,
	}
}

// Reboot reboots the host.
type Reboot struct {
	WhenRequired bool `hpt:"when_required" doc:"Also reboot when the system asks for it, as after the upgrade of a kernel."`
}

// Footprint is empty, since a reboot manages nothing.
func (*Reboot) Footprint() step.Footprint { return step.Footprint{} }

// Check says whether a reboot is due.
func (r *Reboot) Check(ctx context.Context, host *step.Host, turn step.Turn) (step.Change, error) {
	if turn.Applied {
		return step.Change{}, nil // the reboot follows the run
	}
	boot, err := currentBoot()
	if err != nil {
		return step.Change{}, err
	}
	// Only the last turn knows of all upgrades, and only it can act.
	var asked request
	if r.WhenRequired && turn.Last {
		if asked, err = systemRequest(ctx, host, turn.Memo, boot); err != nil {
			return step.Change{}, err
		}
	}
	now := moment{boot: boot, revision: host.Revision, request: asked.reason, notified: turn.Notified, retry: host.Retry}
	past := loadRecords(host, turn)
	own := past[turn.Address].seen(now)
	save := func(next record) func() error {
		return func() error { return errors.Join(past.save(turn, next), asked.remember(turn.Memo)) }
	}

	reason := own.reason(now)
	switch {
	case reason == "" && turn.Last:
		return step.Change{Record: save(own.quiet(now))}, nil
	case reason == "":
		return step.Change{}, nil
	case !proc.SystemdRuns() && !own.wouldLoop(now):
		return step.Change{}, errors.New("cannot reboot: systemd is not running on this host; leave the step out here with when")
	}
	change := step.Change{
		Action: step.Refresh, Diffs: []step.Diff{{Field: "host", From: reason, To: "rebooted"}},
		Routine: !own.isOwed(now), Record: save(own),
		Apply: func(context.Context) error {
			if os.Geteuid() != 0 {
				return errors.New("cannot reboot: only root may; run the agent as root")
			}
			if err := save(own.rebooting(now))(); err != nil {
				return err
			}
			host.Defer(func(ctx context.Context, succeeded bool) error {
				if !succeeded {
					return nil // the next run finds the reboot still due
				}
				return schedule(ctx, host)
			})
			return nil
		},
	}
	if own.wouldLoop(now) {
		change.Refusal = fmt.Sprintf(`the last reboot did not end the need for one (%s), so another would loop; mend the cause and push, or use "run --once --retry"`, reason)
	}
	return change, nil
}

func schedule(ctx context.Context, host *step.Host) error {
	output, err := host.Proc.Run(ctx, proc.Command{Argv: []string{
		"systemd-run", "--unit=" + timer, "--description=Reboot for hpt-agent", "--collect",
		"--on-active=5s", "--timer-property=AccuracySec=1s", "systemctl", "reboot",
	}})
	if err == nil {
		return nil
	}
	if _, inactive := host.Proc.Run(ctx, proc.Command{Argv: []string{"systemctl", "is-active", timer + ".timer"}}); inactive == nil {
		return nil // another step has asked already
	}
	return fmt.Errorf("cannot ask systemd for the reboot: %w%s", err, proc.Quote(strings.TrimSpace(output)))
}
