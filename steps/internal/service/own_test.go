package service

import (
	"context"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

func TestJobsOnTheAgentsOwnUnit(t *testing.T) {
	if !testhost.Enter(t, testhost.Systemd) {
		return
	}
	f := newFixture(t)
	// Like the agent, it takes its time to stop.
	f.write(etc+"own.service", sleeper+"ExecStop=/bin/sleep infinity\n")
	t.Setenv("INVOCATION_ID", f.Sh("systemctl start own; systemctl show --value -p InvocationID own"))
	var deferred []func(context.Context, bool) error
	f.Defer = func(work step.Deferred) { deferred = append(deferred, work) }
	f.changes(Service{Name: "own", Running: new(false)}, step.Turn{}, "state: running -> stopped")
	f.changes(Service{Name: "own"}, notified(), "state: running -> restarted")
	stop, restart := deferred[0], deferred[1]

	wantAfter := func(work func(context.Context, bool) error, succeeded bool, job string) {
		t.Helper()
		if err := work(t.Context(), succeeded); err != nil {
			t.Fatal(err)
		}
		f.prints("systemctl list-jobs --no-legend own.service | awk '{print $3}'", job)
	}
	wantAfter(stop, false, "")
	wantAfter(stop, true, "stop")
	wantAfter(restart, true, "stop")
	f.Sh("systemctl kill --signal KILL own")
}
