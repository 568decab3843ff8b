package main

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

// TestExampleServer follows examples/server/README.md on a fresh host, and then
// lives with the result.
func TestExampleServer(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Systemd, testhost.WithAgent, testhost.Fresh) {
		return
	}
	if testhost.Reboots(t) > 0 {
		wantHardened(t)
		shell(t, "touch /run/gate") // which an earlier stage has added to the config
		succeed(t, "run", "--once", "--source", serverSource).wantChanged(t)
		return
	}
	s := newExampleServer(t)
	for _, stage := range []struct {
		name string
		test func(*testing.T)
	}{
		{"all roles converge in one run", s.converges},
		{"live drift is repaired", s.repairsDrift},
		{"each release is migrated once", s.migratesOnce},
		{"validate stops a broken config", s.refusesBrokenConfigs},
		{"a restart that a failure or a kill put off happens once", s.paysWhatItOwes},
		{"accidents remove nothing", s.survivesAccidents},
		{"an admin who leaves loses access and keeps the home", s.offboards},
		{"one who returns gets both back", s.takesBack},
		{"a site that leaves Hiera is taken down", s.dropsASite},
	} {
		if !t.Run(stage.name, stage.test) {
			return
		}
	}
	shell(t, "cp -rL "+serverSource+" /srv/kept.git; rm "+serverSource+"; mv /srv/kept.git "+serverSource)
	testhost.Reboot(t)
}

// wantHardened asks the running system, not its files.
func wantHardened(t *testing.T) {
	t.Helper()
	wantOutput(t, "sshd -T | grep ^passwordauth", "passwordauthentication no")
	wantOutput(t, "cat /proc/sys/net/core/somaxconn; date -d @0 +%H; apt-mark showhold", "8192\n01\nvendor-tool")
	wantOutput(t, "findmnt -no OPTIONS /dev/shm | grep -o noexec", "noexec")
	wantOutput(t, "nft list table inet hpt_firewall | grep -c 'dport 443 '", "1")
	wantOutput(t, "systemctl is-active etc-backup.timer nginx postgresql@15-main | uniq", "active")
}

const migrations = "cd /; runuser -u postgres -- psql -Atc 'SELECT count(*) FROM migrations' app"

func (s *exampleServer) repairsDrift(t *testing.T) {
	shell(t, `nft flush ruleset; echo 128 >/proc/sys/net/core/somaxconn; mount -o remount,exec /dev/shm; apt-mark unhold vendor-tool
		systemctl stop etc-backup.timer; runuser -u postgres -- psql -c "ALTER ROLE app PASSWORD 'other'"`)
	succeed(t, s.run...)
	wantHardened(t)
}

func (s *exampleServer) migratesOnce(t *testing.T) {
	wantOutput(t, migrations, "1")
	digests := strings.Fields(shell(t, "cd "+s.dir+"/www; sha256sum app.tar.gz next.tar.gz"))
	edit(t, s.repo, "data/roles/web.yaml", "app.tar.gz", "next.tar.gz")
	edit(t, s.repo, "data/roles/web.yaml", digests[0], digests[2])
	succeed(t, s.run...).wantChanged(t, "archive.app", "exec.migrate")
	wantOutput(t, migrations, "2")
}

func (s *exampleServer) converges(t *testing.T) {
	shell(t, "! command -v nginx")
	succeed(t, s.run...)
	s.wantPage(t)
	wantOutput(t, s.login("ops")+"sudo -n id -un", "root")
	wantOutput(t, "grep -c COMMAND=/usr/bin/id /var/log/sudo.log", "1")
	wantHardened(t)
	wantOutput(t, "useradd -G sftp courier; sshd -T -C user=courier | grep ^forcecommand", "forcecommand internal-sftp")
	wantOutput(t, "cat /usr/share/vendor-tool; tr -d ' \n' </etc/app/features.json", "from the vendor\n"+`{"features":{"page_size":50,"search":true}}`)
	wantOutput(t, "stat -c '%a %U' /etc/ssl/private/web.key /home/ops /etc/app/app.ini", "600 root\n700 ops\n640 root")
	wantOutput(t, "systemctl start etc-backup; stat -c %a /var/backups/etc-???.tar.gz", "600")

	before := refreshes(t)
	succeed(t, s.run...).wantChanged(t)
	wantRefreshes(t, before)
}

