package wire

import (
	"crypto/sha256"
	"encoding/base32"
	"encoding/binary"
	"net"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// A device's name is its label: the kernel sets it as it creates the device, so
// no kill leaves one unlabelled. It is one of these prefixes and a digest of the
// state folder and the step's address, 15 characters in all.
const (
	bridgePrefix = "hptb"
	vethPrefix   = "hptv"
	tapPrefix    = "hptt"
	// DialPortPrefix starts the name of the port through which Dial reaches a guest.
	DialPortPrefix = "hptd"
)

func digest(parts ...string) []byte {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return sum[:]
}

func tag(length int, parts ...string) string {
	return strings.ToLower(base32.StdEncoding.EncodeToString(digest(parts...))[:length])
}

// BridgeName returns the name of the bridge of the network at address.
func BridgeName(host *step.Host, address string) string {
	return bridgePrefix + tag(11, host.StateDir, address)
}

// TapName returns the name of the tap for a link of the VM at address.
func TapName(host *step.Host, address, link string) string {
	return portName(host, tapPrefix, address, link)
}

// TapPattern matches every tap of the VM at address, whether or not its link is still declared.
func TapPattern(host *step.Host, address string) string {
	return portPrefix(host, tapPrefix, address) + "*"
}

// portPrefix returns what the names of all of a node's veths, or taps, start with.
func portPrefix(host *step.Host, prefix, address string) string {
	return prefix + tag(7, host.StateDir, address)
}

func portName(host *step.Host, prefix, address, link string) string {
	return portPrefix(host, prefix, address) + tag(4, link)
}

// TableName returns the name of the nftables tables of the step at address.
func TableName(host *step.Host, address string) string {
	return "hpt-agent-" + tag(11, host.StateDir, address)
}

// Group returns the device group of a network's ports. Rules in the bridge
// family go by it, since not every kernel can match a bridge's name.
func Group(host *step.Host, network Network) uint32 {
	return groupOf(BridgeMAC(host, network))
}

func groupOf(bridge net.HardwareAddr) uint32 { return binary.BigEndian.Uint32(bridge[2:])>>2 | 1<<30 }

// BridgeMAC returns the hardware address of the host on a network.
func BridgeMAC(host *step.Host, network Network) net.HardwareAddr {
	if network.Bridge != "" {
		if bridge, err := net.InterfaceByName(network.Bridge); err == nil && len(bridge.HardwareAddr) == 6 {
			return bridge.HardwareAddr
		}
	}
	return append(net.HardwareAddr{0x06}, digest(host.StateDir, network.Address)[:5]...)
}

// DialMACPrefix returns how the hardware addresses from which Dial calls start.
func DialMACPrefix() net.HardwareAddr { return net.HardwareAddr{0x0e, 'h', 'p', 't'} }
