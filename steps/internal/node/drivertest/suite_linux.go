package drivertest

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/wire"
)

// A Subject is a driver under test.
type Subject struct {
	// Host has a state folder of the test's own. The suite makes a bridge, so the
	// process must be in a throwaway host or network namespace.
	Host      *step.Host
	Substrate driver.Substrate
	Open      func(driver.Options) (driver.Driver, error)
	Virtual   bool
	// Complete adds what the substrate needs to a spec: at least an image that keeps
	// running, and has /bin/sh and BusyBox's tools.
	Complete func(*driver.Spec)
	// Foreign makes a node of that name as a user would, and has it removed when
	// the test ends. It is nil if the substrate has no such nodes.
	Foreign func(t *testing.T, name string)
}

const address = `module.lab.sysbox_node.web["a name that is far too long for a container, or for a domain"]`

type suite struct {
	Subject
	t    *testing.T
	spec driver.Spec
}

// Run takes one node through its life. It boots the node three times, and a replacement for a moment.
func Run(t *testing.T, subject Subject) {
	s := &suite{Subject: subject, t: t}
	s.declare()
	t.Cleanup(s.cleanUp)
	if node := s.inspect(); node != nil {
		t.Fatalf("found %+v before anything was created", node)
	}
	s.must(s.open().Preflight(t.Context(), s.spec))
	created := s.createsStopped()
	s.bringUp()
	s.servesAGuest()
	s.resizesOnItsOwnDisk(created.ID)
	s.startsAgain(created.ID)
	s.destroys(created)
	if s.Foreign != nil {
		s.sparesAForeignNode()
	}
}

func (s *suite) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *suite) owner() string { return driver.Name("", s.Host.StateDir)[len("hpt-"):] }

// open returns a new driver, as each run has.
func (s *suite) open() driver.Driver { return s.openAs(s.owner(), s.Host.StateDir+"/driver") }

func (s *suite) openAs(owner, dir string) driver.Driver {
	s.t.Helper()
	s.Host.InvalidateCache()
	d, err := s.Open(driver.Options{Substrate: s.Substrate, Owner: owner, Dir: dir, Host: s.Host})
	s.must(err)
	s.t.Cleanup(func() { _ = d.Close() })
	return d
}

func (s *suite) apply(plan wire.Plan, err error) {
	s.t.Helper()
	s.must(err)
	s.must(plan.Apply(context.WithoutCancel(s.t.Context())))
}

func (s *suite) declare() {
	network := wire.Network{Address: "sysbox_network.conformance", CIDR: netip.MustParsePrefix("10.231.7.0/24")}
	s.apply(wire.CheckNetwork(s.Host, network))
	s.spec = driver.Spec{
		Address: address, Name: driver.Name(s.owner(), address), Hostname: driver.Hostname(address),
		Fingerprint: "image=0123456789abcdef image#content=fedcba9876543210",
		VCPUs:       1, Memory: 128 << 20, Env: map[string]string{"FROM_NODE": "it's \"here\""},
		Wiring: wire.Node{Address: address, Links: []wire.Link{{Name: "lan", Network: network, IP: netip.MustParsePrefix("10.231.7.10/24")}}},
		Login:  driver.Login{Type: "docker"},
	}
	if s.Virtual {
		s.spec.Login.Type = "ssh"
	}
	s.Complete(&s.spec)
}

func (s *suite) cleanUp() {
	ctx := context.WithoutCancel(s.t.Context())
	d := s.open()
	if node, _ := d.Inspect(ctx, address); node != nil {
		s.must(d.Destroy(ctx, node))
	}
	s.apply(wire.CheckRemoved(s.Host, address))
	s.apply(wire.CheckNetworkRemoved(s.Host, s.spec.Wiring.Links[0].Network.Address))
}

func (s *suite) inspect() *driver.Node {
	s.t.Helper()
	node, err := s.open().Inspect(s.t.Context(), address)
	s.must(err)
	return node
}

