package node_test

import (
	"os"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/steps/internal/node/dockertest"
)

func TestOnlyOurOwnContainersAreTouched(t *testing.T) {
	t.Parallel()
	s, neighbour := newSite(t), newSite(t)
	image := sleeper(t)
	config := imageBlock(image.Name) + nodeBlock("app", `lifecycle { prevent_destroy = true }`)
	for _, each := range []*site{s, neighbour} {
		each.push(config)
		each.runs("create node.app")
	}
	ours, theirs := s.node("node.app"), neighbour.node("node.app")
	name := strings.TrimPrefix(ours.inspect("{{.Name}}"), "/")
	// A container of a committed image has all of our labels.
	snapshot := dockertest.Docker(t, "commit", ours.id)
	copied := container{t, dockertest.Docker(t, "create", snapshot)}
	t.Cleanup(func() { _, _ = dockertest.Try(t, "rm", "-f", copied.id); _, _ = dockertest.Try(t, "rmi", snapshot) })
	dockertest.Docker(t, "rename", ours.id, name+"-renamed")
	before := ours.life() + theirs.life() + copied.life()
	s.runs()

	t.Log("prevent_destroy refuses a replacement, a removal and destroy.")
	s.edit("site.hcl", "lifecycle", "env = { A = 1 }\nlifecycle")
	s.fails("prevent_destroy", "run", "--once")
	s.push(imageBlock(image.Name))
	if output, _ := s.try("run", "--once"); !strings.Contains(output, "prevent_destroy = false") {
		t.Errorf("the way to lift prevent_destroy is not shown:\n%s", output)
	}
	s.fails("prevent_destroy", "destroy", "--yes")
	equal(t, "the containers", ours.life()+theirs.life()+copied.life(), before)

	t.Log("With its state lost, the agent knows its node and does not replace it.")
	if err := os.RemoveAll(s.stateDir()); err != nil {
		t.Fatal(err)
	}
	s.push(imageBlock(image.Name) + nodeBlock("app"))
	s.runs("update node.app record")
	equal(t, "the containers", ours.life()+theirs.life()+copied.life(), before)

	t.Log("A stranger under the node's name is an error, and stays.")
	stranger := container{t, dockertest.Docker(t, "create", "--name", name, image.Name)}
	before = theirs.life() + copied.life() + stranger.life()
	s.edit("site.hcl", "sysbox_image.base.id", "sysbox_image.base.id\nenv = { A = 1 }")
	s.fails("this agent did not create it", "run", "--once")
	s.succeeds("destroy", "--yes")
	s.fails("another state folder", "import", "sysbox_node.app", theirs.id)
	if _, err := dockertest.Try(t, "inspect", ours.id); err == nil {
		t.Error("destroy left the node")
	}
	equal(t, "the others' containers", theirs.life()+copied.life()+stranger.life(), before)
}

func TestImportAndDataSources(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	image := sleeper(t)
	name := strings.TrimSuffix(image.Name, ":1")
	found := container{t, dockertest.Docker(t, "run", "-d", "--network=none", "--name", name, "-e", "BY=hand", image.Name)}
	before := found.life()
	data := block(`data "sysbox_image" "base"`, `substrate = "docker"`, `source = "`+image.Name+`"`)
	app := strings.Replace(nodeBlock("app", "memory = 64", linkBlock(10)), "sysbox_image", "data.sysbox_image", 1)
	s.push(data + lanBlock + app + block(`data "sysbox_node" "found"`, `substrate = "docker"`, `id = "`+name+`"`) +
		block(`output "seen"`, `value = "${data.sysbox_node.found.running} ${data.sysbox_node.found.image} ${data.sysbox_image.base.sha256}"`))

	s.fails("has nothing with the name", "import", "sysbox_node.app", found.id[:3])
	s.succeeds("import", "sysbox_node.app", name)
	s.runs("create network.lan")
	equal(t, "the imported container", found.life()+found.inspect("{{.HostConfig.Memory}}"), before+"0")
	if got, want := s.succeeds("output", "seen"), "true "+image.ID+" "+image.ID; !strings.Contains(got, want) {
		t.Errorf("the data sources gave %q, want %q", got, want)
	}

	s.push(data + lanBlock + strings.Replace(app, "64", "128", 1))
	s.runs("update node.app memory")
	equal(t, "the resized container", found.life()+found.inspect("{{.HostConfig.Memory}}"), before+"134217728")
	dockertest.Docker(t, "stop", found.id)
	s.runs()

	s.edit("site.hcl", "10.72.0.10", "10.72.0.11")
	s.runs("replace node.app link")
	s.node("node.app").shows("ip addr", "10.72.0.11/24")
	s.expire()
	if _, err := dockertest.Try(t, "inspect", found.id); err == nil {
		t.Error("the imported container is kept beyond its time")
	}
}
