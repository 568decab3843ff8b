package node_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
)

func TestIgnoredNetworkAndRenaming(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	config := imageBlock(sleeper(t).Name) + strings.Replace(lanBlock, "}", `lifecycle { ignore_changes = ["cidr", "nat"] }`+"\n}", 1) + nodeBlock("app", linkBlock(10))
	s.push(config)
	s.runs("create network.lan", "create node.app")
	s.push(strings.Replace(config, "true", "false", 1))
	s.runs() // the node keeps its default route
	s.push(strings.ReplaceAll(config, "10.72.", "10.73."))
	s.fails("sysbox_network.lan ignores changes, and stays 10.72.0.0/24", "plan")

	s.push(strings.Replace(config, `"app"`, `"web"`, 1))
	s.runs("create node.web", "remove node.app")
	if !strings.Contains(s.printed.String(), "sysbox_node.app, which this config does not declare, has 10.72.0.10 too") {
		t.Errorf("no warning of the clash in:\n%s", &s.printed)
	}
	s.push(strings.NewReplacer(`"app"`, `"web"`, `network" "lan"`, `network" "wan"`, "network.lan", "network.wan").Replace(config))
	s.runs("create network.wan", "update node.web link", "remove network.lan")
	s.host.Serve("10.72.0.1:7000")
	s.node("node.web").network().Reaches("tcp 10.72.0.1:7000", "10.72.0.10")
}

func TestDiskOfTheLastMachineExpires(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.push(`output "left" { value = "nothing" }`)
	const disk, note = "nodes/firecracker/kept/20200101T000000.000Z-old.ext4", "nodes/firecracker.removed"
	s.runs()
	gittest.Write(t, s.stateDir(), map[string]string{disk: "", note: ""})
	if err := os.Chtimes(filepath.Join(s.stateDir(), note), time.Time{}, time.Now().AddDate(0, 0, -8)); err != nil {
		t.Fatal(err)
	}
	s.succeeds("plan")
	s.host.Shows("find "+s.stateDir(), disk)
	s.runs()
	equal(t, "the files", s.host.Run("find "+s.stateDir()+"/nodes -type f"), "")
}
