package wire

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// Dial opens a TCP connection to a guest's address on a link. It dials from a
// namespace that joins the network until the connection is closed, and that ends
// with the agent if that is killed. So the host needs no address there, and a
// VM's firewall can tell the agent from everyone else.
func Dial(ctx context.Context, host *step.Host, link Link, port uint16) (net.Conn, error) {
	dialer := net.Dialer{Timeout: 15 * time.Second} // callers try again, and the kernel would wait two minutes
	if link.Network.Bridge != "" {
		// Nobody can tell which addresses are free on another's network.
		return dialer.DialContext(ctx, "tcp4", netip.AddrPortFrom(link.IP.Addr(), port).String())
	}
	v, err := joinNetwork(host, link)
	if err != nil {
		return nil, fmt.Errorf("cannot join %s to reach %s: %w", link.Network.Address, link.IP.Addr(), err)
	}
	err = v.inside.enter(func() (err error) {
		// With a literal address, the socket is made on the calling thread.
		v.Conn, err = dialer.DialTCP(ctx, "tcp4", netip.AddrPort{}, netip.AddrPortFrom(link.IP.Addr(), port))
		return err
	})
	if err != nil {
		return nil, errors.Join(err, v.leave())
	}
	return v, nil
}

// A dialConn is a connection from a temporary namespace that is attached to the network.
type dialConn struct {
	net.Conn
	outside, inside *Namespace
	port            netlink.Link
	left            sync.Once
}

func (v *dialConn) Close() error {
	err := v.Conn.Close()
	v.left.Do(func() { err = errors.Join(err, v.leave()) })
	return err
}

func (v *dialConn) leave() (err error) {
	if v.port != nil {
		err = v.outside.remove(v.port)
	}
	if v.inside != nil {
		v.inside.Close()
	}
	v.outside.Close()
	return err
}

func joinNetwork(host *step.Host, link Link) (*dialConn, error) {
	// Not HostNamespace: the connection may outlive that, and be closed by any goroutine.
	outside, err := newNamespace(netns.None())
	if err != nil {
		return nil, err
	}
	v := &dialConn{outside: outside}
	if err := v.join(host, link); err != nil {
		return nil, errors.Join(err, v.leave())
	}
	return v, nil
}

func (v *dialConn) join(host *step.Host, link Link) error {
	name := func(ip netip.Addr) string {
		return DialPortPrefix + tag(11, host.StateDir, link.Network.Address, ip.String())
	}
	declared := host.Declared()
	ip, ok := freeAddress(link.IP, func(ip netip.Addr) bool {
		return link.Network.NAT && ip == link.Network.HostIP() || v.outside.device(name(ip)) != nil ||
			slices.Contains(declared, addressThing(link.Network, ip))
	})
	if !ok {
		return errors.New("no address is free; widen its cidr")
	}
	var namespace netns.NsHandle
	err := onThread(func() (err error) {
		namespace, err = netns.New()
		return err
	})
	if err != nil {
		return err
	}
	if v.inside, err = newNamespace(namespace); err != nil {
		return err
	}
	attrs := netlink.NewLinkAttrs()
	attrs.Name = name(ip)
	veth := netlink.NewVeth(attrs)
	veth.PeerName, veth.PeerHardwareAddr, veth.PeerNamespace = "eth0", append(DialMACPrefix(), ip.AsSlice()[2:]...), netlink.NsFd(namespace)
	if err := v.outside.handle.LinkAdd(veth); err != nil {
		return err
	}
	v.port = veth
	end, err := v.inside.handle.LinkByName(veth.PeerName)
	if err != nil {
		return err
	}
	return inOrder(
		func() error { return v.inside.set(noIPv6(veth.PeerName), "1") },
		func() error {
			return v.inside.handle.AddrAdd(end, &netlink.Addr{IPNet: toNet(netip.PrefixFrom(ip, link.IP.Bits()))})
		},
		func() error { return v.inside.handle.LinkSetUp(end) },
		func() error {
			return v.outside.ensureAttached(&Pass{Host: host, applying: true}, "link", veth, link.Network, "hpt-agent")
		},
	)
}

// freeAddress returns the highest free address in the guest's subnet. The last resort is the
// subnet's own address, which Linux has treated as unicast since 5.14.
func freeAddress(guest netip.Prefix, taken func(netip.Addr) bool) (netip.Addr, bool) {
	for ip := Broadcast(guest).Prev(); guest.Contains(ip); ip = ip.Prev() {
		if ip != guest.Addr() && !taken(ip) {
			return ip, true
		}
	}
	return netip.Addr{}, false
}
