package node_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/dockertest"
)

func dockerBlock(body ...string) string { return block(`provider "docker"`, body...) }

func TestEntrypointAndCommand(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	says := func(word string) string {
		return `["sh", "-c", "echo ` + word + ` $* >/tmp/said; exec sleep 9999", "sh"]`
	}
	// What an image sets must never look like drift.
	image := dockertest.Load(t, dockertest.Recipe{
		Entrypoint: []string{"sh", "-c", "echo image $* >/tmp/said; exec sleep 9999", "sh"}, Cmd: []string{"default"},
		User: "app", WorkingDir: "/tmp", Env: []string{"FROM_IMAGE=1"},
	})
	cases := []struct{ name, body, want string }{
		{"omitted", "", "image default"},
		{"command", `command = ["a  b"]`, "image a b"},
		{"no_command", "command = []", "image"},
		{"entrypoint", "entrypoint = " + says("own"), "own default"},
		{"no_entrypoint", "entrypoint = []\ncommand = " + says("bare"), "bare"},
	}
	config := imageBlock(image.Name) + lanBlock
	for i, c := range cases {
		link := ""
		if i >= 3 { // these start through the gate
			link = linkBlock(10 + i)
		}
		config += nodeBlock(c.name, link, dockerBlock(c.body))
	}
	s.push(config)
	s.succeeds("run", "--once")
	for _, c := range cases {
		said, _ := s.node("node." + c.name).sh("until [ -s /tmp/said ]; do sleep 0.1; done; cat /tmp/said")
		equal(t, c.name, said, c.want)
	}
	s.node("node.entrypoint").shows(`tr '\0' ' ' </proc/1/cmdline; grep Uid /proc/1/status; echo $FROM_IMAGE`, "sleep 9999 Uid:\t1000\t1000\t1000\t1000\n1")
	s.runs()

	before := s.node("node.omitted").life()
	s.edit("site.hcl", dockerBlock(""), dockerBlock("entrypoint = []", "command = []"))
	s.want(s.changes("plan"), "replace node.omitted provider.docker.command,provider.docker.entrypoint")
	s.fails("nothing to run", "run", "--once")
	equal(t, "the node that could not be replaced", s.node("node.omitted").life(), before)
}

func TestProgramStartsBehindItsLinksAndFirewall(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.host.Serve("0.0.0.0:7000", "0.0.0.0:7001")
	probe := `command = ["sh", "-c", "nc 10.72.0.1 7000 >/tmp/first; nc -w 1 10.72.0.1 7001 >/tmp/denied; touch /tmp/done; exec sleep 9999"]`
	s.push(imageBlock(sleeper(t).Name) + lanBlock + nodeBlock("app", linkBlock(10), dockerBlock(probe)) +
		block(`resource "sysbox_firewall" "app"`, "attach_to = sysbox_node.app.id", `default_input = "accept"`,
			block(`rule "one"`, `direction = "output"`, `protocol = "tcp"`, `destination_ports = ["7000"]`, `verdict = "accept"`)))
	const results = `until [ -e /tmp/done ]; do sleep 0.1; done; echo "$(cat /tmp/first)|$(cat /tmp/denied)|"; rm /tmp/*`
	s.runs("create network.lan", "create node.app")
	app := s.node("node.app")
	app.shows(results, "10.72.0.10||")

	dockertest.Docker(t, "restart", app.id)
	app.shows(`tr '\0' ' ' </proc/1/cmdline`, "/sbin/docker-init --")
	s.runs("update node.app")
	app.shows(results, "10.72.0.10||")

	t.Log("The rules stay with a link whose changes are ignored.")
	s.edit("site.hcl", `direction = "output"`, "direction = \"output\"\noutput_attachment = \"lan\"")
	s.edit("site.hcl", `link "lan"`, `lifecycle { ignore_changes = ["links"] }`+"\n"+strings.Replace(linkBlock(11), `"lan"`, `"first"`, 1)+`link "lan"`)
	s.runs("update firewall.app")
	app.network().Reaches("tcp 10.72.0.1:7000", "10.72.0.10")

	before := app.life()
	s.edit("site.hcl", `link "lan"`, block("port", "target = 80", "published = 7000", `exposure = "host"`)+`link "lan"`)
	s.fails("a program on the host listens on 0.0.0.0:7000", "run", "--once")
	equal(t, "the node that could not be replaced", app.life(), before)
}