func (s *exampleServer) refusesBrokenConfigs(t *testing.T) {
	const configs = "cat /etc/nginx/sites-enabled/* /etc/ssh/sshd_config; ls -A /etc/nginx/sites-available /etc/ssh"
	files, before := shell(t, configs), refreshes(t)
	for _, broken := range []struct{ file, from, to, complaint string }{
		{"data/roles/web.yaml", "max_body_size: 1m", "max_body_size: plenty", "directive invalid value"},
		{"data/common.yaml", "MaxAuthTries", "MaxAuthTrys", "Bad configuration option"},
	} {
		edit(t, s.repo, broken.file, broken.from, broken.to)
		s.fails(t, broken.complaint)
		wantOutput(t, configs, files)
		edit(t, s.repo, broken.file, broken.to, broken.from)
		succeed(t, s.run...).wantChanged(t)
		wantRefreshes(t, before)
	}
	s.wantPage(t)
}

func (s *exampleServer) paysWhatItOwes(t *testing.T) {
	withoutRollback(t, s.repo)
	const service = "# This validate sees"
	edit(t, s.repo, "roles/web.hcl", service, "resource \"exec\" \"gate\" {\n  cmd = \"true\"\n  unless = \"sh /run/gate\"\n}\n\n"+service)
	gate := func(script string) { gittest.Write(t, "/run", map[string]string{"gate": script}) }
	paid := func(want []string) {
		t.Helper()
		gate("")
		succeed(t, s.run...).wantChanged(t, "service.nginx")
		succeed(t, s.run...).wantChanged(t)
		wantRefreshes(t, want)
	}

	before := refreshes(t)
	gate("false")
	edit(t, s.repo, "data/roles/web.yaml", "max_body_size: 1m", "max_body_size: 1k")
	s.fails(t, "unless still fails")
	wantOutput(t, "grep -c 'size 1k' /etc/nginx/sites-enabled/*", "1")
	wantRefreshes(t, before)
	paid(append(before, "nginx.service reload"))
	wantOutput(t, "head -c 2000 /dev/zero | "+s.curl+" --data-binary @- -o /dev/null -w '%{http_code}'", "413")

	// A drop-in asks for a restart, where a site asks for a reload.
	before = refreshes(t)
	gate("touch /run/at-the-gate; sleep 60")
	edit(t, s.repo, "roles/web.hcl", `resource "exec" "gate"`, `resource "file" "nice" {
  dest    = "/etc/systemd/system/nginx.service.d/nice.conf"
  content = "[Service]\nNice=3\n"
}

resource "exec" "gate"`)
	doomed := start(t, exec.Command(testhost.Binary(t), s.run...), "/run/at-the-gate")
	_, _ = doomed.Process.Kill(), doomed.Wait()
	wantRefreshes(t, before)
	paid(append(before, "nginx.service start"))
	wantOutput(t, "ps -o nice= -p $(cat /run/nginx.pid)", "3")
}

func (s *exampleServer) survivesAccidents(t *testing.T) {
	const prunable = `id ops; id leaver; cat /home/*/.ssh/authorized_keys; systemctl is-active etc-backup.timer
		stat -c '%n %i' /etc/nginx/sites-*/www.* /etc/apt/keyrings/* /etc/apt/sources.list.d/* /etc/systemd/system/etc-backup.*`
	things, before := shell(t, prunable), refreshes(t)

	edit(t, s.repo, "roles/web.hcl", `resource "symlink" "site"`, `resource "symlink" "enabled"`)
	succeed(t, s.run...).wantChanged(t)
	wantOutput(t, prunable, things)

	edit(t, s.repo, "roles/base.toml", "[[user]]", "[[usr]]")
	s.fails(t, "usr")
	wantOutput(t, prunable, things)
	edit(t, s.repo, "roles/base.toml", "[[usr]]", "[[user]]")

	shell(t, "mv /etc/hpt-agent/facts.d/role.yaml /run")
	if r := agent(t, s.run...); !strings.Contains(r.stdout, "role has vanished") {
		t.Errorf("want the fact missed:\n%s", r.stdout)
	}
	wantOutput(t, prunable, things)
	shell(t, "mv /run/role.yaml /etc/hpt-agent/facts.d")

	gittest.Write(t, "/run", map[string]string{"beside.toml": "[[file]]\ndest = '/etc/beside'\nprune = true\n"})
	succeed(t, "apply", "/run/beside.toml")
	succeed(t, s.run...).wantChanged(t)
	wantOutput(t, "test -e /etc/beside; "+prunable, things)
	wantRefreshes(t, before)
}

