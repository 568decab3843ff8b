package wiretest

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/vishvananda/netns"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/wire"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

const entered = "HPT_TEST_NETNS"

// A Host is the test process's own, empty network namespace.
type Host struct {
	*steptest.Host
	*Place
}

// Enter returns nil after it has rerun a top-level test or benchmark in a fresh
// network namespace. In that rerun, it returns the host.
func Enter(t testing.TB) *Host {
	t.Helper()
	if os.Getenv(entered) == "" {
		rerun(t)
		return nil
	}
	h := &Host{steptest.NewHost(t), placeOf(t, netns.Get)}
	h.StateDir = "/var/lib/hpt-agent" // only ever hashed into names
	h.Sh("ip link set lo up; echo 0 >/proc/sys/net/ipv4/ip_forward")
	return h
}

func rerun(t testing.TB) {
	t.Helper()
	testhost.Need(t, "ip", "nft", "iptables-nft", "nsenter")
	args := []string{"-test.run=^" + t.Name() + "$", "-test.v"}
	if _, ok := t.(*testing.B); ok {
		args = []string{"-test.run=^$", "-test.bench=^" + t.Name() + "$"}
	}
	cmd := exec.CommandContext(t.Context(), "/proc/self/exe", args...)
	cmd.Env = append(os.Environ(), entered+"=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	if os.Getuid() != 0 {
		cmd.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}}
	}
	output, err := cmd.CombinedOutput()
	switch {
	case cmd.Process == nil:
		testhost.Skip(t, "cannot make a network namespace: "+err.Error())
	case err != nil:
		t.Fatalf("%v\n%s", err, output)
	case strings.Contains(string(output), "--- SKIP"):
		testhost.Skip(t, string(output))
	default:
		t.Logf("%s", output)
	}
}

// Settle gives each step a turn, and fails the test unless it changes something
// and then wants no more.
func (h *Host) Settle(steps ...step.Step) {
	h.t.Helper()
	for _, s := range steps {
		if change, err := h.Take(h.t.Context(), s, h.Turn(s)); err != nil || change == "" {
			h.t.Fatalf("%T: got change %q and error %v, want a change", s, change, err)
		}
	}
}

// Outside returns the far end of the host's uplink. The host is 10.200.0.2 on
// it, and the outside is 10.200.0.1.
func (h *Host) Outside() *Place {
	outside := NewPlace(h.t)
	h.Sh(`ip link add uplink type veth peer name eth0 netns $1
		ip addr add 10.200.0.2/24 dev uplink; ip link set uplink up; ip route add default via 10.200.0.1`, outside.Path)
	outside.Run("ip addr add 10.200.0.1/24 dev eth0; ip link set eth0 up")
	return outside
}

// LikeDocker sets up forwarding as Docker's iptables backend does.
func (h *Host) LikeDocker() {
	h.Sh(`echo 1 >/proc/sys/net/ipv4/ip_forward
		iptables-nft -P FORWARD DROP; iptables-nft -N DOCKER-USER
		iptables-nft -A DOCKER-USER -j RETURN; iptables-nft -A FORWARD -j DOCKER-USER`)
}

// A Step makes a step of one of wire's checks.
type Step func(*step.Host) (wire.Plan, error)

// Check implements step.Step.
func (s Step) Check(_ context.Context, host *step.Host, _ step.Turn) (step.Change, error) {
	plan, err := s(host)
	return plan.Change(step.Update), err
}

// Network returns the step that keeps a network.
func Network(network wire.Network) Step {
	return func(host *step.Host) (wire.Plan, error) { return wire.CheckNetwork(host, network) }
}