func TestProvisionersAndRefresh(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	gittest.Write(t, s.dir, map[string]string{"note": "from home\n", "data/allowed": ""})
	gittest.Write(t, s.repo.Work, map[string]string{"files/sub/run.sh": "#!/bin/sh\necho ran $1\n"})
	if err := os.Chmod(filepath.Join(s.repo.Work, "files/sub/run.sh"), 0o755); err != nil {
		t.Fatal(err)
	}
	exec := func(body ...string) string { return block(`provisioner "exec"`, body...) }
	s.push(imageBlock(sleeper(t).Name) + lanBlock +
		block(`resource "file" "settings"`, `dest = "`+s.dir+`/settings"`, `content = "one"`, "notify = [sysbox_node.app]") +
		nodeBlock("app", `env = { GREETING = "hello" }`, `lifecycle { ignore_changes = ["env", "links"] }`, linkBlock(10), `connection "docker" {}`,
			dockerBlock(`binds = ["`+s.dir+`/data:/data"]`),
			block(`provisioner "file"`, `source = "files"`, `destination = "/opt/app"`),
			block(`provisioner "file"`, `source = "~/note"`, `destination = "/etc/app/"`),
			exec(`program = "echo $GREETING $1 $WHO $PWD >>/log; ./run.sh x >>/log"`, `shell = "linux"`, `args = ["a;b"]`,
				`environment = { WHO = "you" }`, `working_dir = "/opt/app/sub"`),
			exec(`program = "touch"`, `args = ["/$literal"]`, `shell = "none"`),
			exec(`program = "sleep 7777"`, "background = true"),
			exec(`program = "echo checking; [ ! -e /data/broken ]"`)))

	gittest.Write(t, s.dir, map[string]string{"data/broken": ""})
	s.fails("provisioner 6 of 6 (exec) failed: exit status 1", "run", "--once")
	if !strings.Contains(s.printed.String(), "checking") {
		t.Errorf("the provisioner's output is not shown:\n%s", &s.printed)
	}
	failed := s.node("node.app")
	if err := os.Remove(s.dir + "/data/broken"); err != nil {
		t.Fatal(err)
	}
	s.want(s.changes("run", "--once", "--retry"), "replace node.app provisioner")
	app := s.node("node.app")
	if app.id == failed.id {
		t.Fatal("the half-made node was kept")
	}
	app.shows(`cat /log /etc/app/note; ls '/$literal'; ps | grep -c 'sleep [7]777'`, "hello a;b you /opt/app/sub\nran x\nfrom home\n/$literal\n1")

	before := app.life()
	s.edit("site.hcl", `"hello"`, `"ignored"`)
	s.edit("site.hcl", "10.72.0.10", "10.72.0.11")
	s.runs()
	s.edit("site.hcl", `content = "one"`, `content = "two"`)
	s.runs("update file.settings", "refresh node.app state")
	if app.life() == before {
		t.Error("the notified node did not restart")
	}
	equal(t, "the node", s.node("node.app").id, app.id)
	app.shows(`echo "$(grep -c hello /log) $GREETING $(ip addr | grep -o '10.72.0.1./24')."`, "1 hello 10.72.0.10/24.")
}

func TestProgramThatEnds(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	gittest.Write(t, s.dir, map[string]string{
		"www/page": "local",
		"site.hcl": imageBlock(sleeper(t).Name) + lanBlock + nodeBlock("app", linkBlock(10), dockerBlock(`binds = ["./www:/www"]`, `command = ["cat", "/www/page", "/nothing"]`)),
	})
	// On a busy machine, the engine may notice too late for the first try.
	eventually(t, "the agent shows the program's last words", func() bool {
		output, ok := s.try("apply", "site.hcl")
		return !ok && strings.Contains(output, "stopped as soon as it started: exit status 1") && strings.Contains(output, "/nothing")
	})
	equal(t, "the bind in apply", s.node("node.app").inspect("{{index .HostConfig.Binds 0}}"), s.dir+"/www:/www")
	s.succeeds("destroy", "--yes")
	equal(t, "the containers", strings.Join(s.containers(), " "), "")
}

func TestProvisionerStopsAtItsFirstFailure(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.push(imageBlock(sleeper(t).Name) + nodeBlock("app", block(`provisioner "exec"`, `program = "set-root-password\ntouch /done"`)))
	s.fails("provisioner 1 of 1 (exec) failed: exit status 127", "run", "--once")
	s.node("node.app").shows("[ -e /done ] || echo stopped", "stopped")
}

func TestContainerSettingsAndHealth(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.push(imageBlock(sleeper(t).Name) + nodeBlock("db", dockerBlock(
		`command = ["sh", "-c", "sleep 2; touch /run/up; exec sleep 9999"]`, `user = "app"`, `stop_grace_period = "25s"`, `labels = { team = "data" }`,
		`cap_drop = ["ALL"]`, `cap_add = ["NET_BIND_SERVICE"]`, "read_only = true", `tmpfs = ["/run:mode=1777"]`, `shm_size = "128MiB"`,
		block("healthcheck", `command = "[ -e /run/up ]"`, `interval = "300ms"`, "retries = 1"))) +
		block(`resource "exec" "migrate"`, "depends_on = [sysbox_node.db]", `cmd = "docker exec $(docker ps -qf label=hpt-agent.owner=`+s.owner()+`) ls /run/up"`))
	s.runs("create node.db", "update exec.migrate")
	db := s.node("node.db")
	db.shows(`grep -E '^(Uid|CapBnd)' /proc/1/status | cut -f2; grep -o 'shm.*size=131072k' /proc/mounts | cut -c1-3; touch /file 2>&1 || true`,
		"1000\n0000000000000400\nshm\ntouch: /file: Read-only file system")
	equal(t, "the label and the grace period", db.inspect("{{.Config.Labels.team}} {{.Config.StopTimeout}}"), "data 25")
	s.runs()

	dockertest.Docker(t, "exec", db.id, "rm", "/run/up")
	eventually(t, "the engine notices", func() bool { return db.inspect("{{.State.Health.Status}}") == "unhealthy" })
	s.fails("the container is unhealthy", "run", "--once")
}
