package service

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

func TestUnitsThatDoNotComeUp(t *testing.T) {
	if !testhost.Enter(t, testhost.Systemd) {
		return
	}
	const dies = "[Service]\nExecStart=/bin/sh -c 'echo port is taken; exit 3'\n"
	for _, test := range []struct{ name, file, err, journal string }{
		{"dies", dies, "did not stay up (failed, with the result exit-code)", "port is taken"},
		{"loops", "[Unit]\nStartLimitIntervalSec=0\n" + dies + "Restart=always\nRestartSec=0\n", "did not stay up", "port is taken"},
		{"exits", "[Service]\nExecStart=/bin/true\n", "did not stay up (stopped", "exits.service"},
		{"no-program", "[Service]\nExecStart=/no/such/program\n", "did not stay up", "/no/such/program"},
		{"never-ready", dies + "Type=notify\n", "it failed", "port is taken"},
		{"conditional", "[Unit]\nConditionPathExists=/no/such\n" + sleeper, "condition", "/no/such"},
		{"needy", "[Unit]\nRequires=never-ready.service\nAfter=never-ready.service\n" + sleeper, "a unit that it requires failed", "Dependency failed"},
	} {
		newFixture(t).write(etc+test.name+".service", test.file)
		t.Run(test.name, func(t *testing.T) {
			f := newFixture(t)
			err := f.fails(Service{Name: test.name, Running: new(true)}, step.Turn{}, test.err)
			f.Sh("systemctl stop " + test.name)
			if !strings.Contains(outputOf(err), test.journal) {
				t.Errorf("got the journal %q, want %q in it", outputOf(err), test.journal)
			}
		})
	}
}

func TestUnitsThatKeptCrashing(t *testing.T) {
	if !testhost.Enter(t, testhost.Systemd) {
		return
	}
	const untilFixed = "[Service]\nExecStart=/bin/sh -ec 'test -e /run/%N.fixed; exec sleep infinity'\nRestart=always\n"

	t.Run("waiting to restart", func(t *testing.T) {
		f := newFixture(t)
		f.write(etc+"waits.service", untilFixed+"RestartSec=1h\n")
		f.Sh("systemctl start waits")
		await(f, "waits", "SubState", "auto-restart")
		f.converges(Service{Name: "waits", Running: new(false)}, "state: crashed -> stopped")
		f.Sh("systemctl start waits")
		await(f, "waits", "SubState", "auto-restart")
		f.write("/run/waits.fixed", "")
		f.converges(Service{Name: "waits", Running: new(true)}, "state: crashed -> restarted")
		f.prints("systemctl is-active waits", "active")
	})
	t.Run("past the start limit", func(t *testing.T) {
		f := newFixture(t)
		f.write(etc+"limited.service", "[Unit]\nStartLimitIntervalSec=1h\nStartLimitBurst=1\n"+untilFixed)
		f.Sh("systemctl start limited")
		await(f, "limited", "ActiveState", "failed")
		f.Sh("touch /run/limited.fixed; ! systemctl start limited")
		f.changes(Service{Name: "limited", Running: new(false)}, step.Turn{}, "")
		f.converges(Service{Name: "limited", Running: new(true)}, "state: failed -> running")
		f.prints("systemctl is-active limited", "active")
	})
}

func TestOtherUnitTypes(t *testing.T) {
	if !testhost.Enter(t, testhost.Systemd) {
		return
	}
	t.Run("timer", func(t *testing.T) {
		f := newFixture(t)
		f.write(etc+"tick.service", sleeper)
		f.write(etc+"tick.timer", "[Timer]\nOnActiveSec=1d\n[Install]\nWantedBy=timers.target\n")
		f.converges(Service{Name: "tick.timer", Enabled: new(true), Running: new(true)}, "enabled: false -> true, state: stopped -> running")
		f.prints("systemctl is-active tick.timer tick.service", "active\ninactive")
	})
	t.Run("socket", func(t *testing.T) {
		f := newFixture(t)
		f.write(etc+"door.service", sleeper)
		f.write(etc+"door.socket", "[Socket]\nListenStream=/run/door.sock\n")
		door := Service{Name: "door.socket", Running: new(true)}
		f.converges(door, "state: stopped -> running")
		f.changes(door, notified(), "state: running -> restarted")
		f.prints("systemctl is-active door.socket door.service", "active\ninactive")

		f.Sh("systemctl start door.service")
		f.changes(door, notified(), "state: running -> restarted")
		f.prints("systemctl is-active door.socket door.service", "active\nactive")
	})
}

func TestStartThatHangs(t *testing.T) {
	if !testhost.Enter(t, testhost.Systemd) {
		return
	}
	f := newFixture(t)
	f.write(etc+"hangs.service", sleeper+"Type=notify\nTimeoutStartSec=infinity\n")
	f.Sh("systemctl start --no-block hangs")
	defer f.Sh("systemctl stop hangs")
	await(f, "hangs", "ActiveState", "activating")
	hangs := Service{Name: "hangs", Running: new(true)}
	change, err := hangs.Check(t.Context(), f.Host.Host, step.Turn{Memo: f.Memo})
	if err != nil || change.Apply == nil || change.Fresh {
		t.Fatalf("waiting for an earlier start is a change, but refreshes nothing: got %+v, %v", change, err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
	defer cancel()
	if err := change.Apply(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want the deadline", err)
	}
}

func TestUnitWhoseNameLooksLikeAnOption(t *testing.T) {
	if !testhost.Enter(t, testhost.Systemd) {
		return
	}
	f := newFixture(t)
	f.write(etc+"--version.service", "[Service]\nExecStart=/bin/false\n")
	if err := f.fails(Service{Name: "--version", Running: new(true)}, step.Turn{}, "cannot start --version.service"); !strings.Contains(outputOf(err), "--version.service: Failed") {
		t.Errorf("want the unit's journal, got %q", outputOf(err))
	}
}

func await(f *fixture, unit, property, value string) {
	f.Sh("timeout 60 sh -c 'until systemctl show -p " + property + " " + unit + " | grep -q " + value + "; do sleep 0.1; done'")
}
