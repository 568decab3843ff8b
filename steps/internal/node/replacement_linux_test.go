package node_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/converge"
	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/dockertest"
)

// database returns an image that keeps its data in a VOLUME, as that of postgres does.
func database(t testing.TB) dockertest.Image {
	t.Helper()
	return dockertest.Load(t, dockertest.Recipe{Cmd: []string{"sleep", "9999"}, Volumes: []string{"/data"}})
}

func version(name string) string { return `env = { VERSION = "` + name + `" }` }

// rollsBack runs the agent, and fails the test unless it undoes the whole revision.
func (s *site) rollsBack(reason string) {
	s.t.Helper()
	output, _ := s.try("run", "--once", "--json")
	var report converge.Report
	if err := json.NewDecoder(strings.NewReader(output[max(strings.Index(output, "{"), 0):])).Decode(&report); err != nil ||
		report.Status != converge.RolledBack || !strings.Contains(report.Rollback.Reason, reason) || len(report.Rollback.NotUndone) > 0 {
		s.t.Fatalf("want a whole rollback because of %q, got %v:\n%s", reason, err, output)
	}
}

var failingCheck = block(`resource "check" "never"`, `cmd = "false"`, `within = "0s"`)

func TestDataOutlivesAReplacement(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	first, second := database(t), database(t)
	s.push(imageBlock(first.Name) + nodeBlock("db", version("1")))
	s.runs("create node.db")
	original := s.node("node.db")
	original.shows("echo rows >/data/rows; echo note >/note", "")

	t.Log("A new image and env keep the volume, and the old container stays, stopped.")
	good := imageBlock(second.Name) + nodeBlock("db", version("2"))
	s.push(good)
	s.runs("replace node.db env,image")
	db := s.node("node.db")
	db.shows("echo $VERSION $(cat /data/rows); echo mine >/note", "2 rows")
	if !original.isRetired() {
		t.Fatal("the old container is not retired")
	}

	t.Log("The same container comes back if the new one is unhealthy, or its revision fails.")
	s.push(imageBlock(second.Name) + nodeBlock("db", version("3"),
		dockerBlock(block("healthcheck", `command = "false"`, `interval = "200ms"`, `start_period = "1ms"`, "retries = 1"))))
	s.rollsBack("the old one is back")
	db.shows("cat /note", "mine")
	s.push(imageBlock(first.Name) + nodeBlock("db", version("4")) + failingCheck)
	s.rollsBack("check.never")
	equal(t, "the node", s.node("node.db").id, db.id)
	db.shows("cat /note /data/rows", "mine\nrows")

	t.Log("The volume also outlives a container that is removed by hand, or from the config.")
	s.push(good)
	dockertest.Docker(t, "rm", "-f", db.id)
	s.runs("create node.db")
	s.push(imageBlock(second.Name))
	s.runs("remove node.db")
	s.push(good)
	s.runs("create node.db")
	db = s.node("node.db")
	db.shows("cat /data/rows", "rows")

	s.expire()
	equal(t, "the containers after 7 days", strings.Join(s.containers(), " "), db.id)
	db.shows("cat /data/rows", "rows")
}

func TestRenamedNodeStopsFirstAndKeepsItsData(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	base := imageBlock(database(t).Name)
	writer := func(name string) string {
		return nodeBlock(name, dockerBlock(`binds = ["`+s.dir+`/shared:/shared"]`, `command = ["sh", "-c", "while :; do hostname >>/shared/log; sleep 0.1; done"]`))
	}
	s.push(base + writer("old"))
	s.runs("create node.old")
	old := s.node("node.old")
	old.shows("echo rows >/data/rows", "")

	s.push(base + writer("bad") + failingCheck)
	s.rollsBack("check.never")
	equal(t, "the node", s.node("node.old").id, old.id)
	s.push(base + writer("new"))
	s.runs("create node.new", "remove node.old")
	s.node("node.new").shows("cat /data/rows", "rows")
	equal(t, "who wrote, in turn", s.host.Run("uniq "+s.dir+"/shared/log | xargs"), "old bad old new")

	t.Log("A new node under the earlier name does not get the volume too.")
	s.push(base + writer("new") + nodeBlock("old"))
	s.runs("create node.old")
	s.node("node.old").shows("echo =$(ls /data)=", "==")
}

func TestApplyCreatesNoNodeOnTheBindOfAnUndeclaredOne(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	writer := func(name string) string {
		return nodeBlock(name, dockerBlock(`binds = ["`+s.dir+`/shared:/shared"]`, `command = ["sh", "-c", "while :; do hostname >>/shared/log; sleep 0.1; done"]`))
	}
	gittest.Write(t, s.dir, map[string]string{
		"old.hcl": imageBlock(sleeper(t).Name) + writer("old"),
		"new.hcl": imageBlock(database(t).Name) + writer("new"),
	})
	s.succeeds("apply", "old.hcl")
	life := s.node("node.old").life()
	s.fails("sysbox_node.old, which this config does not declare, runs on "+s.dir+"/shared too", "apply", "new.hcl")
	equal(t, "the old node", s.node("node.old").life(), life)
	equal(t, "who wrote", s.host.Run("uniq "+s.dir+"/shared/log | xargs"), "old")

	s.succeeds("destroy", "--yes", "sysbox_node.old")
	s.succeeds("apply", "new.hcl")
	s.node("node.new").shows("until grep -q new /shared/log; do sleep 0.1; done; uniq /shared/log | xargs", "old new")
}

