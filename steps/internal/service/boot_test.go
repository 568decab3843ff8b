package service

import (
	"errors"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

func TestEnabled(t *testing.T) {
	if !testhost.Enter(t, testhost.Systemd) {
		return
	}
	enabled := func(name string, want bool) Service { return Service{Name: name, Enabled: &want} }

	t.Run("until reboot is not enabled", func(t *testing.T) {
		f := newFixture(t)
		f.write(vendor+"runtime.service", sleeper+installable)
		f.Sh("systemctl enable --runtime --no-reload runtime")
		f.converges(enabled("runtime", true), "enabled: until reboot -> true")
		f.Sh("test -L " + etc + "multi-user.target.wants/runtime.service")
		f.converges(enabled("runtime", false), "enabled: true -> false")
		f.prints("systemctl is-enabled runtime", "disabled")
	})
	t.Run("a link removed by hand is put back", func(t *testing.T) {
		f := newFixture(t)
		f.write(vendor+"unlinked@.service", sleeper+installable)
		f.converges(enabled("unlinked@a", true), "enabled: false -> true")
		f.Sh("rm " + etc + "multi-user.target.wants/unlinked@a.service")
		f.converges(enabled("unlinked@a", true), "enabled: false -> true")
		f.prints("systemctl is-enabled unlinked@a unlinked@b", "enabled\ndisabled")
	})
	t.Run("an alias is not switched off", func(t *testing.T) {
		f := newFixture(t)
		f.write(vendor+"real.service", sleeper+installable+"Alias=nick.service\n")
		f.Sh("systemctl enable real")
		f.converges(Service{Name: "nick", Enabled: new(true), Running: new(true)}, "state: stopped -> running")
		_ = f.fails(enabled("nick", false), step.Turn{}, `use name = "real.service"`)
		f.prints("systemctl is-enabled real && systemctl is-active real", "enabled\nactive")
	})
	t.Run("a stray alias does not enable", func(t *testing.T) {
		f := newFixture(t)
		f.write(vendor+"stray.service", sleeper+installable)
		f.Sh("ln -s " + vendor + "stray.service " + etc + "stray-nick.service")
		f.prints("systemctl is-enabled stray", "indirect")
		f.converges(enabled("stray", true), "enabled: false -> true")
		f.prints("systemctl is-enabled stray", "enabled")
	})
	t.Run("a linked unit", func(t *testing.T) {
		f := newFixture(t)
		f.write("/opt/linked.service", sleeper+installable)
		f.Sh("systemctl link --no-reload /opt/linked.service")
		f.changes(enabled("linked", false), step.Turn{}, "")
		f.converges(enabled("linked", true), "enabled: false -> true")
		f.prints("systemctl is-enabled linked", "enabled")
		f.converges(enabled("linked", false), "enabled: true -> false")
	})
	t.Run("what cannot be enabled draws a warning", func(t *testing.T) {
		for name, want := range map[string]string{"static": "no [Install] section", "also": "Also="} {
			f := newFixture(t)
			f.write(vendor+"static.service", sleeper)
			f.write(vendor+"also.service", sleeper+"[Install]\nAlso=static.service\n")
			f.changes(enabled(name, true), step.Turn{}, "")
			if len(f.Warnings) != 1 || !strings.Contains(f.Warnings[0], want) {
				t.Errorf("%s: got the warnings %q, want one with %q", name, f.Warnings, want)
			}
		}
	})
	t.Run("a link to a file that is gone is no unit", func(t *testing.T) {
		f := newFixture(t)
		f.Sh("ln -s /opt/gone.service " + etc + "gone.service; ln -s " + vendor + "lost.service " + etc + "lost-nick.service")
		for _, name := range []string{"gone", "lost-nick"} {
			f.changes(Service{Name: name, Absent: true}, step.Turn{}, "")
			if _, err := f.run(enabled(name, true), step.Turn{}); !errors.Is(err, step.ErrMissing) {
				t.Errorf("%s: got %v, want it missing", name, err)
			}
		}
	})
	t.Run("a file that cannot be parsed does not keep the unit running", func(t *testing.T) {
		f := newFixture(t)
		f.write(etc+"garbled.service", sleeper+installable)
		f.Sh("systemctl start garbled; echo '[Install' >>" + etc + "garbled.service")
		_ = f.fails(enabled("garbled", false), step.Turn{}, "cannot tell whether garbled.service is enabled")
		f.converges(Service{Name: "garbled", Running: new(false)}, "unit file: changed on disk -> reread, state: running -> stopped")
		f.Sh("rm " + etc + "garbled.service")
	})
	t.Run("a link that a generator makes", func(t *testing.T) {
		f := newFixture(t)
		f.write(vendor+"summoned.service", sleeper)
		const generator = "/etc/systemd/system-generators/summon"
		f.write(generator, "#!/bin/sh\nmkdir $1/summon.target.wants; ln -s "+vendor+"summoned.service $1/summon.target.wants\n")
		defer f.Sh("rm " + generator)
		f.Sh("chmod +x " + generator + "; systemctl daemon-reload")
		f.prints("systemctl is-enabled summoned", "enabled-runtime")
		f.changes(enabled("summoned", true), step.Turn{}, "")
		if len(f.Warnings) != 1 || !strings.Contains(f.Warnings[0], "no [Install] section") {
			t.Errorf("got the warnings %q", f.Warnings)
		}
	})
	t.Run("a generated unit is only judged", func(t *testing.T) {
		f := newFixture(t)
		f.Sh("echo 'tmpfs /mnt tmpfs nofail 0 0' >>/etc/fstab; systemctl daemon-reload")
		f.changes(enabled("mnt.mount", true), step.Turn{}, "")
		_ = f.fails(enabled("mnt.mount", false), step.Turn{}, "generated unit")
	})
}

func TestMasked(t *testing.T) {
	if !testhost.Enter(t, testhost.Systemd) {
		return
	}
	t.Run("there and back", func(t *testing.T) {
		f := newFixture(t)
		f.write(vendor+"veiled.service", sleeper+"ExecStop=/bin/touch /run/veiled-stopped\n"+installable)
		f.write(etc+"veiled.service.d/nice.conf", "[Service]\nNice=1\n")
		f.Sh("systemctl enable --now --no-reload veiled")
		f.converges(Service{Name: "veiled", Masked: new(true), Enabled: new(false), Running: new(false)},
			"masked: false -> true, enabled: true -> false, state: running -> stopped")
		f.prints("ls /run/veiled-stopped; systemctl is-enabled veiled", "/run/veiled-stopped\nmasked")

		_ = f.fails(Service{Name: "veiled", Running: new(true)}, step.Turn{}, "set masked = false")
		f.converges(Service{Name: "veiled", Masked: new(false), Enabled: new(true), Running: new(true)},
			"masked: true -> false, enabled: false -> true, state: stopped -> running")
		f.prints("systemctl is-enabled veiled && systemctl is-active veiled", "enabled\nactive")
	})
	t.Run("until reboot, and with no unit file", func(t *testing.T) {
		f := newFixture(t)
		f.Sh("systemctl mask --runtime --no-reload ghost")
		f.converges(Service{Name: "ghost", Masked: new(true)}, "masked: until reboot -> true")
		f.converges(Service{Name: "ghost", Masked: new(false)}, "masked: true -> false")
		f.prints("find /etc/systemd /run/systemd/system -name ghost.service", "")
	})
	t.Run("never over a unit file", func(t *testing.T) {
		f := newFixture(t)
		f.write(etc+"local.service", sleeper)
		_ = f.fails(Service{Name: "local", Masked: new(true)}, step.Turn{}, "a mask would replace")
		f.prints("cat "+etc+"local.service", strings.TrimSpace(sleeper))
	})
	t.Run("by the vendor", func(t *testing.T) {
		f := newFixture(t)
		f.Sh("ln -s /dev/null " + vendor + "retired.service")
		_ = f.fails(Service{Name: "retired", Masked: new(false)}, step.Turn{}, "retired.service masks it")
	})
}
