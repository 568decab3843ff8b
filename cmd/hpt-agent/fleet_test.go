package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

// TestExampleFleet follows examples/fleet/README.md on a fresh host, and then
// lives with the result.
func TestExampleFleet(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Systemd, testhost.WithAgent, testhost.Fresh) {
		return
	}
	fleet := gittest.New(t)
	site := fleet.Sibling("site")
	server := gittest.HTTP(t, fleet)
	key := filepath.Join(t.TempDir(), "key")
	shell(t, "ssh-keygen -q -t ed25519 -N '' -f "+key)

	copyExample(t, "site", site)
	site.Commit(nil)
	copyExample(t, "fleet", fleet)
	edit(t, fleet, "data/roles/web.yaml", "/srv/git/site.git", server.URL[:strings.LastIndex(server.URL, "/")]+"/site.git")
	revision := edit(t, fleet, "data/common.yaml", "keys: []", fmt.Sprintf("keys: [%q]", shell(t, "cat "+key+".pub")))
	gittest.Write(t, "/etc/hpt-agent/facts.d", map[string]string{"role.yaml": "role: web\n"})

	run := []string{"run", "--once", "--source", server.URL}
	login := "ssh -q -i " + key + " -o BatchMode=yes -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null ops@127.0.0.1 "
	stage := func(name string, f func(*testing.T)) {
		if !t.Run(name, f) {
			t.FailNow()
		}
	}

	stage("one run converges", func(t *testing.T) {
		if r := succeed(t, run...); r.Revision != revision || r.Changed != len(r.Steps) {
			t.Fatalf("want every step changed at %s:\n%s", revision, r.stdout)
		}
		wantOutput(t, login+"sudo -n id -un", "root")
		wantOutput(t, "systemctl is-enabled site", "enabled")
		wantPage(t, 8080, "cloned, built and served")
		wantStarts(t, 1)
	})
	stage("a second run changes nothing and starts no process", func(t *testing.T) {
		trace := filepath.Join(t.TempDir(), "trace")
		output := shell(t, "strace -f -qq -e trace=execve,execveat,fork,vfork -e signal=none -o "+trace+" "+testhost.Binary(t)+" "+strings.Join(run, " "))
		if !strings.Contains(output, ": 0 changed") {
			t.Error(output)
		}
		if calls := shell(t, "cat "+trace); strings.Count(calls, "(\"") != 1 {
			t.Errorf("want only the agent's own start:\n%s", calls)
		}
	})
	stage("a pushed change restarts the service once", func(t *testing.T) {
		edit(t, fleet, "data/roles/web.yaml", "8080", "8090")
		succeed(t, run...).wantChanged(t, "file.site-unit", "service.site")
		wantPage(t, 8090, "cloned, built and served")
		succeed(t, run...).wantChanged(t)
		wantStarts(t, 2)
	})
	stage("a pushed page is rebuilt", func(t *testing.T) {
		site.Commit(map[string]string{"pages/index.txt": "second edition\n"})
		succeed(t, run...).wantChanged(t, "clone.site", "exec.build-site")
		wantPage(t, 8090, "second edition")
	})
	stage("drift is put back", func(t *testing.T) {
		motd := shell(t, "cat /etc/motd")
		shell(t, "systemctl stop site; echo edited >/etc/motd; gpasswd -d ops admins")
		succeed(t, run...).wantChanged(t, "file./etc/motd", "user.ops", "service.site")
		wantOutput(t, "cat /etc/motd", motd)
		wantOutput(t, login+"sudo -n id -un", "root")
		wantPage(t, 8090, "second edition")
		wantStarts(t, 3)
	})
	stage("a host with other facts gets other values from the same commit", func(t *testing.T) {
		shell(t, "hostname web2.example.com")
		succeed(t, run...)
		wantPage(t, 8081, "second edition")
		wantOutput(t, "getent passwd ops | cut -d: -f7", "/bin/sh")
		wantStarts(t, 4)
	})
	stage("a restart that a failure put off happens in the next run", func(t *testing.T) {
		withoutRollback(t, fleet)
		edit(t, fleet, "roles/web.hcl", `resource "service"`, "resource \"exec\" \"gate\" {\n  cmd = \"test -e /run/open\"\n}\n\nresource \"service\"")
		edit(t, fleet, "data/hosts/web2.example.com.yaml", "8081", "8082")
		if r := agent(t, run...); r.status != 1 {
			t.Fatalf("want a failure:\n%s", r.stdout)
		}
		wantPage(t, 8081, "second edition")
		shell(t, "touch /run/open")
		succeed(t, run...).wantChanged(t, "exec.gate", "service.site")
		wantPage(t, 8082, "second edition")
		wantStarts(t, 5)
	})
	stage("with the server gone the service is still kept running", func(t *testing.T) {
		server.Close()
		shell(t, "systemctl stop site")
		r := agent(t, run...)
		if r.status != 1 || r.SourceError == "" || r.Failed != 0 {
			t.Fatalf("want only a source error:\n%s", r.stdout)
		}
		wantPage(t, 8082, "second edition")
	})
}

func copyExample(t *testing.T, name string, to *gittest.Repo) {
	if err := os.CopyFS(to.Work, os.DirFS("../../examples/"+name)); err != nil {
		t.Fatal(err)
	}
}

// edit replaces text in a file, and pushes.
func edit(t *testing.T, repo *gittest.Repo, file, from, to string) (revision string) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(repo.Work, file))
	if err != nil || !strings.Contains(string(text), from) {
		t.Fatalf("%s does not hold %q: %v", file, from, err)
	}
	return repo.Commit(map[string]string{file: strings.Replace(string(text), from, to, 1)})
}

// withoutRollback makes the commits of a test stay on the host even if they fail.
func withoutRollback(t *testing.T, repo *gittest.Repo) {
	const file = "data/common.yaml"
	text, err := os.ReadFile(filepath.Join(repo.Work, file))
	if err != nil {
		t.Fatal(err)
	}
	gittest.Write(t, repo.Work, map[string]string{file: string(text) + "hpt::rollback: false\n"})
	t.Cleanup(func() { gittest.Write(t, repo.Work, map[string]string{file: string(text)}) })
}

func wantOutput(t *testing.T, script, want string) {
	t.Helper()
	if got := shell(t, script); got != want {
		t.Errorf("%s: got %q, want %q", script, got, want)
	}
}

func wantPage(t *testing.T, port int, text string) {
	t.Helper()
	if page := shell(t, fmt.Sprintf("curl -fs --retry 5 --retry-connrefused http://127.0.0.1:%d/", port)); !strings.Contains(page, text) {
		t.Errorf("the page lacks %q:\n%s", text, page)
	}
}

// wantStarts asks the journal how often systemd has started the site.
func wantStarts(t *testing.T, want int) {
	t.Helper()
	wantOutput(t, "journalctl --sync; journalctl -o cat _PID=1 UNIT=site.service | grep -c ^Started", fmt.Sprint(want))
}
