package wire

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// CheckTaps compares the host with a VM's links and published ports. The taps
// outlive the VM's process, and belong to uid, or with -1 to root. A running VM
// does not notice a new tap: its driver must attach that, or restart it.
func CheckTaps(host *step.Host, node Node, uid int) (Plan, error) {
	return Check(host, func(p *Pass) error {
		s, err := HostNamespace(host)
		if err != nil {
			return err
		}
		if err := inOrder(
			func() error { return s.removePorts(p, vethPrefix, Node{Address: node.Address}) },
			func() error { return s.removePorts(p, tapPrefix, node) },
		); err != nil {
			return err
		}
		for _, link := range node.Links {
			if err := s.ensureTap(p, node, link, uint32(max(uid, 0))); err != nil {
				return err
			}
		}
		return s.ensurePublished(p, node)
	})
}

func (s *Namespace) ensureTap(p *Pass, node Node, link Link, uid uint32) error {
	if err := s.prepareFor(p, link.Network); err != nil {
		return err
	}
	name, field := TapName(p.Host, node.Address, link.Name), "link "+link.Name
	old := s.device(name)
	tap, _ := old.(*netlink.Tuntap)
	if tap != nil && tap.Owner == uid {
		return s.ensureAttached(p, field, tap, link.Network, node.portAlias(link))
	}
	from := "absent"
	if tap != nil {
		from = "a tap of user " + strconv.Itoa(int(tap.Owner))
	}
	return p.Fix(field, from, link.IP.String(), func() error {
		if old != nil {
			if err := s.remove(old); err != nil {
				return err
			}
		}
		if err := createTap(name, uid); err != nil {
			return err
		}
		if err := s.reload(); err != nil {
			return err
		}
		device, err := s.handle.LinkByName(name)
		if err != nil {
			return err
		}
		return s.ensureAttached(p, field, device, link.Network, node.portAlias(link))
	})
}

// createTap does without the library, which always sets a group: the kernel
// then wants the opener to be in that as well.
func createTap(name string, uid uint32) error {
	tun, err := unix.Open("/dev/net/tun", unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("cannot open /dev/net/tun: %w", err)
	}
	defer unix.Close(tun)
	request, err := unix.NewIfreq(name)
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_TAP | unix.IFF_NO_PI | unix.IFF_VNET_HDR | unix.IFF_TUN_EXCL)
	return inOrder(
		func() error { return unix.IoctlIfreq(tun, unix.TUNSETIFF, request) },
		func() error { return unix.IoctlSetInt(tun, unix.TUNSETOWNER, int(uid)) },
		func() error { return unix.IoctlSetInt(tun, unix.TUNSETPERSIST, 1) },
	)
}

// TapHeld reports whether a VM has the tap of a link open. It has not if the tap
// was made anew since the VM started.
func TapHeld(host *step.Host, address, link string) (bool, error) {
	tap, err := netlink.LinkByName(TapName(host, address, link))
	if _, absent := errors.AsType[netlink.LinkNotFoundError](err); absent {
		return false, nil
	} else if err != nil {
		return false, fmt.Errorf("cannot read the tap of link %s: %w", link, err)
	}
	return tap.Attrs().RawFlags&unix.IFF_LOWER_UP != 0, nil
}
