package node_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/steps/internal/node/dockertest"
)

func TestDefaultAddressesNamesAndTheNodesCommand(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	link := block(`link "lan"`, "network = sysbox_network.lan.id")
	s.push(block(`resource "sysbox_image" "base"`, `substrate = "docker"`, `source = "`+sleeper(t).Name+`"`) + lanBlock +
		nodeBlock("app", link) + nodeBlock("db", link, block("port", "target = 80", "published = 8080", `exposure = "host"`),
		dockerBlock(`command = ["sh", "-c", "echo ready; exec httpd -f -h /etc"]`)))
	s.runs("create network.lan", "create node.app", "create node.db")
	s.runs()

	ip, _ := s.node("node.db").sh("hostname -i")
	dockertest.Docker(t, "stop", s.node("node.app").id)
	listed := strings.Join(strings.Fields(s.succeeds("nodes")), " ")
	if !strings.Contains(listed, "sysbox_node.app docker exited (137) 10.72.0.") || !strings.HasSuffix(listed, "sysbox_node.db docker running "+ip+" 8080->80/tcp") {
		t.Errorf("nodes printed %q", listed)
	}
	s.fails("a running sysbox_node.app", "nodes", "exec", "app", "true")
	s.fails(`no node "web"`, "nodes", "logs", "web")
	equal(t, "the log", s.succeeds("nodes", "logs", "db"), "ready\n")

	s.runs("update node.app state")
	cmd := s.command("nodes", "exec", "app", "sh", "-c", "cat; wget -qO- http://db/passwd | head -c 4; echo oops >&2; exit 7")
	var stderr strings.Builder
	cmd.Stdin, cmd.Stderr = strings.NewReader("hello "), &stderr
	stdout, _ := cmd.Output()
	equal(t, "the command", fmt.Sprint(string(stdout), "|", stderr.String(), "|", cmd.ProcessState.ExitCode()), "hello root|oops\n|7")
}
