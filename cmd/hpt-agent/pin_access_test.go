package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/converge"
	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

func TestAPinnedHostRevokesWhatItsGateAdmits(t *testing.T) {
	t.Parallel()
	s := twoRings(t)
	canary, web := s.host("canary1", "canary"), s.host("web1", "main")
	keys := func(names string) string {
		return fmt.Sprintf("[[file]]\ndest = '${{ facts.home }}/authorized_keys'\ncontent = %q\n", names)
	}
	const bob = `
[[file]]
dest = "${{ facts.home }}/bob_principals"
content = "bob"
prune = true
[[line]]
dest = "${{ facts.home }}/db_principals"
line = "bob"
create = true
prune = true
`
	wantAccess := func(want string) {
		t.Helper()
		if got := strings.TrimSpace(web.file("authorized_keys") + " " + web.file("bob_principals") + " " + web.file("db_principals")); got != want {
			t.Fatalf("the lists hold %q, want %q:\n%s", got, want, web.run().stdout)
		}
	}
	for _, version := range []string{"1", "2"} {
		s.push(ringConfig(version) + keys("ann bob cat") + bob)
		canary.want(version, "")
		web.want(version, "")
	}
	web.do("pin", "--previous")
	s.push(ringConfig("3") + keys("ann cat"))
	web.want("1", "pinned")
	wantAccess("ann bob cat bob bob")
	canary.want("3", "")
	web.finish(web.agent("plan"))
	wantAccess("ann bob cat bob bob")
	for range 2 {
		web.want("1", "pinned")
		wantAccess("ann cat")
	}

	t.Log("A list that cannot change by itself fails the run.")
	s.push(ringConfig("4") + keys("ann") + "[[file]]\ndest = '${{ facts.home }}/authorized_keys2'\ncontent = 'dan'\n")
	canary.want("4", "")
	if web.wantFailure("1", "may still give access"); web.hasFile("authorized_keys2") {
		t.Error("the pinned host has made a new list")
	}

	t.Log("After the pin, the host's own revision grants nothing again while it can take no other.")
	s.wantFleet("halt --reason test", 0)
	web.do("unpin")
	web.want("2", "halted")
	wantAccess("ann cat")
	s.wantFleet("proceed", 0)
	web.want("4", "")
	wantAccess("ann")
}

func TestALeaverLosesARealAccountOnAPinnedHost(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container, testhost.WithAgent, testhost.Fresh) {
		return
	}
	const (
		oldKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAB old"
		newKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAC new"
	)
	h := team{repo: gittest.New(t), dir: t.TempDir(), key: oldKey}
	gittest.Write(t, h.dir, map[string]string{"agent.toml": fmt.Sprintf("source = %q\n", h.repo.Bare), "facts.d/role.yaml": "role: db\n"})
	gittest.Write(t, h.repo.Work, map[string]string{
		"site.toml":  strings.Replace(teamConfig, "passwordless_sudo = true", "", 1),
		"hiera.yaml": "version: 5\nhierarchy:\n  - {name: role, path: '%{facts.role}.yaml'}\n",
	})
	command := func(args string) {
		shell(t, fmt.Sprintf("%s %s --config %s/agent.toml --state-dir %[3]s/state", testhost.Binary(t), args, h.dir))
	}
	// want takes the release, the members of the group, and each key with its account.
	want := func(status, host string) {
		t.Helper()
		h.run(t, status)
		wantShell(t, `echo $(cat /srv/release) $(getent group admins | cut -d: -f4 | tr , '\n' | sort) / `+
			`$(cd /home; grep -sH ssh- */.ssh/authorized_keys | sed 's,/.* ,:,')`, host)
	}
	h.push("admins", "1", "ann", "bob", "cat")
	h.run(t, converge.Converged)
	h.push("admins", "leaky", "ann", "bob")
	h.run(t, converge.Converged)
	command("pin --previous")
	want(converge.Converged, "1 ann bob / ann:old bob:old")

	t.Log("A mistyped Hiera key revokes nothing, and neither does a commit that would leave no way in.")
	h.push("admin", "3", "ann", "bob")
	want(converge.Failed, "1 ann bob / ann:old bob:old")
	h.push("admins", "3", "dan")
	want(converge.Failed, "1 ann bob / ann:old bob:old")

	t.Log("A leaver goes and a key is replaced, but no account is made.")
	h.key = newKey
	h.push("admins", "4", "ann", "dan")
	want(converge.Converged, "1 ann / ann:new")
	want(converge.Converged, "1 ann / ann:new")

	t.Log("Nothing comes back while the source is away, with the pin or without.")
	away := filepath.Join(h.dir, "away")
	shell(t, "mv "+h.repo.Bare+" "+away)
	want(converge.Failed, "1 ann / ann:new")
	command("unpin")
	want(converge.Failed, "leaky ann / ann:new")
	shell(t, "touch /srv/later") // which rolls the host's own revision back
	want(converge.RolledBack, "1 ann / ann:new")
	shell(t, "mv "+away+" "+h.repo.Bare)
	want(converge.Converged, "4 ann dan / ann:new dan:new")
}

func TestAPinnedHostRevokesNothingForAnUploadUnderWay(t *testing.T) {
	t.Parallel()
	s := newRingSite(t, nil)
	s.source = filepath.Join(s.dir, "site")
	web := s.host("web1", "none")
	upload := func(version, keys string) {
		gittest.Write(t, s.source, map[string]string{
			"site.toml": ringConfig(version) + fmt.Sprintf("[[file]]\ndest = '${{ facts.home }}/authorized_keys'\ncontent = %q\n", keys),
		})
	}
	upload("1", "ann bob")
	web.do("pin", web.want("1", "").Revision)
	web.want("1", "pinned")
	for _, poll := range []struct{ uploaded, want string }{{"", "ann bob"}, {"ann", "ann bob"}, {"ann", "ann"}} {
		upload("2", poll.uploaded)
		if web.want("1", "pinned"); web.file("authorized_keys") != poll.want {
			t.Fatalf("with %q uploaded, the keys are %q, want %q", poll.uploaded, web.file("authorized_keys"), poll.want)
		}
	}
}
