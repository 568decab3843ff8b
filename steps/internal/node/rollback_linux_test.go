package node_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/converge"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/dockertest"
)

func TestRollbackOfNodes(t *testing.T) {
	t.Parallel()
	testhost.Need(t, "ssh", "sshd", "ssh-keygen")
	s := newSite(t)
	image := dockertest.Load(t, dockertest.Recipe{Cmd: []string{"sleep", "9999"}, Programs: []string{"sshd", "ssh-keygen"}})
	for _, name := range []string{"ANN", "BOB"} {
		s.env = append(s.env, name+"="+s.host.Run("cd "+s.dir+"; ssh-keygen -q -t ed25519 -N '' -f "+name+"; cat "+name+".pub"))
	}
	login := func(name string) string {
		return s.host.Run("ssh -F /dev/null -o BatchMode=yes -o IdentitiesOnly=yes -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o LogLevel=quiet" +
			" -i " + s.dir + "/" + name + " root@10.72.0.10 echo welcome || echo refused")
	}
	config := func(version, keys, within string) string {
		return imageBlock(image.Name) + lanBlock + nodeBlock("app", linkBlock(10), `env = { VERSION = "`+version+`" }`) +
			block(`resource "sysbox_ssh_access" "team"`, "node = sysbox_node.app.id", "authorized_keys = ["+keys+"]") +
			block(`resource "check" "ssh"`, `tcp = "10.72.0.10:22"`, `within = "`+within+`"`) +
			block(`resource "exec" "ill"`, `cmd = "false"`, `only_if = "test -e `+s.dir+`/ill"`, `on_failure = "continue"`)
	}
	const both, bob = `env("ANN"), env("BOB")`, `env("BOB")`
	wall := block(`resource "sysbox_firewall" "wall"`, "attach_to = sysbox_node.app.id", `default_input = "reject"`)
	rollsBack := func(notUndone string) {
		t.Helper()
		output, _ := s.try("run", "--once", "--json")
		var report converge.Report
		if err := json.NewDecoder(strings.NewReader(output[strings.Index(output, "{"):])).Decode(&report); err != nil || report.Status != converge.RolledBack {
			t.Fatalf("want a rollback, got %v:\n%s", err, output)
		}
		equal(t, "what is not undone", strings.Join(report.Rollback.NotUndone, "\n"), notUndone)
	}
	s.push(config("1", both, "1m"))
	s.succeeds("run", "--once")

	t.Log("A replaced node comes back with its keys, and the firewall that fails the check is pruned.")
	s.push(config("2", both, "0s") + wall)
	rollsBack("")
	s.node("node.app").shows("echo version $VERSION", "version 1")
	equal(t, "Ann's login", login("ANN"), "welcome")

	t.Log("A revoked key does not come back.")
	s.push(config("1", bob, "0s") + wall)
	rollsBack("sysbox_ssh_access.team: it stays as the revision left it")
	equal(t, "Ann's login", login("ANN"), "refused")
	equal(t, "Bob's login", login("BOB"), "welcome")

	t.Log("The lifeline spares a node that a failing host has had in use.")
	s.host.Run("touch " + s.dir + "/ill")
	s.fails("exec.ill", "run", "--once")
	s.push(config("3", bob, "1m"))
	s.fails("exec.ill", "run", "--once")
	life := s.node("node.app").life()
	s.repo.Commit(map[string]string{
		"site.hcl":   config("3", bob, "1m") + block(`resource "file" "config"`, `dest = "`+s.dir+`/agent.toml"`, `content = "source = 'http://127.0.0.1:1/x.git'"`),
		"hiera.yaml": "version: 5\nhierarchy: [{name: common, path: common.yaml}]\n", "data/common.yaml": "hpt::lifeline: 1ms\n",
	})
	s.fails("going back could lose its data", "run", "--once")
	equal(t, "the node", s.node("node.app").life(), life)
	s.succeeds("destroy", "--yes")
}
