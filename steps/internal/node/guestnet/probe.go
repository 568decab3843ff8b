package guestnet

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/steps/internal/node/wire"
)

const (
	natTable          = "ip hpt_agent"
	probeScript       = `ip -o link; echo ==; ip -o -4 addr; echo ==; ip -4 route; echo ==; `
	routerProbeScript = `cat /proc/sys/net/ipv4/ip_forward; echo ==; nft list table ` + natTable + ` 2>/dev/null || :`
)

// A state is the guest's network configuration, as the probe script printed it.
type state struct {
	// devices are by MAC, and addresses give the name of their device.
	devices   map[string]device
	addresses map[netip.Prefix]string
	routes    []wire.Route
	forwards  bool
	nat       string
}

type device struct {
	name string
	up   bool
}

func parse(output string) state {
	parts := append(strings.Split(output, "==\n"), "", "", "", "")
	have := state{
		devices: map[string]device{}, addresses: map[netip.Prefix]string{},
		forwards: strings.TrimSpace(parts[3]) == "1", nat: parts[4],
	}
	for line := range strings.Lines(parts[0]) {
		fields := strings.Fields(line)
		mac := after(fields, "link/ether")
		// A bridge or VLAN has the MAC of its device, which is listed first.
		if _, seen := have.devices[mac]; mac != "" && !seen && len(fields) > 2 {
			name, _, _ := strings.Cut(strings.TrimSuffix(fields[1], ":"), "@")
			have.devices[mac] = device{name, slices.Contains(strings.Split(strings.Trim(fields[2], "<>"), ","), "UP")}
		}
	}
	for line := range strings.Lines(parts[1]) {
		fields := strings.Fields(line)
		if address, err := netip.ParsePrefix(after(fields, "inet")); err == nil {
			have.addresses[address] = fields[1]
		}
	}
	for line := range strings.Lines(parts[2]) {
		fields := strings.Fields(line)
		via, err := netip.ParseAddr(after(fields, "via"))
		if err != nil {
			continue
		}
		text := fields[0]
		if text == "default" {
			text = "0.0.0.0/0"
		} else if !strings.Contains(text, "/") {
			text += "/32"
		}
		if dst, err := netip.ParsePrefix(text); err == nil {
			have.routes = append(have.routes, wire.Route{Dst: dst, Via: via})
		}
	}
	return have
}

func after(fields []string, word string) string {
	if i := slices.Index(fields, word); i >= 0 && i+1 < len(fields) {
		return fields[i+1]
	}
	return ""
}
