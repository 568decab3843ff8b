package node_test

import (
	"context"
	"net"
	"net/http"
	"net/http/httputil"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

// relay passes a socket of the test's own on to the engine. It calls answered when
// the engine has done a request, before the agent hears of it.
func relay(t testing.TB, answered func(*http.Request)) (substrate string) {
	dir, err := os.MkdirTemp("", "relay") // short enough for a socket
	if err != nil {
		t.Fatal(err)
	}
	listener, err := new(net.ListenConfig).Listen(t.Context(), "unix", filepath.Join(dir, "socket"))
	if err != nil {
		t.Fatal(err)
	}
	server := &http.Server{Handler: &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", "docker" },
		Transport: &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", "/var/run/docker.sock")
		}},
		ModifyResponse: func(r *http.Response) error { answered(r.Request); return nil },
	}}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close(); _ = os.RemoveAll(dir) })
	return block(`substrate "docker"`, `alias = "local"`, `host = "unix://`+listener.Addr().String()+`"`)
}

// killer returns a substrate, and a function that runs the agent and kills it once the engine
// has done a request whose path has a suffix.
func (s *site) killer() (substrate string, killAfter func(suffix string)) {
	t := s.t
	var fatal atomic.Pointer[string]
	victims := make(chan *os.Process, 1)
	substrate = relay(t, func(r *http.Request) {
		if suffix := fatal.Load(); suffix != nil && strings.HasSuffix(r.URL.Path, *suffix) && fatal.CompareAndSwap(suffix, nil) {
			_ = (<-victims).Kill()
		}
	})
	return substrate, func(suffix string) {
		t.Helper()
		agent := s.command("run", "--once")
		fatal.Store(&suffix)
		if err := agent.Start(); err != nil {
			t.Fatal(err)
		}
		victims <- agent.Process
		if err := agent.Wait(); err == nil || err.Error() != "signal: killed" {
			t.Fatalf("the agent was to be killed after %s, and ended with %v", suffix, err)
		}
	}
}

func TestKilledWhileCreating(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	substrate, killAfter := s.killer()
	base := substrate + imageBlock(sleeper(t).Name) + lanBlock
	s.push(base + nodeBlock("app", linkBlock(10), block(`provisioner "exec"`, `program = "echo once >>/log"`)))

	killAfter("/containers/create")
	first := s.node("node.app")
	killAfter("/start")
	killAfter("/exec")
	equal(t, "the container that three runs worked on", s.node("node.app").id, first.id)
	s.runs("replace node.app provisioner")
	s.node("node.app").shows("cat /log; ip addr | grep -c 10.72.0.10", "once\n1")

	t.Log("A node that the agent never saw to its end is removed all the same.")
	s.push(base + nodeBlock("other", linkBlock(11)))
	killAfter("/containers/create")
	s.push(base)
	s.succeeds("run", "--once")
	s.expire()
	equal(t, "the containers", strings.Join(s.containers(), " "), "")
	equal(t, "the links", s.host.Run("ip -o link show type veth"), "")
}

func TestHostWithoutNodesLeavesDockerAlone(t *testing.T) {
	t.Parallel()
	testhost.Need(t, "strace")
	s := newSite(t)
	traced := func(config string) string {
		gittest.Write(t, s.dir, map[string]string{"site.hcl": config})
		agent, trace := s.command("apply", "site.hcl"), filepath.Join(s.dir, "trace")
		cmd := exec.CommandContext(t.Context(), "strace", append([]string{"-f", "-e", "trace=connect", "-o", trace}, agent.Args...)...)
		cmd.Dir, cmd.Env = agent.Dir, agent.Env
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		calls, _ := os.ReadFile(trace)
		return string(calls)
	}
	image := sleeper(t)
	config := block(`substrate "docker"`, `alias = "local"`) + lanBlock + imageBlock(image.Name, "when = false") +
		block(`resource "file" "motd"`, `dest = "motd"`, `content = "hello"`)
	if calls := traced(config); strings.Contains(calls, "docker.sock") {
		t.Errorf("the agent opened Docker's socket:\n%s", calls)
	}
	if calls := traced(imageBlock(image.Name)); !strings.Contains(calls, "docker.sock") {
		t.Errorf("the trace does not show the socket even when it is used:\n%s", calls)
	}
}

func TestKilledWhileReplacing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	substrate, killAfter := s.killer()
	base := substrate + imageBlock(database(t).Name)
	s.push(base + nodeBlock("db", version("0")))
	s.runs("create node.db")
	s.node("node.db").shows("echo rows >/data/rows", "")
	for i, request := range []string{"/stop", "/rename", "/containers/create", "/start"} {
		old, next := s.node("node.db"), strconv.Itoa(i+1)
		s.push(base + nodeBlock("db", version(next)))
		killAfter(request)
		s.succeeds("run", "--once")
		s.node("node.db").shows("echo $VERSION $(cat /data/rows)", next+" rows")
		if !old.isRetired() {
			t.Fatalf("after a kill at %s, the old container is %s", request, old.inspect("{{.Name}} {{.State.Status}}"))
		}
	}
	s.push(base + nodeBlock("db", version("last")))
	killAfter("/start")
	s.succeeds("destroy", "--yes")
	equal(t, "the containers", strings.Join(s.containers(), " "), "")
}
