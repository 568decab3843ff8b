package facts

import (
	"bufio"
	"strings"
)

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
