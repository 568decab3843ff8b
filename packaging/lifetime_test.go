package packaging_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/testing/s3test"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

// The source is the host's own sshd, which is there after a reboot too. Its key
// is in ~/.ssh, so the service must know its home.
const (
	enroll = "hpt-agent enroll root@127.0.0.1:/srv/fleet.git --ref main --set role=web --option 'schedule=@every 5s'"
	unit   = "systemctl show --value hpt-agent -p "
)

// TestAHostFromInstallToRemoval is one story, because a machine is slow.
func TestAHostFromInstallToRemoval(t *testing.T) {
	s3Server := testhost.WithFiles(func(dir string) { sh(t, "cp "+tool(t, "versitygw")+" "+dir) })
	if !testhost.Enter(t, testhost.Systemd, testhost.Fresh, withPackages(t, deb), s3Server) {
		return
	}
	defer func() {
		if t.Failed() {
			t.Log(sh(t, "journalctl -b -n 80 -u hpt-agent -u early"))
		}
	}()
	if testhost.Reboots(t) == 0 {
		installsQuietly(t)
		enrolls(t)
		goesLive(t, "pushed", push)
		prepareEarlyEnroll(t)
		testhost.Reboot(t)
	}
	prints(t, "cat /run/early", "hpt-agent.service start")
	prints(t, "cat /run/early", "enabled and queued")
	goesLive(t, "rebooted", push)
	tellsSystemd(t)
	// Under emulation, a poll of the bucket costs a fraction of a login.
	upload := followsABucket(t)
	upgradesItself(t, upload)
	restartsItself(t, upload)
	stopsItself(t, upload)

	upload(t, motd("managed"))
	sh(t, "systemctl start hpt-agent")
	await(t, "the last change", func() bool { return read("/etc/motd") == "managed" })
	daemon := sh(t, unit+"MainPID")
	sh(t, "dpkg -r hpt-agent; test ! -e /proc/"+daemon+"; kill -0 $(cat /run/left.pid)")
	wantRemoved(t)
}

func installsQuietly(t *testing.T) {
	sh(t, "dpkg -i "+testhost.Files(t)+"/"+deb(older)+"; test ! -L "+bootLink)
	prints(t, unit+"ActiveState", "inactive")
	// Even if something starts it, an unenrolled host has no failed unit.
	prints(t, "systemctl start hpt-agent && "+unit+"ActiveState", "inactive")
}

func enrolls(t *testing.T) {
	sh(t, `ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/id_ed25519; cat ~/.ssh/id_ed25519.pub >>~/.ssh/authorized_keys
		echo "127.0.0.1 $(cat /etc/ssh/ssh_host_ed25519_key.pub)" >~/.ssh/known_hosts
		git init -q --bare -b main /srv/fleet.git; git init -q -b main /srv/work`)
	push(t, motd("${{ scope.role }}"))
	prints(t, enroll+" --wait", "enabled and started")
	prints(t, "cat /etc/motd", "web")
	sh(t, "test -L "+bootLink)
}

// prepareEarlyEnroll stands in for cloud-init, whose early stages come before
// the service. It first notes that the boot itself means to start that.
func prepareEarlyEnroll(t *testing.T) {
	write(t, "/etc/systemd/system/early.service", `[Unit]
After=ssh.service
Before=network-online.target hpt-agent.service
[Service]
Type=oneshot
StandardOutput=append:/run/early
ExecStart=systemctl list-jobs --no-legend hpt-agent.service
ExecStart=`+enroll+` --retry 1m
`)
	sh(t, "ln -s ../early.service /etc/systemd/system/multi-user.target.wants/")
}

func tellsSystemd(t *testing.T) {
	revision := sh(t, "git -C /srv/work rev-parse HEAD")
	await(t, "the status line", func() bool {
		return strings.Contains(sh(t, unit+"StatusText"), "Converged at "+revision[:12])
	})
	await(t, "the journal's fields", func() bool {
		entry := sh(t, "journalctl -o cat -u hpt-agent HPT_RESULT=changed HPT_STEP=file./etc/motd HPT_REVISION="+revision)
		return strings.HasPrefix(entry, "changed file./etc/motd")
	})
}

// once is a command that the state remembers, and that leaves a process behind.
const once = "[[exec]]\ncmd = 'echo ran >>/run/once; sleep infinity >/dev/null 2>&1 & echo $! >/run/left.pid'\n"

func upgradesItself(t *testing.T, upload publisher) {
	enrolled, daemon := read(config), sh(t, unit+"MainPID")
	upload(t, "[[package]]\nname = 'hpt-agent'\nsrc = '"+testhost.Files(t)+"/"+deb(newer)+"'\n"+once+motd("upgraded"))
	await(t, "the new version", func() bool {
		exe, _ := os.Readlink("/proc/" + daemon + "/exe")
		return read("/etc/motd") == "upgraded" && exe == "/usr/bin/hpt-agent"
	})
	wantUpgraded(t, enrolled)
}

