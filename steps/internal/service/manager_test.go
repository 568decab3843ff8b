package service

import (
	"os"
	"syscall"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

func TestWithoutSystemd(t *testing.T) {
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	f := newFixture(t)
	_ = f.fails(Service{Name: "ssh", Running: new(true)}, step.Turn{}, "systemd is not running on this host")
	if err := Kind().Trigger.Do(t.Context(), f.Host.Host); err != nil {
		t.Errorf("writing a unit file must work without systemd: %v", err)
	}
}

func TestConnection(t *testing.T) {
	if !testhost.Enter(t, testhost.Systemd) {
		return
	}
	t.Run("checking starts no process", func(t *testing.T) {
		f := newFixture(t)
		f.Proc = nil // any use would panic
		f.changes(Service{Name: "ssh", Enabled: new(true), Running: new(true), Command: "false"}, step.Turn{}, "")
	})
	t.Run("other users can check but not change", func(t *testing.T) {
		f := newFixture(t)
		f.write(etc+"forbidden.service", sleeper)
		if err := syscall.Seteuid(65534); err != nil {
			t.Fatal(err)
		}
		defer func() {
			if err := syscall.Seteuid(os.Getuid()); err != nil {
				t.Fatal(err)
			}
		}()
		f.changes(Service{Name: "forbidden", Running: new(false)}, step.Turn{}, "")
		_ = f.fails(Service{Name: "forbidden", Running: new(true)}, step.Turn{}, "only root may")
	})
	t.Run("the bus itself can be restarted", func(t *testing.T) {
		f := newFixture(t)
		before := f.pid("dbus")
		f.changes(Service{Name: "dbus"}, notified(), "state: running -> restarted")
		if f.pid("dbus") == before {
			t.Error("the process is the same")
		}
	})
	t.Run("root needs no bus", func(t *testing.T) {
		f := newFixture(t)
		f.write(etc+"busless.service", sleeper+installable)
		f.Sh("systemctl stop dbus.socket dbus.service")
		defer f.Sh("systemctl start dbus.socket dbus.service")
		f.converges(Service{Name: "busless", Enabled: new(true), Running: new(true)}, "enabled: false -> true, state: stopped -> running")
		f.prints("systemctl is-active busless dbus", "active\ninactive")
	})
}
