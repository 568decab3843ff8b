package node_test

import (
	"os"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/dockertest"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/wiretest"
)

// newLab pushes examples/lab, and gives the host an uplink to the outside.
func newLab(t *testing.T, s *site, image dockertest.Image) (outside *wiretest.Place) {
	if err := os.CopyFS(s.repo.Work, os.DirFS("../../../examples/lab")); err != nil {
		t.Fatal(err)
	}
	s.edit("data/common.yaml", "busybox:1.37", image.Name)
	outside = wiretest.NewPlace(t)
	s.host.Run("ip link add outward type veth peer name eth0 netns " + outside.Path + `
		ip addr add 10.200.0.2/24 dev outward; ip link set outward up; ip route replace default via 10.200.0.1`)
	outside.Run("ip addr add 10.200.0.1/24 dev eth0; ip link set eth0 up")
	outside.Serve("10.200.0.1:7000")
	return outside
}

// wantFlows sends real packets along each row of the example's table.
func wantFlows(s *site, outside *wiretest.Place) {
	s.t.Helper()
	web := s.node("node.web[0]")
	desk := s.node("node.desk").network() // each call of docker is slow in an emulated host
	desk.Shows("busybox wget -qO- http://10.71.2.10/", "The lab works")
	web.shows("wget -qO- http://web0/", "The lab works")
	outside.Shows("busybox wget -qO- http://10.200.0.2:8080/", "The lab works")
	desk.Reaches("tcp 10.200.0.1:7000", "10.200.0.2")
	// A closed port that let the packet in would refuse it, which Blocked tells apart.
	desk.Blocked("tcp 10.71.2.10:81")
	web.network().Blocked("tcp 10.71.1.10:80", "tcp 10.200.0.1:7000", "udp 10.200.0.1:7000", "tcp 10.200.0.2:7000")
}

func lives(s *site, names ...string) (all string) {
	for _, name := range names {
		all += s.node(name).life() + "\n"
	}
	return all
}

func TestExampleLab(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	image, next := sleeper(t), sleeper(t)
	outside := newLab(t, s, image)
	networks := []string{"create network.office", "create network.dmz", "create network.uplink"}
	s.runs(append(networks, "create router.edge", "create node.web[0]", "create node.web[1]", "create node.desk", "create node.front")...)
	wantFlows(s, outside)
	s.node("node.web[0]").shows("wget -qO- http://web1/", "The lab works")
	equal(t, "the memory limit", s.node("node.web[1]").inspect("{{.HostConfig.Memory}}"), "67108864")
	s.runs()

	t.Log("What is stopped, deleted or flushed comes back.")
	front := s.node("node.front")
	dockertest.Docker(t, "stop", front.id)
	dockertest.Docker(t, "rm", "-f", s.node("node.web[0]").id)
	s.node("node.desk").network().Run("ip link del eth0")
	s.node("router.edge").network().Run("nft flush ruleset")
	s.host.Run("nft flush ruleset")
	s.runs("update network.office", "update network.dmz", "update network.uplink", "update router.edge",
		"create node.web[0]", "update node.desk", "update node.front state")
	equal(t, "the node that was stopped", s.node("node.front").id, front.id)
	wantFlows(s, outside)

	t.Log("Rules, routes, limits, bound files and the count change with no restart.")
	before := lives(s, "router.edge", "node.desk", "node.web[0]", "node.front")
	s.edit("data/common.yaml", `["80"]`, `["80", "81"]`)
	s.edit("data/common.yaml", "web_count: 2", "web_count: 1")
	s.edit("data/common.yaml", "64MiB", "96MiB")
	s.edit("site.hcl", `dst = "0.0.0.0/0"`, `dst = "10.71.2.0/24"`)
	s.edit("www/index.html", "The lab works", "The lab works again")
	s.runs("update firewall.edge", "update node.web[0] provider.docker.binds,memory,aliases", "update node.desk route", "remove node.web[1]")
	desk := s.node("node.desk")
	desk.network().Refused("tcp 10.71.2.10:81")
	desk.network().Blocked("tcp 10.200.0.1:7000")
	desk.shows("wget -qO- http://10.71.2.10/", "again")
	equal(t, "the containers", lives(s, "router.edge", "node.desk", "node.web[0]", "node.front"), before)

	t.Log("Another image replaces the nodes, as the plan says.")
	s.edit("site.hcl", `dst = "10.71.2.0/24"`, `dst = "0.0.0.0/0"`)
	s.edit("data/common.yaml", `["80", "81"]`, `["80"]`)
	s.edit("data/common.yaml", image.Name, next.Name)
	s.want(s.changes("plan"), "replace router.edge image", "update firewall.edge", "replace node.web[0] image", "replace node.desk image", "replace node.front image")
	equal(t, "the containers after a plan", lives(s, "router.edge", "node.desk", "node.web[0]", "node.front"), before)
	s.runs("replace router.edge image", "replace node.web[0] image", "replace node.desk image", "replace node.front image")
	equal(t, "the image", s.node("node.front").inspect("{{.Image}}"), next.ID)
	wantFlows(s, outside)

	t.Log("What leaves the config is destroyed, dependents first.")
	s.push(`output "left" { value = "nothing" }`)
	s.runs("remove node.front", "remove node.desk", "remove node.web[0]", "remove router.edge", "remove firewall.edge",
		"remove network.uplink", "remove network.dmz", "remove network.office")
	s.expire()
	equal(t, "the containers", strings.Join(s.containers(), " "), "")
	equal(t, "the host's network", s.host.Run("{ ip -o link; nft list ruleset; } | grep hpt || true"), "")
	dockertest.Docker(t, "image", "inspect", image.Name, next.Name) // the agent did not fetch them
}

