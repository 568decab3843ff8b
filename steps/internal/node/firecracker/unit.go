package firecracker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	systemd "github.com/coreos/go-systemd/v22/dbus"
	"github.com/godbus/dbus/v5"

	"github.com/hpt-agent/hpt-agent/internal/proc"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
)

// A supervisor keeps processes that outlive the agent. It is systemd, except in
// the tests that boot a guest, which would otherwise be emulated twice over.
type supervisor interface {
	// usable says why no unit could be started.
	usable(ctx context.Context) error
	start(ctx context.Context, u unit) error
	active(ctx context.Context, name string) (bool, error)
	// kill returns once the unit is gone, which it may have been already.
	kill(ctx context.Context, name string) error
	// log returns the last lines that the unit printed, if they can be had.
	log(ctx context.Context, host *step.Host, name string, since time.Time) string
}

type unit struct {
	name, description string
	argv              []string
	dir, socket       string
}

// systemdUnits connects for each request: a run that changes nothing makes none.
type systemdUnits struct{}

func withSystemd(ctx context.Context, work func(context.Context, *systemd.Conn) error) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	conn, err := systemd.NewWithContext(ctx)
	if err != nil {
		return fmt.Errorf("cannot connect to systemd: %w", err)
	}
	defer conn.Close()
	return work(ctx, conn)
}

func (systemdUnits) usable(ctx context.Context) error {
	switch {
	case !proc.SystemdRuns():
		return errors.New("systemd is not running (each machine runs in a unit)")
	case os.Geteuid() != 0:
		return errors.New("only root may start a machine (run the agent as root)")
	}
	return withSystemd(ctx, func(context.Context, *systemd.Conn) error { return nil })
}

// A command is an entry of ExecStart or ExecStop.
type command struct {
	Path          string
	Argv          []string
	IgnoreFailure bool
}

func commandProperty(name string, ignoreFailure bool, argv ...string) systemd.Property {
	literal := make([]string, len(argv))
	for i, argument := range argv {
		literal[i] = strings.ReplaceAll(argument, "$", "$$")
	}
	return systemd.Property{Name: name, Value: dbus.MakeVariant([]command{{argv[0], literal, ignoreFailure}})}
}

func (systemdUnits) start(ctx context.Context, u unit) error {
	properties := []systemd.Property{
		systemd.PropDescription(u.description),
		commandProperty("ExecStart", false, u.argv...),
		{Name: "WorkingDirectory", Value: dbus.MakeVariant(u.dir)},
		// A unit that stayed behind as failed would block its own name.
		{Name: "CollectMode", Value: dbus.MakeVariant("inactive-or-failed")},
		{Name: "TimeoutStopUSec", Value: dbus.MakeVariant(uint64((shutdownTime + 15*time.Second).Microseconds()))},
	}
	if agent, err := os.Executable(); err == nil {
		properties = append(properties, commandProperty("ExecStop", true, agent, stopArgument, u.socket))
	}
	return withSystemd(ctx, func(ctx context.Context, conn *systemd.Conn) error {
		done := make(chan string, 1)
		_, err := conn.StartTransientUnitContext(ctx, u.name, "fail", properties, done)
		if err == nil {
			err = awaitJob(ctx, done)
		}
		if err != nil {
			return fmt.Errorf("systemd did not start %s: %w", u.name, err)
		}
		return nil
	})
}

func awaitJob(ctx context.Context, done <-chan string) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case result := <-done:
		if result != "done" {
			return errors.New("its job ended as " + result)
		}
		return nil
	}
}

func stateOf(ctx context.Context, conn *systemd.Conn, name string) (systemd.UnitStatus, error) {
	units, err := conn.ListUnitsByNamesContext(ctx, []string{name})
	if err != nil {
		return systemd.UnitStatus{}, fmt.Errorf("cannot read the state of %s: %w", name, err)
	}
	if len(units) == 0 {
		return systemd.UnitStatus{ActiveState: "inactive"}, nil
	}
	return units[0], nil
}

func (systemdUnits) active(ctx context.Context, name string) (active bool, err error) {
	if !proc.SystemdRuns() {
		return false, nil
	}
	err = withSystemd(ctx, func(ctx context.Context, conn *systemd.Conn) error {
		status, err := stateOf(ctx, conn, name)
		active = status.ActiveState == "active" || status.ActiveState == "activating"
		return err
	})
	return active, err
}

// kill sends SIGKILL. Stopping the unit would wait for the guest's shutdown a second time.
func (systemdUnits) kill(ctx context.Context, name string) error {
	if !proc.SystemdRuns() {
		return nil
	}
	return withSystemd(ctx, func(ctx context.Context, conn *systemd.Conn) error {
		for {
			status, err := stateOf(ctx, conn, name)
			if err != nil || status.ActiveState == "inactive" || status.ActiveState == "failed" {
				return err
			}
			refusal := conn.KillUnitWithTarget(ctx, name, systemd.Main, int32(syscall.SIGKILL)) // it may just have ended
			if err := driver.Pause(ctx, 2*pollDelay); err != nil {
				return fmt.Errorf("cannot stop %s: %w", name, errors.Join(err, refusal))
			}
		}
	})
}

func (systemdUnits) log(ctx context.Context, host *step.Host, name string, since time.Time) string {
	_, _ = host.Proc.Run(ctx, proc.Command{Argv: []string{"journalctl", "--sync"}})
	printed, _ := host.Proc.Run(ctx, proc.Command{Argv: []string{
		"journalctl", "--quiet", "--no-pager", "--output=cat", "--lines=40", "--unit=" + name, "--since=@" + strconv.FormatInt(since.Unix(), 10),
	}})
	return printed
}