func restartsItself(t *testing.T, upload publisher) {
	invocation, daemon := sh(t, unit+"InvocationID"), sh(t, unit+"MainPID")
	upload(t, once+`[[file]]
dest    = "/etc/systemd/system/hpt-agent.service.d/witness.conf"
content = "[Service]\nExecStopPost=cp /var/lib/hpt-agent/last-run.json /run/report-at-stop\n"
[[service]]
name = "hpt-agent"
[[exec]]
cmd = "systemctl show --value -p InvocationID hpt-agent >>/run/follow-up"
`)
	await(t, "the restart", func() bool { return read("/run/report-at-stop") != "" && read("/proc/"+daemon+"/comm") == "" })
	if report := read("/run/report-at-stop"); !strings.Contains(report, `"converged"`) || !strings.Contains(report, `"exec.systemctl`) {
		t.Fatalf("when the unit stopped, the report was %s", report)
	}
	stopped := lastRun().Started
	await(t, "a run after the restart", func() bool { return lastRun().Started.After(stopped) })
	if got := read("/run/follow-up"); got != invocation+"\n" || sh(t, unit+"InvocationID") == invocation {
		t.Fatalf("the follow-up ran in %q; want once, in %s, and then a restart", got, invocation)
	}
	if got := read("/run/once"); got != "ran\n" {
		t.Fatalf("the command after the upgrade logged %q; want one run", got)
	}
}

func followsABucket(t *testing.T) (upload publisher) {
	t.Setenv("PATH", os.Getenv("PATH")+":"+testhost.Files(t))
	server := s3test.Start(t, "fleet")
	upload = func(_ *testing.T, site string) { server.Put("fleet", "live/site.toml", site) }
	upload(t, motd("bucket"))

	t.Setenv("AWS_ACCESS_KEY_ID", s3test.AccessKey)
	t.Setenv("AWS_SECRET_ACCESS_KEY", s3test.SecretKey)
	command := "hpt-agent enroll s3://fleet/live --option ref= --option 'schedule=@every 2s' --option s3.endpoint=" + server.URL + " --option s3.region=" + s3test.Region
	const keys = " --env AWS_ACCESS_KEY_ID --env AWS_SECRET_ACCESS_KEY"
	prints(t, command, "pass those that it needs:"+keys)
	prints(t, command+keys, "enabled and reloaded")
	await(t, "the bucket's config", func() bool { return read("/etc/motd") == "bucket" })
	goesLive(t, "uploaded", upload)
	return upload
}

func stopsItself(t *testing.T, upload publisher) {
	const stop = "[[service]]\nname = 'hpt-agent'\nrunning = false\n"
	daemon := sh(t, unit+"MainPID")
	upload(t, stop+"[[exec]]\ncmd = 'false'\n")
	await(t, "the rollback, which the agent must survive", func() bool { return lastRun().Status == "rolled_back" })
	upload(t, stop+motd("stopped"))
	await(t, "the stop", func() bool { return read("/proc/"+daemon+"/comm") == "" })
	if run := lastRun(); run.Status != "converged" || read("/etc/motd") != "stopped" {
		t.Fatalf("the run that stopped the agent ended as %+v", run)
	}
	await(t, "the unit's end", func() bool { return sh(t, unit+"ActiveState") == "inactive" })
}

// A publisher makes site the source's newest config.
type publisher func(t *testing.T, site string)

func push(t *testing.T, site string) {
	t.Helper()
	write(t, "/srv/work/site.toml", site)
	sh(t, "cd /srv/work; git add .; git -c user.name=t -c user.email=t@example.com commit -qm next; git push -q /srv/fleet.git main")
}

// goesLive wants a change in force once the first run that began after it has ended.
func goesLive(t *testing.T, text string, publish publisher) {
	t.Helper()
	publish(t, motd(text))
	published := time.Now()
	await(t, "a run after "+text, func() bool { return read("/etc/motd") == text || lastRun().Started.After(published) })
	if got := read("/etc/motd"); got != text {
		t.Fatalf("after the next run, /etc/motd has %q; want %q", got, text)
	}
}

type run struct {
	Status  string
	Started time.Time
}

// lastRun is the zero value until there has been one.
func lastRun() (last run) {
	_ = json.Unmarshal([]byte(read("/var/lib/hpt-agent/last-run.json")), &last)
	return last
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	t.Logf("%s awaiting %s", time.Now().Format(time.TimeOnly), what)
	for deadline := time.Now().Add(4 * time.Minute); !done(); time.Sleep(250 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
