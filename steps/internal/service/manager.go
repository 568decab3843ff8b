package service

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	systemd "github.com/coreos/go-systemd/v22/dbus"
	"github.com/godbus/dbus/v5"

	"github.com/hpt-agent/hpt-agent/internal/proc"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

const (
	systemBus     = "unix:path=/run/dbus/system_bus_socket"
	privateSocket = "unix:path=/run/systemd/private"

	connectLimit = 20 * time.Second
	readLimit    = time.Minute
)

// A manager is the host's table of units: one connection to systemd, and the
// units that were read through it.
type manager struct {
	*systemd.Conn
	// raw is the same connection, for the methods that Conn lacks.
	raw    *dbus.Conn
	hangUp context.CancelFunc
	units  map[string]*unit
	// fileStates is nil until listFileStates.
	fileStates map[string]string
}

// connect returns the host's manager. It connects anew if the bus went away,
// which restarting dbus makes it do.
func connect(ctx context.Context, host *step.Host) (*manager, error) {
	load := func() (*manager, error) {
		if !proc.SystemdRuns() {
			return nil, errors.New("cannot manage units: systemd is not running on this host; leave the step out here with when")
		}
		m, err := dial(ctx, systemBus)
		if err != nil && os.Geteuid() == 0 {
			m, err = dial(ctx, privateSocket)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot connect to systemd: %w", err)
		}
		return m, nil
	}
	m, err := step.Table(host, load)
	if err == nil && !m.Connected() {
		host.InvalidateCache()
		return step.Table(host, load)
	}
	return m, err
}

// connectToChange refuses anyone but root, for whom systemd would ask polkit.
func connectToChange(ctx context.Context, host *step.Host) (*manager, error) {
	if os.Geteuid() != 0 {
		return nil, errors.New("cannot change units: only root may; run the agent as root")
	}
	return connect(ctx, host)
}

// dial gives up when ctx ends, but its connection outlives ctx, because later
// steps use it too.
func dial(ctx context.Context, address string) (*manager, error) {
	ctx, cancel := context.WithTimeout(ctx, connectLimit)
	defer cancel()
	life, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	keep := context.AfterFunc(ctx, hangUp)

	m := &manager{hangUp: hangUp, units: map[string]*unit{}}
	var err error
	m.Conn, err = systemd.NewConnection(func() (*dbus.Conn, error) {
		conn, err := dbus.Dial(address, dbus.WithContext(life))
		if err == nil {
			err = conn.Auth([]dbus.Auth{dbus.AuthExternal(strconv.Itoa(os.Geteuid()))})
		}
		if err == nil && address == systemBus {
			err = conn.Hello()
		}
		if m.raw == nil {
			m.raw = conn
		}
		return conn, err
	})
	if !keep() {
		err = fmt.Errorf("no answer: %w", context.Cause(ctx))
	}
	if err != nil {
		hangUp()
		return nil, err
	}
	return m, nil
}

// Close ends the connection.
func (m *manager) Close() error {
	m.Conn.Close()
	m.hangUp()
	return nil
}

func (m *manager) call(ctx context.Context, method, name string) *dbus.Call {
	object := m.raw.Object("org.freedesktop.systemd1", "/org/freedesktop/systemd1")
	return object.CallWithContext(ctx, "org.freedesktop.systemd1.Manager."+method, 0, name)
}

// rereadUnitFiles is systemctl daemon-reload. Where systemd is not running, as
// while an image is built, it will read them when it starts.
func rereadUnitFiles(ctx context.Context, host *step.Host) error {
	if !proc.SystemdRuns() {
		return nil
	}
	m, err := connectToChange(ctx, host)
	if err != nil {
		return err
	}
	clear(m.units)
	m.fileStates = nil
	if err := m.ReloadContext(ctx); err != nil {
		return fmt.Errorf("cannot make systemd reread its unit files: %w", err)
	}
	return nil
}

// errorName returns the D-Bus name of an error that systemd sent, or "".
func errorName(err error) string {
	sent, _ := errors.AsType[dbus.Error](err)
	return sent.Name
}