func TestWhatReplacesNoNode(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	image, other := sleeper(t), sleeper(t)
	port := func(name, published string) string {
		return block("port", "target = 80", `name = "`+name+`"`, "published = "+published, `exposure = "host"`)
	}
	s.push(imageBlock(image.Name) + lanBlock + nodeBlock("app", linkBlock(10), port("web", "8080"), dockerBlock(`command = ["httpd", "-f", "-h", "/etc"]`)))
	s.runs("create network.lan", "create node.app")
	before := s.node("node.app").life()

	s.edit("site.hcl", port("web", "8080"), port("site", "8081")+`connection "docker" { user = "app" }`+"\n")
	s.edit("site.hcl", "command = ", "stop_grace_period = \"20s\"\ncommand = ")
	s.runs("update node.app ports")
	s.host.Shows("busybox wget -qO- http://10.72.0.1:8081/passwd", "root:x:0")

	t.Log("Neither does another name for the image, nor a tag that moves.")
	alias := strings.Replace(image.Name, ":1", ":stable", 1)
	dockertest.Docker(t, "tag", image.Name, alias)
	s.edit("site.hcl", image.Name, alias)
	s.runs()
	dockertest.Docker(t, "tag", other.Name, alias)
	s.runs()
	equal(t, "the node", s.node("node.app").life(), before)
	if !strings.Contains(s.printed.String(), "set the image's sha256 to "+other.ID) {
		t.Errorf("nothing tells of the moved tag in:\n%s", &s.printed)
	}
	s.edit("site.hcl", `guest_family = "linux"`, `sha256 = "`+other.ID+`"`)
	s.runs("replace node.app image")
}

func TestOnlyACommitReplacesANode(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	config := imageBlock(sleeper(t).Name) + lanBlock + nodeBlock("db", linkBlock(10), `env = { SITE = facts.site, TOKEN = env("TOKEN") }`) +
		block(`resource "sysbox_firewall" "db"`, "attach_to = sysbox_node.db.id")
	set := func(site, token string) {
		gittest.Write(t, s.dir, map[string]string{"facts.d/site.txt": "site=" + site + "\n"})
		s.env = []string{"TOKEN=" + token}
	}
	holds := func(args ...string) {
		t.Helper()
		if output := s.succeeds(args...); !strings.Contains(output, "its env has changed without a commit") {
			t.Fatalf("%q tells of no hold:\n%s", args, output)
		}
	}
	set("north", "first-token")
	s.push(config)
	s.runs("create network.lan", "create node.db")
	db := s.node("node.db")
	life := db.life()
	for _, values := range [][2]string{{"north", "second-token"}, {"south", "first-token"}} {
		set(values[0], values[1])
		holds("plan")
		holds("run", "--once")
		equal(t, "the node", s.node("node.db").life(), life)
	}

	t.Log("Meanwhile the node is kept up, behind its firewall.")
	db.network().Run("nft flush ruleset")
	s.runs("create firewall.db")
	dockertest.Docker(t, "kill", db.id)
	s.runs("update node.db state")
	db.shows("echo $SITE", "north")

	t.Log("The next commit replaces it. If that fails, the same container is back, and stays.")
	s.push(config + failingCheck)
	s.rollsBack("check.never")
	s.try("run", "--once")
	equal(t, "the node", s.node("node.db").id, db.id)
	s.push(config + "# another commit")
	s.runs("replace node.db env")
	s.node("node.db").shows("echo $SITE", "south")

	t.Log("So does the operator, and a container that may be replaced needs neither.")
	set("east", "first-token")
	s.want(s.changes("run", "--once", "--prune"), "replace node.db env")
	s.edit("site.hcl", "env = ", mayReplace+"\nenv = ")
	s.runs()
	set("west", "first-token")
	s.runs("replace node.db env")
}

func TestImportedContainerKeepsItsUserAndLimits(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	image := database(t)
	found := container{t, dockertest.Docker(t, "run", "-d", "--network=none", "--user=app", "--memory=64m", "--restart=always", "-v", s.dir+"/in:/in", image.Name)}
	found.shows("echo rows >/data/rows", "")
	s.push(imageBlock(image.Name) + nodeBlock("db"))
	s.succeeds("import", "sysbox_node.db", found.id)
	before := found.life()
	s.push(imageBlock(image.Name) + nodeBlock("db", version("2")))
	s.fails(`would lose user = "app", memory = 64, the bind `+s.dir+"/in:/in", "plan")
	s.fails("its replacement is held", "run", "--once")
	equal(t, "the imported container", found.life(), before)

	s.push(imageBlock(image.Name) + nodeBlock("db", version("2"), "memory = 64", dockerBlock(`user = "app"`, `binds = ["`+s.dir+`/in:/in"]`)))
	s.runs("replace node.db")
	db := s.node("node.db")
	db.shows("cat /data/rows", "rows")
	equal(t, "the user and limit", db.inspect("{{.Config.User}} {{.HostConfig.Memory}}"), "app 67108864")
	equal(t, "the imported container", found.inspect("{{.State.Running}} {{.HostConfig.RestartPolicy.Name}}"), "false unless-stopped")
}
