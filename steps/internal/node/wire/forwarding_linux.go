package wire

import (
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/vishvananda/netlink"
)

// The agent never sets ip_forward. Where that is off, it turns forwarding on for
// single devices, notes them in the labels of its bridges, and drops what they
// would forward to anything but a node. So a host that did not route still does
// not, and whoever sets ip_forward later, as Docker does, finds it as expected.

const ipForward = "ipv4/ip_forward"

// findForwarding works out which of the host's devices forward only for nodes.
func (b *bridge) findForwarding() error {
	if all, err := b.ns.setting(ipForward); err != nil || all != "0" || !b.NAT {
		return err
	}
	addresses, err := b.ns.addresses()
	if err != nil {
		return fmt.Errorf("cannot read the host's addresses: %w", err)
	}
	for _, device := range b.ns.devices {
		if isAgentBridge(device) {
			b.forwarding = append(b.forwarding, parseLabel(device.Attrs().Alias).forwarding...)
		}
	}
	b.forwarding = slices.DeleteFunc(b.forwarding, func(index int) bool { return b.ns.deviceAt(index) == nil })
	for _, address := range addresses {
		device := b.ns.deviceAt(address.LinkIndex)
		if device == nil || isAgentBridge(device) || device.Attrs().Flags&net.FlagLoopback != 0 {
			continue
		}
		if on, err := b.ns.setting(ipv4Setting(device.Attrs().Name, "forwarding")); err != nil {
			return err
		} else if on == "0" {
			b.forwarding = append(b.forwarding, address.LinkIndex)
		}
	}
	slices.Sort(b.forwarding)
	b.forwarding = slices.Compact(b.forwarding)
	if len(parseLabel(label{b.Network, b.forwarding}.String()).Address) == 0 {
		return fmt.Errorf("cannot turn forwarding on for %d devices one by one; set net.ipv4.ip_forward", len(b.forwarding))
	}
	return nil
}

func isAgentBridge(device netlink.Link) bool {
	return strings.HasPrefix(device.Attrs().Name, bridgePrefix)
}

// forwardingDevices returns the names of the devices that forward only for nodes.
func (b *bridge) forwardingDevices() []string {
	var names []string
	for _, index := range b.forwarding {
		if device := b.ns.deviceAt(index); device != nil {
			names = append(names, device.Attrs().Name)
		}
	}
	return names
}

func (b *bridge) ensureForwarding() error {
	if !b.NAT {
		return nil
	}
	for _, name := range append(b.forwardingDevices(), b.name) {
		if err := b.ns.ensureSetting(b.pass, ipv4Setting(name, "forwarding"), "1"); err != nil {
			return err
		}
	}
	return nil
}

// releaseForwarding turns forwarding off again, when a network loses its NAT,
// for each device that no other network guards.
func (b *bridge) releaseForwarding() error {
	if b.NAT {
		return nil
	}
	if all, err := b.ns.setting(ipForward); err != nil || all != "0" {
		return err
	}
	for _, index := range parseLabel(b.device.Attrs().Alias).forwarding {
		needed := slices.ContainsFunc(b.ns.devices, func(other netlink.Link) bool {
			return isAgentBridge(other) && other.Attrs().Name != b.name && slices.Contains(parseLabel(other.Attrs().Alias).forwarding, index)
		})
		if device := b.ns.deviceAt(index); device != nil && !needed {
			if err := b.ns.ensureSetting(b.pass, ipv4Setting(device.Attrs().Name, "forwarding"), "0"); err != nil {
				return err
			}
		}
	}
	return nil
}
