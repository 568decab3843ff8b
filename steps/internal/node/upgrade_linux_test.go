package node_test

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	api "github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
	"golang.org/x/sys/unix"

	"github.com/hpt-agent/hpt-agent/internal/testing/compat"
	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/dockertest"
)

const (
	// releasedSite is where the recordings were made. The names of nodes follow from the state folder's path.
	releasedSite  = "/var/tmp/hpt-agent-test-upgrade"
	releasedImage = "hpt-test-released:1"
	// firstRelease had no command that lists nodes, and its recording owes no refresh.
	firstRelease = "1.0.0"
)

// Each release's folder holds a config, and what that release made of it. With -record, the present code
// or the binary of -agent makes that release's containers, and any recording that is missing.
func TestUpgradeGoesOnWithRunningContainers(t *testing.T) {
	t.Parallel()
	compat.ForEachRelease(t, func(t *testing.T, release compat.Release) {
		t.Run("leaves them alone", func(t *testing.T) { upgradeLeavesContainers(t, release) })
		t.Run("prunes them", func(t *testing.T) { upgradePrunesContainers(t, release) })
	})
}

func upgradeLeavesContainers(t *testing.T, release compat.Release) {
	s := newReleasedSite(t, release)
	changes := s.reachRelease(release)
	s.node("node.worker").shows("echo rows >/data/rows", "")
	before := lives(s, "node.web", "node.worker")
	s.runs(changes...)
	if release != firstRelease {
		s.makesOwedRestart()
		s.matchNodes(release)
	}
	s.runs()
	equal(t, "the containers", lives(s, "node.web", "node.worker"), before)
	eventually(t, "the published port answers", func() bool {
		return s.host.Run("busybox wget -qO- http://10.72.0.1:8080/index.html || true") == "released"
	})

	s.host.Run("sed -i s/info/debug/ " + s.dir + "/repo/site.hcl")
	s.runs("replace node.worker env")
	s.node("node.worker").shows("busybox cat /data/rows", "rows")
}

// The very first revision declares no node, so only the release's state knows of them.
func upgradePrunesContainers(t *testing.T, release compat.Release) {
	s := newReleasedSite(t, release)
	s.replayRelease(release)
	s.succeeds("resume")
	gittest.Write(t, s.dir, map[string]string{"repo/site.hcl": `resource "directory" "www" { dest = "` + s.dir + `/repo/www" }`})
	s.succeeds("run", "--once", "--prune") // a folder would otherwise need a second poll
	equal(t, "the running containers", dockertest.Docker(t, "ps", "-q", "--filter", "label=hpt-agent.owner="+s.owner()), "")
	equal(t, "the nodes", strings.TrimSpace(s.succeeds("nodes", "--json")), "[]")
}

// newReleasedSite has a folder as its source. The image has no files, so that its ID is the same
// on every machine, and the nodes bind this machine's BusyBox.
func newReleasedSite(t *testing.T, release compat.Release) *site {
	s := newSite(t)
	lock, err := os.Create(releasedSite + ".lock")
	if err == nil {
		t.Cleanup(func() { _ = lock.Close() })
		err = unix.Flock(int(lock.Fd()), unix.LOCK_EX)
	}
	if err != nil {
		t.Fatal(err)
	}
	s.dir, s.env = releasedSite, []string{"TOKEN=a-released-secret"}
	clean := func() {
		for _, id := range s.containers() {
			dockertest.Docker(t, "rm", "-fv", id)
		}
		_, _ = dockertest.Try(t, "rmi", releasedImage) // it may not be there
		if err := os.RemoveAll(s.dir); err != nil {
			t.Error(err)
		}
	}
	clean()
	t.Cleanup(clean)
	gittest.Write(t, s.dir, map[string]string{"agent.toml": "host = 'shop'\nsource = '" + s.dir + "/repo'", "repo/www/index.html": "released"})
	s.host.Run("cp " + release.Script("site.hcl") + " " + s.dir + "/repo; cd " + s.dir + `; mkdir bin; cp "$(command -v busybox)" bin; ln -s busybox bin/sh`)
	dockertest.Docker(t, "load", "-q", "-i", "testdata/released-image.tar.gz")
	return s
}

