package service

import (
	"errors"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

func TestValidate(t *testing.T) {
	for _, test := range []struct {
		service Service
		want    string
	}{
		{Service{Name: `srv-my\x2ddata.mount`, Running: new(true)}, ""},
		{Service{Name: "a", Masked: new(true), Status: "stopped", Enabled: new(false)}, ""},
		{Service{Name: ""}, "name: must begin"},
		{Service{Name: ".timer"}, "name: must begin"},
		{Service{Name: "nginx*"}, "name: a unit's name cannot hold '*'"},
		{Service{Name: "/etc/systemd/system/a.service"}, "name: a unit's name cannot hold '/'"},
		{Service{Name: "getty@"}, "name: getty@.service is a template"},
		{Service{Name: strings.Repeat("a", 248)}, "name: a unit's name has at most 255"},
		{Service{Name: "a", Status: "started", Running: new(true)}, "status: "},
		{Service{Name: "a", Masked: new(true), Status: "restarted"}, "masked: "},
		{Service{Name: "a", Masked: new(true), Enabled: new(true)}, "masked: "},
	} {
		var got string
		if fault, ok := errors.AsType[*step.AttributeError](test.service.Validate()); ok {
			got = fault.Error()
		}
		if !strings.HasPrefix(got, test.want) || (got == "") != (test.want == "") {
			t.Errorf("%+v: got %q, want %q", test.service, got, test.want)
		}
	}
}

func TestLifeOfAService(t *testing.T) {
	if !testhost.Enter(t, testhost.Systemd) {
		return
	}
	f := newFixture(t)
	on := Service{Name: "life", Enabled: new(true), Running: new(true)}
	off := Service{Name: "life", Enabled: new(false), Running: new(false)}

	if err := f.fails(on, step.Turn{}, "unit life.service does not exist"); !errors.Is(err, step.ErrMissing) {
		t.Errorf("an earlier step could resolve %v, but it does not say so", err)
	}
	f.changes(off, step.Turn{}, "")

	f.write(etc+"life.service", sleeper+installable)
	change, err := on.Check(t.Context(), newFixture(t).Host.Host, step.Turn{Memo: f.Memo})
	if err != nil || !change.Fresh || change.Action != step.Update {
		t.Fatalf("a start must be a fresh update: got %+v, %v", change, err)
	}
	f.prints("systemctl is-enabled life || systemctl is-active life", "disabled\ninactive")

	f.converges(on, "enabled: false -> true, state: stopped -> running")
	f.prints("systemctl is-enabled life && systemctl is-active life", "enabled\nactive")
	f.converges(off, "enabled: true -> false, state: running -> stopped")
	f.prints("systemctl is-enabled life || systemctl is-active life", "disabled\ninactive")
}

func TestOlderStatusSpelling(t *testing.T) {
	if !testhost.Enter(t, testhost.Systemd) {
		return
	}
	f := newFixture(t)
	f.write(etc+"older.service", sleeper+"ExecReload=/bin/true\n")
	f.converges(Service{Name: "older", Status: "started"}, "state: stopped -> running")
	before := f.pid("older")
	f.converges(Service{Name: "older", Status: "restarted", OnChange: "reload"}, "state: running -> restarted")
	if f.pid("older") == before {
		t.Error("the process is the same")
	}
	f.converges(Service{Name: "older", Status: "stopped"}, "state: running -> stopped")
	// Starting counts as the restart of a new definition.
	f.converges(Service{Name: "older", Status: "restarted"}, "state: stopped -> running")
}
