package main

import (
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

func TestTheLifelineCoversAChangeThatIsMadeLate(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container, testhost.WithAgent) {
		return
	}
	standInForSystemd(t)
	s := newWindowSite(t)
	shell(t, `echo 'hpt::lifeline: 1s' >>/srv/site/data/all.yaml; ln -s /srv/site /srv/route; sed -i s,/srv/site,/srv/route, /etc/hpt-agent/agent.toml`)
	// The link is the host's way to its source, and is made from the file by a reload or a boot.
	const load = `ln -sfn $(cat /etc/t-route) /srv/route`
	config := func(route, notified string) string {
		return "[[file]]\ndest = '/etc/t-route'\ncontent = '" + route + "'\nnotify = ['" + notified + "']\n" +
			"[[exec]]\nname = 'reload'\ncmd = '" + load + "'\nrefresh_only = true\ndisruptive = true\n[[reboot]]\nname = 'host'\n"
	}
	s.push(config("/srv/site", "exec.reload"))
	s.want("converged", false, false)

	// The change is that of a revision before the newest.
	s.setWindow(false)
	s.push(config("/nowhere", "exec.reload"))
	s.want("converged", false, false, "exec.reload")
	s.push(config("/nowhere", "exec.reload") + "# newer\n")
	s.want("converged", false, false, "exec.reload")
	s.setWindow(true)
	wantHolds(t, s.want("rolled_back", false, false).stdout, `"cause": "lifeline"`)
	wantPrinted(t, "readlink /srv/route", "/srv/site")

	// Only the next boot shows what a reboot does.
	s.push(config("/nowhere", "reboot.host"))
	s.want("converged", true, true)
	shell(t, load)
	r := agent(t, "run", "--once")
	if !strings.Contains(r.stdout, `"cause": "lifeline"`) || r.Disruption == nil || !r.Disruption.Rebooting {
		t.Fatalf("%s%s", r.stdout, r.stderr)
	}
	wantPrinted(t, "cat /etc/t-route", "/srv/site")
}

func TestTheLifelineCoversARemovalThatIsMadeLate(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container, testhost.WithAgent) {
		return
	}
	s := newWindowSite(t)
	shell(t, `echo 'hpt::lifeline: 1s' >>/srv/site/data/all.yaml`)
	s.push("[[symlink]]\ndest = '/srv/route'\ntarget = '/srv/site'\nprune = true\ndisruptive = true\n")
	s.want("converged", false, false)
	shell(t, "sed -i s,/srv/site,/srv/route, /etc/hpt-agent/agent.toml")

	s.setWindow(false)
	s.push("[[file]]\ndest = '/etc/t-other'\ncontent = ''\n")
	s.want("converged", false, false, "symlink./srv/route")
	s.setWindow(true)
	s.want("rolled_back", false, false)
	wantPrinted(t, "readlink /srv/route", "/srv/site")
}
