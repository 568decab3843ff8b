package wiretest

import (
	"context"
	"fmt"
	"net/netip"
	"os"

	"golang.org/x/sys/unix"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/wire"
)

// A Member is a node without a substrate: a step, and a wire.Member.
type Member struct {
	*Place
	Node wire.Node
	VM   bool
}

// Link returns a link that is named after its network's address.
func Link(network wire.Network, ip string) wire.Link {
	return wire.Link{Name: network.Address, Network: network, IP: netip.PrefixFrom(netip.MustParseAddr(ip), network.CIDR.Bits())}
}

// Member returns a container that is not wired yet.
func (h *Host) Member(address string, links ...wire.Link) *Member {
	return &Member{Place: NewPlace(h.t), Node: wire.Node{Address: address, Links: links}}
}

// Wiring implements wire.Member.
func (m *Member) Wiring() wire.Node { return m.Node }

// Virtual implements wire.Member.
func (m *Member) Virtual() bool { return m.VM }

// Namespace implements wire.Member.
func (m *Member) Namespace(context.Context, *step.Host) (string, error) { return m.Path, nil }

// Check implements step.Step.
func (m *Member) Check(ctx context.Context, host *step.Host, turn step.Turn) (step.Change, error) {
	return Step(func(host *step.Host) (wire.Plan, error) {
		if m.VM {
			return wire.CheckTaps(host, m.Node, -1)
		}
		return wire.CheckNamespace(host, m.Node, m.Path)
	}).Check(ctx, host, turn)
}

// Boot returns a wired VM. As a VMM does, it copies frames between the host's
// tap and the guest's network stack, which is a namespace.
func (h *Host) Boot(address string, link wire.Link) *Member {
	h.t.Helper()
	if unix.Access("/dev/net/tun", unix.R_OK|unix.W_OK) != nil {
		testhost.Skip(h.t, "cannot open /dev/net/tun")
	}
	m := h.Member(address, link)
	m.VM = true
	h.Settle(m)
	outer, inner := h.openTap(wire.TapName(h.Host.Host, address, link.Name)), m.openTap("eth0")
	carry := func(to, from *os.File) {
		frame := make([]byte, 1<<16)
		for n, err := from.Read(frame); err == nil; n, err = from.Read(frame) {
			_, _ = to.Write(frame[:n])
		}
	}
	go carry(inner, outer)
	go carry(outer, inner)
	m.Run(fmt.Sprintf("ip link set eth0 address %s up; ip addr add %s dev eth0", m.Node.MAC(link), link.IP))
	for _, route := range m.Node.AllRoutes() {
		m.Run(fmt.Sprintf("ip route add %s via %s", route.Dst, route.Via))
	}
	return m
}

func (p *Place) openTap(name string) (tap *os.File) {
	p.t.Helper()
	p.do(func() error {
		fd, err := unix.Open("/dev/net/tun", unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		request, err := unix.NewIfreq(name)
		if err != nil {
			return err
		}
		request.SetUint16(unix.IFF_TAP | unix.IFF_NO_PI)
		err = unix.IoctlIfreq(fd, unix.TUNSETIFF, request)
		tap = os.NewFile(uintptr(fd), name)
		return err
	})
	p.t.Cleanup(func() { tap.Close() })
	return tap
}