func (s *suite) createsStopped() *driver.Node {
	created, err := s.open().Create(s.t.Context(), s.spec)
	s.must(err)
	node := s.inspect()
	if node == nil || node.ID != created.ID || node.Running || node.Name != s.spec.Name ||
		node.Owner != s.owner() || node.Address != address || node.Fingerprint != s.spec.Fingerprint {
		s.t.Fatalf("created %+v, then found %+v; want a stopped node with its labels", created, node)
	}
	other := s.openAs("another", s.t.TempDir())
	if found, err := other.Inspect(s.t.Context(), address); found != nil || err != nil {
		s.t.Fatalf("another owner found %+v, %v", found, err)
	}
	if found, err := s.open().Find(s.t.Context(), s.spec.Name); err != nil || found == nil || found.ID != node.ID {
		s.t.Fatalf("Find by name gave %+v, %v", found, err)
	}
	// What a repair has no need of may be gone by then.
	s.spec.Image.Path, s.spec.Firecracker.Kernel.Path = "", ""
	return node
}

// bringUp does what the node's step does with a node that is stopped.
func (s *suite) bringUp() {
	s.t.Helper()
	d := s.open()
	if uid := -1; s.Virtual {
		if owner, ok := d.(driver.TapOwner); ok {
			uid = owner.TapUID(s.spec)
		}
		s.apply(wire.CheckTaps(s.Host, s.spec.Wiring, uid))
	}
	node, err := d.Start(s.t.Context(), s.inspect(), s.spec)
	s.must(err)
	if !s.Virtual {
		s.apply(wire.CheckNamespace(s.Host, s.spec.Wiring, node.Netns))
	}
	s.must(d.Close()) // as dropping the host's tables does
	s.must(d.Update(s.t.Context(), node, s.spec))
	s.wantDrift()
}

func (s *suite) wantDrift(want ...string) {
	s.t.Helper()
	node := s.inspect()
	if node == nil || !node.Running {
		s.t.Fatalf("found %+v, want a running node", node)
	}
	diffs, err := s.open().Compare(s.t.Context(), node, s.spec)
	s.must(err)
	var fields []string
	for _, diff := range diffs {
		fields = append(fields, diff.Field)
	}
	if slices.Sort(fields); !slices.Equal(fields, want) {
		s.t.Fatalf("got differences %+v, want %q", diffs, want)
	}
}

func (s *suite) connect() driver.Guest {
	s.t.Helper()
	d, node := s.open(), s.inspect()
	guest, err := driver.Await(s.t.Context(), func() (driver.Guest, error) { return d.Connect(s.t.Context(), node, s.spec) })
	s.must(err)
	return guest
}

func (s *suite) wantOutput(guest driver.Guest, command driver.Command, want string) {
	s.t.Helper()
	var output bytes.Buffer
	command.Stdout = &output
	if err := guest.Run(s.t.Context(), command); err != nil || !strings.Contains(output.String(), want) {
		s.t.Fatalf("%q gave %q, %v; want %q", command.Argv, output.String(), err, want)
	}
}

func sh(script string, args ...string) []string {
	return append([]string{"/bin/sh", "-c", script, "sh"}, args...)
}

const keptFile, keptText = "/srv/new folder/kept", "one\x00two\n"

