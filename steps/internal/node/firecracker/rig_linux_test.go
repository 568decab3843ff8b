package firecracker

import (
	"context"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/firecrackertest"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/wire"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/wiretest"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

func TestMain(m *testing.M) {
	firecrackertest.Serve(os.Args)
	_ = os.Setenv("PATH", os.Getenv("PATH")+":/usr/sbin:/sbin") // for e2fsprogs
	m.Run()
}

// children is a supervisor of one process at a time, in the test's own namespace.
type children struct {
	// ctx ends a guest that hangs.
	ctx    context.Context
	output *os.File
	last   unit
	cmd    *exec.Cmd
	ended  chan struct{}
}

func (c *children) usable(context.Context) error { return nil }

func (c *children) start(_ context.Context, u unit) error {
	cmd, ended := exec.CommandContext(c.ctx, u.argv[0], u.argv[1:]...), make(chan struct{})
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = u.dir, c.output, c.output, &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	c.last, c.cmd, c.ended = u, cmd, ended
	go func() { _ = cmd.Wait(); close(ended) }()
	return nil
}

func (c *children) active(context.Context, string) (bool, error) {
	select {
	case <-c.ended:
		return false, nil
	default:
		return c.cmd != nil, nil
	}
}

func (c *children) kill(ctx context.Context, name string) error {
	if active, _ := c.active(ctx, name); active {
		_ = syscall.Kill(-c.cmd.Process.Pid, syscall.SIGKILL)
		<-c.ended
	}
	return nil
}

func (c *children) log(context.Context, *step.Host, string, time.Time) string {
	text, _ := os.ReadFile(c.output.Name())
	return string(text)
}

// A rig is a driver with children for units, and one node.
type rig struct {
	*steptest.Host
	t     *testing.T
	ctx   context.Context
	units *children
	d     *Driver
	spec  driver.Spec
}

const address = "sysbox_node.vm"

func newRig(t *testing.T, host *steptest.Host, substrate driver.Substrate) *rig {
	t.Helper()
	testhost.Need(t, "debugfs", "mke2fs")
	host.StateDir = t.TempDir()
	output, err := os.Create(filepath.Join(t.TempDir(), "console"))
	ctx, cancel := context.WithTimeout(t.Context(), 6*time.Minute)
	r := &rig{Host: host, t: t, ctx: ctx, units: &children{ctx: ctx, output: output}}
	r.must(err)
	t.Cleanup(func() {
		cancel()
		if _ = r.units.kill(ctx, ""); t.Failed() {
			t.Log("The console:\n" + r.console())
		}
	})
	r.d = r.open(driver.Options{Substrate: substrate, Owner: "owner", Dir: filepath.Join(host.StateDir, "firecracker"), Host: host.Host})
	r.spec = driver.Spec{Address: address, Name: driver.Name("owner", address), Hostname: "vm", Fingerprint: "first", Wiring: wire.Node{Address: address}}
	return r
}

// enter returns nil after rerunning the test in a network namespace of its own.
func enter(t *testing.T) *wiretest.Host {
	t.Helper()
	if os.Geteuid() != 0 {
		testhost.Skip(t, "a jail needs root")
	}
	return wiretest.Enter(t)
}

func (r *rig) open(options driver.Options) *Driver {
	d, err := Open(options)
	r.must(err)
	d.units, d.kvm, d.minUptime = r.units, os.DevNull, 0
	return d
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) fails(err error, want string) {
	r.t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		r.t.Fatalf("got %v, want an error with %q", err, want)
	}
}

func (r *rig) console() string { return r.units.log(r.ctx, nil, "", time.Time{}) }

// smallImage is a script that makes a kernel and an image which no guest could boot.
const smallImage = `mkdir -p root/usr/sbin root/etc root/srv/app/.ssh; ln -s usr/sbin root/sbin; : >root/usr/sbin/init
	printf 'root:x:0:0::/root:/bin/sh\napp:x:1000:100::/home/app:/bin/sh\nnew:x:7:8::/var/new home:/bin/sh\n' >root/etc/passwd
	ln -s /srv root/home; printf theirs >root/srv/app/.ssh/authorized_keys; ln -s /run/name root/etc/hostname
	mke2fs -q -t ext4 -d root base.ext4 8M; echo kernel >kernel`

func (r *rig) useSmallImage() {
	r.Sh(smallImage)
	r.spec.Image.Path, r.spec.Firecracker.Kernel.Path = filepath.Join(r.Repo, "base.ext4"), filepath.Join(r.Repo, "kernel")
}

func link(name, ip string) wire.Link {
	prefix := netip.MustParsePrefix(ip)
	return wire.Link{Name: name, IP: prefix, Network: wire.Network{Address: "sysbox_network." + name, CIDR: prefix.Masked()}}
}

func (r *rig) wire() {
	r.t.Helper()
	apply := func(plan wire.Plan, err error) {
		r.must(err)
		r.must(plan.Apply(r.ctx))
		r.InvalidateCache()
	}
	r.InvalidateCache()
	for _, l := range r.spec.Wiring.Links {
		apply(wire.CheckNetwork(r.Host.Host, l.Network))
	}
	apply(wire.CheckTaps(r.Host.Host, r.spec.Wiring, r.d.TapUID(r.spec)))
}

func (r *rig) create() {
	r.t.Helper()
	r.must(r.d.Preflight(r.ctx, r.spec))
	_, err := r.d.Create(r.ctx, r.spec)
	r.must(err)
}

func (r *rig) node() *driver.Node {
	r.t.Helper()
	node, err := r.d.Inspect(r.ctx, address)
	r.must(err)
	return node
}

func (r *rig) path(name string) string { return filepath.Join(r.d.Dir, machinesDir, r.spec.Name, name) }

// bringUp does what the node's step does, and leaves nothing to be done.
func (r *rig) bringUp() {
	r.t.Helper()
	r.wire()
	node, err := r.d.Start(r.ctx, r.node(), r.spec)
	r.must(err)
	r.must(r.d.Update(r.ctx, node, r.spec))
	r.is(stateRunning)
	r.differs("")
}

func (r *rig) is(state string) {
	r.t.Helper()
	if node := r.node(); node == nil || node.State != state || node.Running != (state == stateRunning) {
		r.t.Fatalf("found %+v, want it %s", node, state)
	}
}

func (r *rig) differs(want string) {
	r.t.Helper()
	diffs, err := r.d.Compare(r.ctx, r.node(), r.spec)
	r.must(err)
	var fields []string
	for _, diff := range diffs {
		fields = append(fields, diff.Field)
	}
	if strings.Join(fields, ", ") != want {
		r.t.Fatalf("got differences %+v, want %q", diffs, want)
	}
}
