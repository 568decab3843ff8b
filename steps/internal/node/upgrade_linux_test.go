package node_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	api "github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
	"golang.org/x/sys/unix"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/dockertest"
)

const (
	// release holds a config, its image, and what release 1.0.0 made of them. None of it ever changes.
	release = "testdata/1.0.0/"
	// releasedSite is where the recording was made. The names of nodes follow from the state folder's path.
	releasedSite  = "/var/tmp/hpt-agent-test-upgrade"
	releasedImage = "hpt-test-released:1"
)

// With -agent, that binary makes the containers, and any recording that is missing.
func TestUpgradeLeavesRunningContainersAlone(t *testing.T) {
	t.Parallel()
	s := newReleasedSite(t)
	// The recording has no network devices, so those are made, in place.
	changes := []string{"create network.lan", "update node.web"}
	if *otherAgent == "" {
		s.replayRelease()
	} else {
		s.runRelease(*otherAgent)
		changes = []string{"update firewall.web rules"} // a rule for new connections now admits their later packets
	}
	s.node("node.worker").shows("echo rows >/data/rows", "")
	before := lives(s, "node.web", "node.worker")
	s.want(s.changes("run", "--once"), changes...)
	s.runs()
	equal(t, "the containers", lives(s, "node.web", "node.worker"), before)
	eventually(t, "the published port answers", func() bool {
		return s.host.Run("busybox wget -qO- http://10.72.0.1:8080/index.html || true") == "released"
	})

	s.host.Run("sed -i s/info/debug/ " + s.dir + "/repo/site.hcl")
	s.runs("replace node.worker env")
	s.node("node.worker").shows("busybox cat /data/rows", "rows")
}

// newReleasedSite has a folder as its source. The image has no files, so that its ID is the same
// on every machine, and the nodes bind this machine's BusyBox.
func newReleasedSite(t *testing.T) *site {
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
	gittest.Write(t, s.dir, map[string]string{"agent.toml": `source = "` + s.dir + `/repo"`, "repo/www/index.html": "released"})
	s.host.Run("cp " + release + "site.hcl " + s.dir + "/repo; cd " + s.dir + `; mkdir bin; cp "$(command -v busybox)" bin; ln -s busybox bin/sh`)
	dockertest.Docker(t, "load", "-q", "-i", release+"image.tar.gz")
	return s
}

func (s *site) runRelease(program string) {
	s.program = program
	s.runs("create network.lan", "create node.web", "create node.worker")
	s.program = testhost.Binary(s.t)
	if _, err := os.Stat(release + "containers.json"); err != nil {
		s.host.Run("tar -czf " + release + "state.tar.gz -C " + s.dir + " --exclude=gate --exclude=machine state")
		const request = `{"Name": {{json .Name}}, "Config": {{json .Config}}, "HostConfig": {{json .HostConfig}}}`
		describe := func(name string) string { return s.node(name).inspect(request) }
		gittest.Write(s.t, release, map[string]string{"containers.json": "[" + describe("node.web") + ",\n" + describe("node.worker") + "]\n"})
	}
}

// replayRelease unpacks the release's state, and starts containers as it had configured them.
func (s *site) replayRelease() {
	must := func(err error) {
		s.t.Helper()
		if err != nil {
			s.t.Fatal(err)
		}
	}
	s.host.Run("tar -xzf " + release + "state.tar.gz -C " + s.dir + "; install -D " + s.program + " " + filepath.Join(s.stateDir(), "nodes/docker/gate"))
	text, err := os.ReadFile(release + "containers.json")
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