func (s *exampleServer) offboards(t *testing.T) {
	gittest.Write(t, "/run", map[string]string{"own.toml": "[[user]]\nname = 'ops'\nabsent = true\n"})
	if said, err := tryShell(s.login("ops") + "sudo " + testhost.Binary(t) + " apply /run/own.toml"); err == nil || !strings.Contains(said, "a login of theirs") {
		t.Fatalf("want ops kept from removing its own login, got %v:\n%s", err, said)
	}

	shell(t, "loginctl enable-linger leaver; test -e /run/systemd/users/2002")
	session := start(t, exec.Command("sh", "-c", "exec "+s.login("leaver")+"'echo mine >work; exec sleep 600'"), "/home/leaver/work")
	edit(t, s.repo, "data/common.yaml", s.leaver, "")
	succeed(t, s.run...)

	hung := time.AfterFunc(time.Minute, func() { _ = session.Process.Kill() })
	if _ = session.Wait(); !hung.Stop() {
		t.Error("the session outlived the account")
	}
	wantOutput(t, s.login("leaver")+"id || echo refused", "refused")
	wantOutput(t, "! grep -w leaver /etc/passwd /etc/group && ! pgrep -U 2002 && cat /home/leaver/work", "mine")
	wantOutput(t, "ls /var/lib/systemd/linger; ! loginctl list-users | grep leaver", "")
	wantOutput(t, s.login("ops")+"sudo -n id -un", "root")
	succeed(t, s.run...).wantChanged(t)
}

func (s *exampleServer) takesBack(t *testing.T) {
	edit(t, s.repo, "data/common.yaml", "\nadmins:\n", "\nadmins:\n"+s.leaver)
	succeed(t, s.run...).wantChanged(t, "user.leaver")
	wantOutput(t, s.login("leaver")+"'cat work; sudo -n stat -c %U:%G .'", "mine\nleaver:leaver")
}

func (s *exampleServer) dropsASite(t *testing.T) {
	before := refreshes(t)
	edit(t, s.repo, "data/roles/web.yaml", "www.example.com:", "new.example.com:")
	succeed(t, s.run...)
	wantOutput(t, "cd /etc/nginx; echo sites-*/*.com", "sites-available/new.example.com sites-enabled/new.example.com")
	// Pruning comes after all else has converged, and so has a reload of its own.
	wantRefreshes(t, append(before, "nginx.service reload", "nginx.service reload"))
}

func (s *exampleServer) fails(t *testing.T, complaint string) {
	t.Helper()
	if r := agent(t, s.run...); r.status == 0 || !strings.Contains(r.stdout+r.stderr, complaint) {
		t.Fatalf("want a failure with %q:\n%s%s", complaint, r.stdout, r.stderr)
	}
}

func (s *exampleServer) wantPage(t *testing.T) {
	t.Helper()
	wantOutput(t, s.curl, "the app's page")
}

// start returns once cmd has made the file called sign.
func start(t *testing.T, cmd *exec.Cmd, sign string) *exec.Cmd {
	t.Helper()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	shell(t, fmt.Sprintf("timeout 120 sh -c 'until test -e %s; do sleep 0.5; done'", sign))
	return cmd
}

// refreshes asks the journal for each start and reload of nginx and sshd.
func refreshes(t *testing.T) []string {
	t.Helper()
	var jobs []string
	for line := range strings.Lines(shell(t, "journalctl --sync; journalctl -o json _PID=1 JOB_RESULT=done UNIT=nginx.service UNIT=ssh.service")) {
		var entry map[string]string
		if err := json.Unmarshal([]byte(line), &entry); err != nil {
			t.Fatal(err)
		}
		if entry["JOB_TYPE"] == "start" || entry["JOB_TYPE"] == "reload" {
			jobs = append(jobs, entry["UNIT"]+" "+entry["JOB_TYPE"])
		}
	}
	return jobs
}

func wantRefreshes(t *testing.T, want []string) {
	t.Helper()
	if got := refreshes(t); !slices.Equal(got, want) {
		t.Fatalf("systemd did %q, want %q", got, want)
	}
}
