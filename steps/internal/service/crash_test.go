package service

import (
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

// A mortal is a service that exits, when it is told to, with the status of the test's choosing.
// Like Java, it answers a request to stop with 143.
type mortal struct {
	*fixture
	step Service
}

func newMortal(t *testing.T, name, more string) mortal {
	m := mortal{newFixture(t), Service{Name: name, Running: new(true)}}
	m.write("/run/"+name+".sh", "trap 'exit 143' TERM; trap 'exit 1' USR1; trap 'exit 0' USR2; sleep infinity & wait\n")
	m.write(etc+name+".service", "[Service]\nExecStart=/bin/sh /run/"+name+".sh\n"+more)
	m.finds("")
	return m
}

// ends signals the service, and waits until systemd has logged what became of it.
func (m mortal) ends(signal, until string) {
	m.Sh("pid=" + m.pid(m.step.Name) + "; unit=" + m.step.Name + "; kill -" + signal + ` $pid
		while [ "$(systemctl show --value -p MainPID $unit)" = $pid ] || [ "$(systemctl show --value -p SubState $unit)" != ` + until + ` ]; do sleep 0.1; done
		journalctl --sync`)
}

// finds gives the step its turn, and wants no crash, a "first" or a "repeated" one.
func (m mortal) finds(want string) {
	m.Helper()
	m.InvalidateCache()
	change, err := m.step.Check(m.Context(), m.Host.Host, step.Turn{Memo: m.Turn(&m.step).Memo})
	got := ""
	if change.Crash != nil {
		got = map[bool]string{false: "first", true: "repeated"}[change.Crash.Repeated]
	}
	if err == nil && change.Apply != nil {
		err = change.Apply(m.Context())
	} else if err == nil && change.Record != nil {
		err = change.Record()
	}
	if err != nil || got != want {
		m.Fatalf("got the crash %q (%+v) and %v, want %q", got, change.Crash, err, want)
	}
}

func TestACrashIsToldFromAStop(t *testing.T) {
	if !testhost.Enter(t, testhost.Systemd) {
		return
	}
	t.Run("without Restart=", func(t *testing.T) {
		m := newMortal(t, "mortal", "")
		m.Sh("systemctl stop mortal")
		m.prints("systemctl is-active mortal", "failed")
		m.finds("")
		m.ends("USR1", "failed")
		m.finds("first")
		m.prints("systemctl is-active mortal", "active")
		m.finds("")
		m.ends("KILL", "failed")
		m.finds("repeated")
	})
	t.Run("with Restart=", func(t *testing.T) {
		m := newMortal(t, "phoenix", "Restart=always\nRestartSec=0\n")
		m.ends("USR1", "running")
		m.finds("first")
		m.finds("")
		m.Sh("systemctl restart phoenix")
		m.finds("")
		m.ends("USR1", "running")
		m.finds("repeated")
	})
	t.Run("while systemd waits to restart it", func(t *testing.T) {
		m := newMortal(t, "sluggard", "Restart=on-failure\nRestartSec=1h\n")
		m.ends("USR1", "auto-restart")
		m.finds("first")
		m.finds("")
	})
	t.Run("with a success that systemd forgets", func(t *testing.T) {
		m := newMortal(t, "quitter", "SuccessExitStatus=143\n")
		m.Sh("systemctl stop quitter; journalctl --sync")
		m.finds("")
		m.ends("USR2", "dead")
		m.finds("first")
	})
}

func TestAWorkerThatMakesWayHasNotCrashed(t *testing.T) {
	for last, want := range map[ending]bool{
		{lasted: shortLife}: true, {result: "timeout"}: true, {lasted: shortLife / 10}: false, {lasted: shortLife, result: "exit-code"}: false,
	} {
		if last.wasRoutine() != want {
			t.Errorf("%+v: want routine = %t", last, want)
		}
	}
}