func (s *suite) servesAGuest() {
	ctx, guest := s.t.Context(), s.connect()
	defer guest.Close()
	s.wantOutput(guest, driver.Command{
		Argv: sh(`echo "$1|$A|$FROM_NODE|$PWD|$(cat)|$(id -u)"`, "a 'b' $c"), Env: map[string]string{"A": "x\ny"},
		Dir: "/bin", Stdin: strings.NewReader("input"), Root: true,
	}, "a 'b' $c|x\ny|it's \"here\"|/bin|input|0\n")
	s.wantOutput(guest, driver.Command{Argv: sh("ip addr")}, "10.231.7.10/24")

	err := guest.Run(ctx, driver.Command{Argv: sh("echo out; echo err >&2; exit 7")})
	if exit, ok := errors.AsType[*driver.ExitError](err); !ok || exit.Code != 7 || !strings.Contains(exit.Printed, "out") || !strings.Contains(exit.Printed, "err") {
		s.t.Fatalf("a failing command gave %#v", err)
	}
	s.must(guest.Run(ctx, driver.Command{Argv: []string{"sleep", "7777"}, Background: true}))
	s.wantOutput(guest, driver.Command{Argv: sh("until ps | grep 'sleep [7]777'; do sleep 0.1; done")}, "sleep 7777")

	s.must(guest.Write(ctx, driver.File{Path: keptFile, Mode: 0o750, Size: int64(len(keptText)), Content: strings.NewReader(keptText)}))
	s.must(guest.Write(ctx, driver.File{Path: "/srv/empty", Mode: fs.ModeDir | 0o755}))
	s.wantOutput(guest, driver.Command{Argv: sh(`stat -c %a:%F "$1" /srv/empty; sync`, keptFile), Root: true}, "750:regular file\n755:directory\n")
	if _, err := guest.Read(ctx, "/srv/nothing"); !errors.Is(err, fs.ErrNotExist) {
		s.t.Fatalf("reading a missing file gave %v", err)
	}
	if table, err := guest.Read(ctx, "/proc/1/net/tcp"); err != nil || !bytes.Contains(table, []byte("local_address")) {
		s.t.Fatalf("reading a file that has no size gave %q, %v", table, err)
	}
}

func (s *suite) wantSameNode(id string) {
	s.t.Helper()
	guest := s.connect()
	defer guest.Close()
	text, err := guest.Read(s.t.Context(), keptFile)
	if node := s.inspect(); err != nil || string(text) != keptText || node.ID != id || node.Fingerprint != s.spec.Fingerprint {
		s.t.Fatalf("found %+v with %q, %v; want node %s with its disk", node, text, err, id)
	}
}

func (s *suite) resizesOnItsOwnDisk(id string) {
	s.spec.VCPUs, s.spec.Memory = s.spec.VCPUs+1, s.spec.Memory+32<<20
	s.wantDrift("memory", "vcpus")
	s.must(s.open().Update(s.t.Context(), s.inspect(), s.spec))
	s.wantDrift()
	s.wantSameNode(id)
}

func (s *suite) startsAgain(id string) {
	s.must(s.open().Stop(s.t.Context(), s.inspect()))
	if node := s.inspect(); node == nil || node.Running || node.State == "" {
		s.t.Fatalf("found %+v, want a stopped node", node)
	}
	s.survivesAReplacement(id)
	s.bringUp()
	s.wantSameNode(id)
}

func (s *suite) destroys(created *driver.Node) {
	d := s.open()
	node, err := d.Inspect(s.t.Context(), address)
	s.must(err)
	s.must(d.Destroy(s.t.Context(), node))
	if left, err := d.Inspect(s.t.Context(), address); left != nil || err != nil {
		s.t.Fatalf("the driver that destroyed the node still finds %+v, %v", left, err)
	}
	s.must(s.open().Destroy(s.t.Context(), node))

	s.Complete(&s.spec)
	again, err := s.open().Create(s.t.Context(), s.spec)
	s.must(err)
	if again.ID == created.ID {
		s.t.Fatalf("the replacement has the same ID, %s", again.ID)
	}
	s.retires(again)
	s.must(s.open().Destroy(s.t.Context(), again))
}

func (s *suite) sparesAForeignNode() {
	s.Foreign(s.t, s.spec.Name)
	if node := s.inspect(); node != nil {
		s.t.Fatalf("took %+v for its own", node)
	}
	if _, err := s.open().Create(s.t.Context(), s.spec); err == nil {
		s.t.Fatal("created a node under a name that is taken")
	}
	found, err := s.open().Find(s.t.Context(), s.spec.Name)
	if err != nil || found == nil || found.Owner != "" {
		s.t.Fatalf("Find gave %+v, %v; want the foreign node", found, err)
	}
	if byID, err := s.open().Find(s.t.Context(), found.ID); err != nil || byID == nil || byID.Name != found.Name {
		s.t.Fatalf("Find by ID gave %+v, %v", byID, err)
	}
}