// Here the agent shares the host's network with networkd, firewalld and Docker's own forwarding rules.
func TestLabAndAppOnAHostThatRestarts(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Systemd, testhost.WithAgent, testhost.Fresh) {
		return
	}
	host := wiretest.NewPlace(t)
	host.Path = "/proc/1/ns/net"
	app := &site{t: t, host: host, dir: "/srv/app", program: testhost.Binary(t), env: appEnv}
	if testhost.Reboots(t) > 0 {
		host.Run("systemctl start docker")
		app.want(app.changes("apply", "site.hcl"), "create network.lan", "update node.db state", "update node.app state")
		app.wantRows()
		return
	}
	// The test host has networkd claim every Ethernet device, veths too. Only the test's uplink is spared here.
	host.Run(`printf '[Match]\nName=outward\n[Link]\nUnmanaged=yes\n' >/etc/systemd/network/10-outward.network
		networkctl reload; systemctl is-active systemd-networkd; systemctl start firewalld`)
	// A busy firewalld lets its command time out, and Docker makes its chains anew after each start or reload.
	awaitFirewalld := func(command string) {
		eventually(t, "firewalld answers", func() bool {
			return strings.HasSuffix(host.Run("firewall-cmd "+command+" && echo done || true"), "done")
		})
	}
	awaitDocker := func() {
		eventually(t, "Docker has its chains", func() bool { return strings.Contains(host.Run("iptables -S FORWARD"), "DOCKER-USER") })
	}
	awaitFirewalld("--state")
	host.Run("systemctl start docker")
	awaitDocker()
	s := newSite(t)
	s.host = host
	outside := newLab(t, s, sleeper(t))
	s.edit("data/common.yaml", "web_count: 2", "web_count: 1")
	s.succeeds("run", "--once")
	host.Shows("iptables -S FORWARD", "-P FORWARD DROP")
	wantFlows(s, outside)

	t.Log("Firewalld still guards the host, and the zone outlasts its restart.")
	host.Serve("10.71.0.1:7001")
	s.node("node.front").network().Refused("tcp 10.71.0.1:7001")
	host.Run("systemctl restart firewalld")
	awaitFirewalld("--zone=hpt-agent --add-port=7001/tcp")
	awaitDocker()
	s.succeeds("run", "--once")
	s.node("node.front").network().Reaches("tcp 10.71.0.1:7001", "10.71.0.10")
	wantFlows(s, outside)

	t.Log("Without firewalld, and after a restart of the engine, the next run brings it all back.")
	host.Run("systemctl stop firewalld; systemctl restart docker")
	s.succeeds("run", "--once")
	wantFlows(s, outside)
	s.runs()

	t.Log("The manual's app keeps its rows through a reboot.")
	s.succeeds("destroy", "--yes")
	gittest.Write(t, app.dir, map[string]string{"agent.toml": "", "site.hcl": appConfig(t, "rows", databaseServer(t))})
	app.succeeds("apply", "site.hcl")
	app.addRows()
	testhost.Reboot(t)
}
