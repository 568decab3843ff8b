package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

func TestNamesNeverBecomeOptionsOrCommands(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container, testhost.WithAgent) {
		return
	}
	dir := t.TempDir()
	apply := func(t *testing.T, kind, attributes, name string) result {
		config := fmt.Sprintf("[[%s]]\n%s\n", kind, strings.ReplaceAll(attributes, "NAME", fmt.Sprintf("%q", name)))
		gittest.Write(t, dir, map[string]string{"site.toml": config})
		return agent(t, "apply", filepath.Join(dir, "site.toml"))
	}
	const accounts = "cat /etc/passwd /etc/shadow /etc/group; ls /etc/sudoers.d /home"
	before := shell(t, accounts)
	for _, name := range []string{"--help", "-r", "a b", "touch /ran", "a; touch /ran", "a'$(touch /ran)'", "a\"`touch /ran`\"", "a\ntouch /ran"} {
		t.Run(name, func(t *testing.T) {
			for _, use := range [][2]string{
				{"user", "name = NAME"},
				{"user", "name = NAME\nabsent = true"},
				{"user", "name = 'plain'\ngroup = NAME"},
				{"user", "name = 'plain'\ngroups = [NAME]"},
				{"user", "name = 'plain'\nshell = NAME"},
				{"group", "name = NAME\npasswordless_sudo = true"},
				{"group", "name = NAME\nabsent = true"},
				{"exec", "cmd = NAME\nargs = []"},
				{"exec", "cmd = 'touch /ran'\nuser = NAME"},
				{"clone", "url = '/srv/none'\ndest = '/srv/clone'\nuser = NAME"},
			} {
				if r := apply(t, use[0], use[1], name); r.status == 0 || strings.Contains(r.stdout, "Usage") {
					t.Errorf("%s with %s: want it refused:\n%s", use[0], use[1], r.stdout)
				}
			}
			// A unit's name may start with a dash, as -.mount does, and reaches systemd over D-Bus.
			if r := apply(t, "service", "name = NAME", name); name[0] != '-' && !strings.Contains(r.stdout, "invalid name") {
				t.Errorf("want the unit refused:\n%s", r.stdout)
			}
			apply(t, "exec", "cmd = 'sh'\nargs = ['-c', 'printf %s \"$1\" >/argument', 'sh', NAME]", name)
			wantOutput(t, "cat /argument; test ! -e /ran", name)
			wantOutput(t, accounts, before)
		})
	}
}
