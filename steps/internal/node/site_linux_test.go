package node_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/converge"
	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/dockertest"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/wiretest"
)

// A site is the real agent, its repository and its state. It shares this machine's
// Docker engine, but its host's network is a namespace of the test's own.
type site struct {
	t    testing.TB
	repo *gittest.Repo
	host *wiretest.Place
	dir  string
	env  []string
	// program is the agent's binary.
	program string
	// printed is all that the agent has printed.
	printed bytes.Buffer
}

var otherAgent = flag.String("agent", "", "run this `binary` in the benchmark, or as the release that is recorded")

func newSite(t testing.TB) *site {
	t.Helper()
	dockertest.Need(t)
	testhost.Need(t, "ip", "nft", "nsenter")
	s := &site{t: t, repo: gittest.New(t), host: wiretest.NewPlace(t), dir: t.TempDir(), program: testhost.Binary(t)}
	gittest.Write(t, s.dir, map[string]string{"agent.toml": fmt.Sprintf("source = %q\n", s.repo.Bare)})
	return s
}

func (s *site) stateDir() string { return filepath.Join(s.dir, "state") }

func (s *site) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(context.WithoutCancel(s.t.Context()), "nsenter", append([]string{"--net=" + s.host.Path,
		s.program, "--config", filepath.Join(s.dir, "agent.toml"), "--state-dir", s.stateDir()}, args...)...)
	cmd.Dir, cmd.Env = s.dir, append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.dir}, s.env...)
	return cmd
}

// try returns what the agent printed, and whether it succeeded.
func (s *site) try(args ...string) (string, bool) {
	output, err := s.command(args...).CombinedOutput()
	s.printed.Write(output)
	return string(output), err == nil
}

func (s *site) succeeds(args ...string) string {
	s.t.Helper()
	output, ok := s.try(args...)
	if !ok {
		s.t.Fatalf("%q failed:\n%s", args, output)
	}
	return output
}

func (s *site) fails(want string, args ...string) {
	s.t.Helper()
	if output, ok := s.try(args...); ok || !strings.Contains(output, want) {
		s.t.Fatalf("%q: want a failure with %q, got:\n%s", args, want, output)
	}
}

// changes returns "ACTION NAME FIELD,FIELD" for each step that did or would change.
func (s *site) changes(args ...string) (changes []string) {
	s.t.Helper()
	output := s.succeeds(append(args, "--json")...)
	var report converge.Report
	if err := json.NewDecoder(strings.NewReader(output)).Decode(&report); err != nil { // warnings follow it
		s.t.Fatalf("%v in:\n%s", err, output)
	}
	for _, step := range report.Steps {
		if step.Action == "" {
			continue
		}
		var fields []string
		for _, diff := range step.Changes {
			fields = append(fields, diff.Field)
		}
		changes = append(changes, fmt.Sprint(step.Action, " ", strings.TrimPrefix(step.Address, "sysbox_"), " ", strings.Join(fields, ",")))
	}
	return changes
}

// want fails the test unless each change begins with the text at its place.
func (s *site) want(got []string, want ...string) {
	s.t.Helper()
	if !slices.EqualFunc(got, want, strings.HasPrefix) {
		s.t.Fatalf("got changes\n\t%s\nwant\n\t%s", strings.Join(got, "\n\t"), strings.Join(want, "\n\t"))
	}
}

// runs runs the agent once, and fails the test unless it makes just these changes.
func (s *site) runs(want ...string) {
	s.t.Helper()
	s.want(s.changes("run", "--once"), want...)
}

func (s *site) push(config string) { s.repo.Commit(map[string]string{"site.hcl": config}) }

// edit pushes a change to one file.
func (s *site) edit(name, old, replacement string) {
	s.t.Helper()
	text, err := os.ReadFile(filepath.Join(s.repo.Work, name))
	if err != nil || !bytes.Contains(text, []byte(old)) {
		s.t.Fatalf("%s has no %q: %v", name, old, err)
	}
	s.repo.Commit(map[string]string{name: strings.Replace(string(text), old, replacement, 1)})
}

