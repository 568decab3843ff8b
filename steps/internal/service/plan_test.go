package service

import (
	"errors"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

func TestNotification(t *testing.T) {
	if !testhost.Enter(t, testhost.Systemd) {
		return
	}
	t.Run("reloads or restarts", func(t *testing.T) {
		f := newFixture(t)
		f.write(etc+"web.service", sleeper+"ExecReload=/bin/sh -c 'echo reload >>/run/web.log'\n")
		web := Service{Name: "web", OnChange: "reload"}
		f.changes(web, notified(), "")
		f.prints("systemctl is-active web", "inactive")

		f.Sh("systemctl start web")
		first := f.pid("web")
		f.changes(web, notified("/etc/web.conf"), "state: running -> reloaded")
		if f.pid("web") != first {
			t.Error("a reload replaced the process")
		}
		f.changes(web, notified("/etc/web.conf", etc+"web.service"), "state: running -> restarted")
		if f.pid("web") == first {
			t.Error("a changed unit file left the process")
		}
		for _, cause := range []step.Thing{{Type: step.PackageThing, Name: "web"}, {Type: step.PathThing, Name: "/etc/systemd/system"}} {
			f.changes(web, step.Turn{Notified: true, Causes: []step.Thing{cause}}, "state: running -> restarted")
		}
		f.prints("cat /run/web.log", "reload")
	})
	t.Run("is held back by validate", func(t *testing.T) {
		f := newFixture(t)
		f.write(etc+"guarded.service", sleeper+installable)
		guarded := Service{Name: "guarded", Running: new(true), Enabled: new(true), Command: "cat /run/guarded.conf"}
		err := f.fails(guarded, step.Turn{}, "cannot start guarded.service: validate failed")
		if !errors.Is(err, step.ErrUntouched) {
			t.Error("the error does not say that nothing was changed")
		}
		if !strings.Contains(outputOf(err), "No such file") {
			t.Errorf("the command's output is missing: %q", outputOf(err))
		}
		f.prints("systemctl is-enabled guarded || systemctl is-active guarded", "disabled\ninactive")

		f.Sh("systemctl start guarded")
		before := f.pid("guarded")
		_ = f.fails(guarded, notified(), "cannot restart guarded.service: validate failed")
		_ = f.fails(Service{Name: "guarded", OnChange: "reload"}, notified(), "no way to reload")
		if f.pid("guarded") != before {
			t.Error("the service was restarted")
		}
		f.write("/run/guarded.conf", "")
		f.changes(guarded, notified(), "enabled: false -> true, state: running -> restarted")
	})
	t.Run("brings back what its restart took down", func(t *testing.T) {
		f := newFixture(t)
		f.write(etc+"fragile.service", sleeper+"ExecStartPre=/bin/test ! -e /run/fragile.bad\n")
		f.Sh("systemctl start fragile; touch /run/fragile.bad")
		fragile := Service{Name: "fragile"}
		_ = f.fails(fragile, notified(), "cannot restart")
		f.Sh("rm /run/fragile.bad")
		f.changes(fragile, notified(), "state: failed -> running")
		f.Sh("systemctl is-active fragile; systemctl stop fragile")
		f.changes(fragile, notified(), "")
	})
}

func TestChangedUnitFiles(t *testing.T) {
	if !testhost.Enter(t, testhost.Systemd) {
		return
	}
	f := newFixture(t)
	const reloadable = sleeper + "ExecReload=/bin/true\n"
	edited := Service{Name: "edited", Running: new(true), OnChange: "reload"}
	f.write(etc+"edited.service", reloadable)
	f.Sh("systemctl start edited")
	before := f.pid("edited")

	f.write(etc+"edited.service", reloadable+"Nice=1\n")
	f.converges(edited, "unit file: changed on disk -> reread")
	f.prints("systemctl show --value -p Nice edited", "1")
	if f.pid("edited") != before {
		t.Error("an edit by hand restarted the service")
	}

	f.write(etc+"edited.service", reloadable+"Nice=2\n")
	// As in a later pass, after a command has edited the file.
	f.changes(edited, step.Turn{Notified: true, Applied: true}, "unit file: changed on disk -> reread, state: running -> restarted")
	f.prints("ps -o nice= -p "+f.pid("edited"), "2")

	f.write(etc+"edited.service.d/nice.conf", "[Service]\nNice=3\n")
	if err := Kind().Trigger.Do(t.Context(), f.Host.Host); err != nil {
		t.Fatal(err)
	}
	f.prints("systemctl show --value -p Nice edited", "3")
	f.changes(edited, step.Turn{}, "")

	f.write(etc+"broken.service", "[Service]\nType=simple\n")
	_ = f.fails(Service{Name: "broken", Running: new(true)}, step.Turn{}, "bad unit file setting")
}

func TestOneshot(t *testing.T) {
	if !testhost.Enter(t, testhost.Systemd) {
		return
	}
	oneshot := func(name string) string {
		return "[Service]\nType=oneshot\nExecStart=/bin/sh -ec 'echo run >>/run/" + name + ".log; test ! -e /run/" + name + ".bad'\n"
	}
	t.Run("runs once a boot, and when notified", func(t *testing.T) {
		f := newFixture(t)
		f.write(etc+"once.service", oneshot("once"))
		once := Service{Name: "once", Running: new(true)}
		f.converges(once, "state: stopped -> running")
		f.changes(Service{Name: "once"}, notified(), "")
		f.changes(once, notified(), "state: stopped -> running")
		_ = f.Memo.Set("ran once.service", "an earlier boot") // it is only a map
		f.converges(once, "state: stopped -> running")
		f.prints("wc -l </run/once.log", "3")

		f.write("/run/once.bad", "")
		_ = f.fails(once, notified(), "it failed")
		_ = f.fails(once, step.Turn{}, "it failed")
	})
	t.Run("is not repeated after systemd ran it", func(t *testing.T) {
		f := newFixture(t)
		f.write(etc+"booted.service", oneshot("booted")+installable)
		f.Sh("systemctl enable --now booted")
		f.changes(Service{Name: "booted", Running: new(true)}, step.Turn{}, "")
	})
	t.Run("that remains is like any service", func(t *testing.T) {
		f := newFixture(t)
		f.write(etc+"remains.service", oneshot("remains")+"RemainAfterExit=yes\n")
		remains := Service{Name: "remains", Running: new(true)}
		f.converges(remains, "state: stopped -> running")
		f.Sh("systemctl stop remains")
		f.converges(remains, "state: stopped -> running")
		f.prints("wc -l </run/remains.log", "2")
	})
}
