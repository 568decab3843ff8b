package node_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/dockertest"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/wiretest"
)

// The daemon's schedule is a day, so only a monitor can start another run.
func TestDaemonRepairsBetweenRuns(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	gittest.Write(t, s.dir, map[string]string{"agent.toml": fmt.Sprintf("source = %q\nschedule = \"@every 24h\"\n", s.repo.Bare)})
	s.push(imageBlock(sleeper(t).Name) + lanBlock + nodeBlock("app", linkBlock(10)) + block(`resource "sysbox_firewall" "app"`, "attach_to = sysbox_node.app.id"))
	s.edit("site.hcl", `link "lan"`, block("port", "target = 80", "published = 8080", `exposure = "host"`)+`link "lan"`)
	s.host.Run("nft add table ip filter; nft add chain ip filter DOCKER-USER")
	s.runs("create network.lan", "create node.app")
	daemon := s.command("run")
	if err := daemon.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = daemon.Process.Kill(); _ = daemon.Wait() }()
	eventually(t, "the daemon sleeps", func() bool {
		text, _ := os.ReadFile(filepath.Join(s.stateDir(), "daemon.json"))
		var about struct {
			NextRun time.Time `json:"next_run"`
		}
		return json.Unmarshal(text, &about) == nil && time.Until(about.NextRun) > time.Minute
	})
	app := s.node("node.app")
	s.host.Run("nft flush chain ip filter DOCKER-USER") // as a reload of firewalld does
	eventually(t, "the exemptions are back", func() bool { return strings.Contains(s.host.Run("nft list table ip filter"), "hptb") })
	s.host.Run(`for name in $(nft list tables ip | cut -d' ' -f3); do ! nft list table ip $name | grep -q dnat.to || nft delete table ip $name; done`)
	eventually(t, "the port is back", func() bool { return strings.Contains(s.host.Run("nft list ruleset"), "dport 8080") })
	for _, place := range []*wiretest.Place{app.network(), s.host} {
		place.Run("nft flush ruleset")
		eventually(t, "the rules are back", func() bool { return strings.Contains(place.Run("nft list tables"), "hpt-agent") })
	}
	dockertest.Docker(t, "kill", app.id)
	eventually(t, "the container runs again", func() bool { return app.inspect("{{.State.Running}}") == "true" })
}
