package service

import (
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

func TestClaimsTheUnitWithItsSuffix(t *testing.T) {
	for name, want := range map[string]string{
		"nginx": "nginx.service", "nginx.service": "nginx.service", "php8.2-fpm": "php8.2-fpm.service",
		"backup.timer": "backup.timer", "wg-quick@wg0": "wg-quick@wg0.service", "-.mount": "-.mount",
	} {
		got := (&Service{Name: name}).Footprint().Claims
		if len(got) != 1 || got[0] != (step.Thing{Type: step.UnitThing, Name: want}) {
			t.Errorf("%s claims %v, want the unit %s", name, got, want)
		}
	}
}

func TestWhichPathsMatter(t *testing.T) {
	for _, test := range []struct {
		path             string
		rereads, watched bool
	}{
		{etc + "app@a.service", true, true},
		{"/lib/systemd/system/app@.service", true, true},
		{etc + "app@.service.d/limits.conf", true, true},
		{"/run/systemd/system/app@a.service.d/limits.conf", true, true},
		{etc + "app@a.service.d", true, true},
		{etc + "app@a.service.d/README", true, false},
		{etc + "app@b.service", true, false},
		{etc + "app.service", true, false},
		{etc + "app@a.timer", true, false},
		{etc + "multi-user.target.wants/app@a.service", true, false},
		{"/etc/systemd/system", true, false},
		{"/etc/systemd", true, false},
		{etc + "other.service.d", true, false},
		{"/srv/systemd", false, false},
		{"/etc/systemd/system.conf", false, false},
		{"/etc/systemd/user/app@a.service", false, false},
		{"/srv/app@a.service", false, false},
	} {
		thing := step.Thing{Type: step.PathThing, Name: test.path}
		if got := Kind().Trigger.TriggeredBy(thing); got != test.rereads {
			t.Errorf("%s: makes systemd reread = %t", test.path, got)
		}
		if got := (&Service{Name: "app@a"}).watches(thing); got != test.watched {
			t.Errorf("%s: watched = %t", test.path, got)
		}
	}
}
