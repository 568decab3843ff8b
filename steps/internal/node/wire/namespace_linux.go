package wire

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"runtime"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/nft"
)

// A Namespace is an open network namespace, with its devices as last read.
type Namespace struct {
	namespace netns.NsHandle // not open for the host's
	path      string         // empty for the host's
	handle    *netlink.Handle
	devices   []netlink.Link
	rules     *nft.Conn // nil until needed
}

// HostNamespace returns the host's namespace, which all steps share until a change.
func HostNamespace(host *step.Host) (*Namespace, error) {
	return step.Table(host, func() (*Namespace, error) { return newNamespace(netns.None()) })
}

// OpenNamespace opens a container's namespace. The caller closes it.
func OpenNamespace(path string) (*Namespace, error) {
	namespace, err := netns.GetFromPath(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, step.Missing("the node's network namespace", "its program has ended")
	} else if err != nil {
		return nil, fmt.Errorf("cannot open network namespace %s: %w", path, err)
	}
	own, err := currentNamespace()
	if err == nil {
		defer own.Close()
		if own.Equal(namespace) {
			err = errSharesHost
		}
	}
	if err != nil {
		namespace.Close()
		return nil, err
	}
	s, err := newNamespace(namespace)
	if err == nil {
		s.path = path
	}
	return s, err
}

// errSharesHost guards the host against a node's routes and firewall.
var errSharesHost = errors.New("cannot wire a container that uses the host's network; give it a network namespace of its own")

func currentNamespace() (netns.NsHandle, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	return netns.GetFromPath("/proc/thread-self/ns/net")
}

// newNamespace takes over the descriptor.
func newNamespace(namespace netns.NsHandle) (*Namespace, error) {
	s := &Namespace{namespace: namespace}
	err := s.enter(func() (err error) {
		s.handle, err = netlink.NewHandle(unix.NETLINK_ROUTE)
		return err
	})
	if err == nil {
		err = s.reload()
	}
	if err != nil {
		s.Close()
		return nil, fmt.Errorf("cannot read network devices: %w", err)
	}
	return s, nil
}

// Close releases the sockets and the namespace.
func (s *Namespace) Close() error {
	if s.rules != nil {
		s.rules.Close()
	}
	if s.handle != nil {
		s.handle.Close()
	}
	if s.namespace.IsOpen() {
		return s.namespace.Close()
	}
	return nil
}

// enter runs work in the namespace, to which the sockets and files that it opens then belong.
func (s *Namespace) enter(work func() error) error {
	if !s.namespace.IsOpen() {
		return work()
	}
	return onThread(func() error {
		if err := netns.Set(s.namespace); err != nil {
			return fmt.Errorf("cannot enter a network namespace: %w", err)
		}
		return work()
	})
}

// onThread runs work on a thread whose namespace it may change. A thread that
// cannot be put back stays locked, and so ends.
func onThread(work func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		home, err := currentNamespace()
		if err == nil {
			err = work()
			if netns.Set(home) == nil {
				runtime.UnlockOSThread()
			}
			home.Close()
		}
		done <- err
	}()
	return <-done
}

// retryDump repeats a listing that a change interrupted.
func retryDump[T any](list func() ([]T, error)) (items []T, err error) {
	for range 10 {
		if items, err = list(); !errors.Is(err, netlink.ErrDumpInterrupted) {
			break
		}
	}
	return items, err
}

func (s *Namespace) reload() (err error) {
	s.devices, err = retryDump(s.handle.LinkList)
	return err
}

func (s *Namespace) addresses() ([]netlink.Addr, error) {
	return retryDump(func() ([]netlink.Addr, error) { return s.handle.AddrList(nil, netlink.FAMILY_V4) })
}

// routes returns the main table.
func (s *Namespace) routes() ([]netlink.Route, error) {
	return retryDump(func() ([]netlink.Route, error) { return s.handle.RouteList(nil, netlink.FAMILY_V4) })
}

// device returns nil if there is none of that name.
func (s *Namespace) device(name string) netlink.Link {
	for _, device := range s.devices {
		if device.Attrs().Name == name {
			return device
		}
	}
	return nil
}

// deviceAt returns nil if there is none with that index.
func (s *Namespace) deviceAt(index int) netlink.Link {
	for _, device := range s.devices {
		if device.Attrs().Index == index {
			return device
		}
	}
	return nil
}

func (s *Namespace) nft() (rules *nft.Conn, err error) {
	if s.rules == nil {
		s.rules, err = nft.Open(max(int(s.namespace), 0))
	}
	return s.rules, err
}

func toNet(prefix netip.Prefix) *net.IPNet {
	return &net.IPNet{IP: prefix.Addr().AsSlice(), Mask: net.CIDRMask(prefix.Bits(), 32)}
}

func toAddr(ip net.IP) netip.Addr {
	addr, _ := netip.AddrFromSlice(ip)
	return addr.Unmap()
}

func toPrefix(network *net.IPNet) netip.Prefix {
	if network == nil {
		return netip.PrefixFrom(netip.IPv4Unspecified(), 0)
	}
	bits, _ := network.Mask.Size()
	return netip.PrefixFrom(toAddr(network.IP), bits)
}
