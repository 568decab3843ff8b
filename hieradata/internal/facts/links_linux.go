package facts

import (
	"bufio"
	"encoding/binary"
	"net"
	"net/netip"
	"strings"
	"syscall"
)

// readLinks asks the kernel twice, however many interfaces there are.
// net.Interface.Addrs would fetch every address again for each of them.
func readLinks() ([]link, error) {
	interfaces, err := net.Interfaces()
	if err != nil {
		return nil, err
	}
	addresses, err := readAddresses()
	if err != nil {
		return nil, err
	}
	links := make([]link, len(interfaces))
	for i, device := range interfaces {
		links[i] = link{device, addresses[device.Index]}
	}
	return links, nil
}

func readAddresses() (map[int][]netip.Prefix, error) {
	dump, err := syscall.NetlinkRIB(syscall.RTM_GETADDR, syscall.AF_UNSPEC)
	if err != nil {
		return nil, err
	}
	messages, err := syscall.ParseNetlinkMessage(dump)
	if err != nil {
		return nil, err
	}
	addresses := map[int][]netip.Prefix{}
	for _, message := range messages {
		if message.Header.Type != syscall.RTM_NEWADDR {
			continue
		}
		attributes, err := syscall.ParseNetlinkRouteAttr(&message)
		if err != nil {
			return nil, err
		}
		var own []byte
		for _, attribute := range attributes {
			// On a point-to-point link, IFA_ADDRESS is the peer's.
			if attribute.Attr.Type == syscall.IFA_LOCAL || attribute.Attr.Type == syscall.IFA_ADDRESS && own == nil {
				own = attribute.Value
			}
		}
		if address, ok := netip.AddrFromSlice(own); ok {
			bits, index := int(message.Data[1]), int(binary.NativeEndian.Uint32(message.Data[4:])) // struct ifaddrmsg
			addresses[index] = append(addresses[index], netip.PrefixFrom(address, bits))
		}
	}
	return addresses, nil
}

// defaultRoute returns the interface of the first default route, IPv4 before IPv6.
func (h host) defaultRoute() string {
	if route := h.firstRow("proc/net/route", func(f []string) bool {
		return len(f) > 7 && f[1] == "00000000" && f[7] == "00000000" && f[0] != "*"
	}); route != nil {
		return route[0]
	}
	if route := h.firstRow("proc/net/ipv6_route", func(f []string) bool {
		return len(f) > 9 && f[1] == "00" && f[9] != "lo"
	}); route != nil {
		return route[9]
	}
	return ""
}

// firstRow reads no further than it must, since a router's table is huge.
func (h host) firstRow(name string, wanted func([]string) bool) []string {
	file, err := h.root.Open(name)
	if err != nil {
		return nil
	}
	defer file.Close()
	for lines := bufio.NewScanner(file); lines.Scan(); {
		if fields := strings.Fields(lines.Text()); wanted(fields) {
			return fields
		}
	}
	return nil
}