func (s *site) owner() string { return fmt.Sprintf("%.6x", sha256.Sum256([]byte(s.stateDir()))) }

// containers returns the IDs of the site's containers, with a label if one is given.
func (s *site) containers(labels ...string) []string {
	s.t.Helper()
	args := []string{"ps", "-aq", "--no-trunc", "--filter", "label=hpt-agent.owner=" + s.owner()}
	for _, label := range labels {
		args = append(args, "--filter", "label="+label)
	}
	return strings.Fields(dockertest.Docker(s.t, args...))
}

// A container is what a test sees of a node.
type container struct {
	t  testing.TB
	id string
}

// node returns the one container at an address, less its "sysbox_", that is not retired.
func (s *site) node(name string) container {
	s.t.Helper()
	ids := s.containers("hpt-agent.address=sysbox_" + name)
	if len(ids) > 1 {
		ids = slices.DeleteFunc(ids, func(id string) bool { return container{s.t, id}.isRetired() })
	}
	if len(ids) != 1 {
		s.t.Fatalf("%s has the containers %q, want one", name, ids)
	}
	return container{s.t, ids[0]}
}

func (c container) inspect(format string) string {
	c.t.Helper()
	return dockertest.Docker(c.t, "inspect", "-f", format, c.id)
}

func (c container) isRetired() bool {
	c.t.Helper()
	state := c.inspect("{{.State.Running}} {{.Name}}")
	return strings.HasPrefix(state, "false") && strings.Contains(state, ".retired-")
}

// expire makes the retired containers older than they are kept for, and runs the agent.
func (s *site) expire() {
	s.t.Helper()
	s.host.Run(`sed -i 's/"at":"[0-9]*/"at":"2020/' ` + s.stateDir() + "/nodes/retired/*")
	s.runs()
}

// life changes when the container is restarted or replaced.
func (c container) life() string { return c.inspect("{{.Id}} {{.State.StartedAt}} {{.State.Status}}") }

func (c container) sh(script string) (string, error) {
	return dockertest.Try(c.t, "exec", "-u0", c.id, "sh", "-ec", script)
}

func (c container) shows(script, want string) {
	c.t.Helper()
	if got, err := c.sh(script); err != nil || !strings.Contains(got, want) {
		c.t.Fatalf("%s: got %q, %v; want %q", script, got, err, want)
	}
}

// network returns the container's network namespace.
func (c container) network() *wiretest.Place {
	place := wiretest.NewPlace(c.t)
	place.Path = "/proc/" + c.inspect("{{.State.Pid}}") + "/ns/net"
	return place
}

func equal(t testing.TB, what, got, want string) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %q, want %q", what, got, want)
	}
}

func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until " + what)
		}
	}
}

func sleeper(t testing.TB) dockertest.Image {
	t.Helper()
	return dockertest.Load(t, dockertest.Recipe{Cmd: []string{"sleep", "9999"}})
}

func imageBlock(source string, more ...string) string {
	return fmt.Sprintf(`
resource "sysbox_image" "base" {
  substrate    = "docker"
  kind         = "oci"
  source       = %q
  architecture = %q
  guest_family = "linux"
  %s
}
`, source, runtime.GOARCH, strings.Join(more, "\n"))
}

func nodeBlock(name string, body ...string) string {
	return fmt.Sprintf("resource \"sysbox_node\" %q {\nsubstrate = \"docker\"\nimage = sysbox_image.base.id\n%s\n}\n", name, strings.Join(body, "\n"))
}

func block(header string, body ...string) string {
	return header + " {\n" + strings.Join(body, "\n") + "\n}\n"
}

const lanBlock = `resource "sysbox_network" "lan" {
  cidr = "10.72.0.0/24"
  nat  = true
}
`

func linkBlock(host int, more ...string) string {
	return block(`link "lan"`, append(more, "network = sysbox_network.lan.id", fmt.Sprintf(`ip = "10.72.0.%d/24"`, host))...)
}
