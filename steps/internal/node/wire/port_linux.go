package wire

import (
	"encoding/binary"
	"errors"
	"net"
	"slices"
	"strings"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// bridgeOf returns the device of a network.
func (s *Namespace) bridgeOf(host *step.Host, network Network) (netlink.Link, error) {
	name := network.Bridge
	if name == "" {
		name = BridgeName(host, network.Address)
	}
	if device := s.device(name); device != nil {
		return device, nil
	}
	return nil, step.Missing("the bridge of "+network.Address, "apply that step first")
}

// prepareFor fails unless a network's bridge exists. For an existing network, which has no step of
// its own, it also keeps systemd-networkd away.
func (s *Namespace) prepareFor(p *Pass, network Network) error {
	if _, err := s.bridgeOf(p.Host, network); err != nil || network.Bridge == "" {
		return err
	}
	return ensureUnmanaged(p)
}

// ensureAttached attaches the host's end of a link to its bridge.
func (s *Namespace) ensureAttached(p *Pass, field string, port netlink.Link, network Network, owner string) error {
	bridge, err := s.bridgeOf(p.Host, network)
	if err != nil {
		return err
	}
	attrs, group := port.Attrs(), Group(p.Host, network)
	if attrs.MasterIndex == bridge.Attrs().Index && attrs.Group == group && attrs.Flags&net.FlagUp != 0 {
		return nil
	}
	return p.Fix(field, "detached", network.Address, func() error {
		// Up comes last: a port that is up but on no bridge leads to the host itself.
		return inOrder(
			func() error { return s.set(noIPv6(attrs.Name), "1") },
			func() error { return s.handle.LinkSetAlias(port, owner[:min(len(owner), maxAlias)]) },
			func() error { return s.handle.LinkSetGroup(port, int(group)) },
			func() error { return s.dropLoopback(port) },
			func() error { return s.isolateFromHost(attrs.Name) },
			func() error { return s.handle.LinkSetMasterByIndex(port, bridge.Attrs().Index) },
			func() error { return s.handle.LinkSetUp(port) },
		)
	})
}

// isolateFromHost keeps a port from leading to the host once its bridge is deleted.
func (s *Namespace) isolateFromHost(port string) error {
	return errors.Join(s.set(ipv4Setting(port, "arp_ignore"), "8"), s.set(ipv4Setting(port, "rp_filter"), "1"))
}

// dropLoopback drops packets with a loopback address as they enter a port.
// The network's table does so too, but this holds when the ruleset is flushed.
func (s *Namespace) dropLoopback(port netlink.Link) error {
	const half, octet, equals, verdict = unix.BPF_LD | unix.BPF_H | unix.BPF_ABS, unix.BPF_LD | unix.BPF_B | unix.BPF_ABS,
		unix.BPF_JMP | unix.BPF_JEQ, unix.BPF_RET
	program := []unix.SockFilter{
		{Code: half, K: 12}, // the kernel has already taken off one VLAN tag, and a second could hide IPv4
		{Code: equals, K: unix.ETH_P_8021Q, Jt: 7},
		{Code: equals, K: unix.ETH_P_8021AD, Jt: 6},
		{Code: equals, K: unix.ETH_P_IP, Jf: 4},
		{Code: octet, K: 14 + 12},
		{Code: equals, K: 127, Jt: 3},
		{Code: octet, K: 14 + 16},
		{Code: equals, K: 127, Jt: 1},
		{Code: verdict, K: uint32(netlink.TC_ACT_OK)},
		{Code: verdict, K: uint32(netlink.TC_ACT_SHOT)},
	}
	code, err := binary.Append(nil, binary.NativeEndian, program)
	if err != nil {
		return err
	}
	index := port.Attrs().Index
	err = s.handle.QdiscAdd(&netlink.Ingress{QdiscAttrs: netlink.QdiscAttrs{LinkIndex: index, Parent: netlink.HANDLE_INGRESS}})
	if err == nil || errors.Is(err, unix.EEXIST) {
		// The library loads only eBPF, which needs more rights.
		request := nl.NewNetlinkRequest(unix.RTM_NEWTFILTER, unix.NLM_F_CREATE|unix.NLM_F_ACK)
		request.AddData(&nl.TcMsg{Ifindex: int32(index), Handle: 1, Parent: netlink.HANDLE_MIN_INGRESS,
			Info: netlink.MakeHandle(1, nl.Swap16(unix.ETH_P_ALL))})
		request.AddData(nl.NewRtAttr(nl.TCA_KIND, nl.ZeroTerminated("bpf")))
		options := nl.NewRtAttr(nl.TCA_OPTIONS, nil)
		options.AddRtAttr(nl.TCA_BPF_OPS_LEN, nl.Uint16Attr(uint16(len(program))))
		options.AddRtAttr(nl.TCA_BPF_OPS, code)
		options.AddRtAttr(nl.TCA_BPF_FLAGS, nl.Uint32Attr(nl.TCA_BPF_FLAG_ACT_DIRECT))
		request.AddData(options)
		_, err = request.Execute(unix.NETLINK_ROUTE, 0)
	}
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.EOPNOTSUPP) {
		return nil // the kernel lacks the classifier, which leaves the table
	}
	return err
}

// removePorts removes a node's veths or taps, except those of the links in node.
func (s *Namespace) removePorts(p *Pass, prefix string, node Node) error {
	ours := portPrefix(p.Host, prefix, node.Address)
	for _, device := range s.devices {
		name := device.Attrs().Name
		if !strings.HasPrefix(name, ours) || slices.ContainsFunc(node.Links, func(link Link) bool {
			return name == portName(p.Host, prefix, node.Address, link.Name)
		}) {
			continue
		}
		if err := p.Fix("link", name, "absent", func() error { return s.remove(device) }); err != nil {
			return err
		}
	}
	return nil
}

func (n Node) portAlias(link Link) string { return "hpt-agent " + n.Address + " " + link.Name }

// CheckRemoved plans the removal of all that the node at address has on the host.
func CheckRemoved(host *step.Host, address string) (Plan, error) {
	return Check(host, func(p *Pass) error {
		s, err := HostNamespace(host)
		if err != nil {
			return err
		}
		node := Node{Address: address}
		return inOrder(
			func() error { return s.ensurePublished(p, node) },
			func() error { return s.removePorts(p, vethPrefix, node) },
			func() error { return s.removePorts(p, tapPrefix, node) },
		)
	})
}