// reachRelease gives the site the release's state and containers, and returns what the next run may change.
func (s *site) reachRelease(release compat.Release) (changes []string) {
	switch {
	case !release.Recording():
		s.replayRelease(release)
		return []string{"create network.lan", "update node.web"} // a recording has no network devices
	case release == firstRelease:
		s.runRelease(release)
		return []string{"update firewall.web rules"} // a rule for new connections now admits their later packets
	}
	s.runRelease(release)
	return nil
}

func (s *site) runRelease(release compat.Release) {
	s.program = cmp.Or(*otherAgent, s.program)
	// With these facts, the state holds none of this machine's.
	gittest.Write(s.t, s.dir, map[string]string{"facts.json": `{"networking": {"fqdn": "shop"}}`})
	run := []string{"run", "--once", "--facts", "facts.json"}
	s.succeeds(run...)
	if release != firstRelease {
		s.succeeds("pause", "sysbox_node.cache")
		gittest.Write(s.t, s.dir, map[string]string{"flush": "now"})
		s.want(s.changes(run...), "update exec.flush")
	}
	s.program = testhost.Binary(s.t)
	if !release.Wants("containers.json") {
		return
	}
	const request = `{"Name": {{json .Name}}, "Config": {{json .Config}}, "HostConfig": {{json .HostConfig}}}`
	var requests []string
	for _, id := range s.containers() {
		requests = append(requests, container{s.t, id}.inspect(request))
	}
	release.Save(s.t, "containers.json", []byte("["+strings.Join(requests, ",\n")+"]\n"))
	s.host.Run("tar -czf " + release.Recorded("state.tar.gz") + " -C " + s.dir +
		" --exclude=gate --exclude=machine --exclude=compiled --exclude=stat-cache --exclude=reserve state")
}

func (s *site) matchNodes(release compat.Release) {
	listed := s.succeeds("nodes", "--json")
	if release.Wants("nodes.json") {
		release.Save(s.t, "nodes.json", []byte(listed))
	}
	if err := release.Match("nodes.json", listed); err != nil {
		s.t.Error(err)
	}
}

// makesOwedRestart ends the pause during which the release's run notified a node.
func (s *site) makesOwedRestart() {
	cache := s.node("node.cache")
	before := cache.life()
	s.succeeds("resume")
	s.succeeds("run", "--once")
	if after := cache.life(); after == before || !strings.HasSuffix(after, "running") {
		s.t.Errorf("the container was %s, and is %s; want it restarted", before, after)
	}
}

// replayRelease unpacks the release's state, and starts containers as it had configured them.
func (s *site) replayRelease(release compat.Release) {
	must := func(err error) {
		s.t.Helper()
		if err != nil {
			s.t.Fatal(err)
		}
	}
	s.host.Run("tar -xzf " + release.Recorded("state.tar.gz") + " -C " + s.dir + "; install -D " + s.program + " " + filepath.Join(s.stateDir(), "nodes/docker/gate"))
	text, err := os.ReadFile(release.Recorded("containers.json"))
	must(err)
	var recorded []struct {
		Name       string
		Config     *api.Config
		HostConfig *api.HostConfig
	}
	must(json.Unmarshal(text, &recorded))
	engine, err := client.New()
	must(err)
	defer engine.Close()
	for _, c := range recorded {
		created, err := engine.ContainerCreate(s.t.Context(), client.ContainerCreateOptions{Name: c.Name, Config: c.Config, HostConfig: c.HostConfig})
		must(err)
		dockertest.Docker(s.t, "start", created.ID)
	}
}
