package service

import (
	"fmt"
	"net/netip"
	"os"
	"strings"

	"github.com/hpt-agent/hpt-agent/steps/internal/sockets"
)

// A listen is one Listen...= line of a socket unit, as systemd reports it.
type listen struct {
	// kind is Stream, Datagram, SequentialPacket, FIFO and so on.
	kind, address string
}

// openAddresses holds the addresses that systemd itself has open: "tcp [::]:22",
// "udp 0.0.0.0:53" or "unix /run/docker.sock". systemd reports only what a socket
// is set to. After it has reread a changed one, it calls that active and listening,
// though it has closed the old address and not opened the new.
type openAddresses map[string]bool

// lacks reports whether l is certainly not open. A FIFO or a device never counts.
func (open openAddresses) lacks(l listen) bool {
	protocol := map[string]string{"Stream": "tcp", "Datagram": "udp", "SequentialPacket": "unix"}[l.kind]
	if protocol == "" {
		return false
	}
	if strings.HasPrefix(l.address, "/") || strings.HasPrefix(l.address, "@") {
		return !open["unix "+l.address]
	}
	address, _, _ := strings.Cut(l.address, "%") // an interface may follow
	parsed, err := netip.ParseAddrPort(address)
	return err == nil && !open[protocol+" "+parsed.String()]
}

// readOpenAddresses matches the descriptors of process 1 with the kernel's tables
// of sockets, which proc(5) describes.
func readOpenAddresses() (openAddresses, error) {
	held, err := sockets.HeldBy("/proc/1")
	if err != nil {
		return nil, fmt.Errorf("cannot tell which sockets systemd has open: %w", err)
	}
	open := openAddresses{}
	for _, table := range []string{"tcp", "tcp6", "udp", "udp6", "unix"} {
		text, _ := os.ReadFile("/proc/1/net/" + table) // a host without IPv6 lacks two
		open.add(strings.TrimSuffix(table, "6"), string(text), held)
	}
	return open, nil
}

// add takes the sockets whose inode is held from the text of one table.
func (open openAddresses) add(protocol, table string, held map[string]bool) {
	for line := range strings.Lines(table) {
		switch fields := strings.Fields(line); {
		case protocol == "unix" && len(fields) > 7 && held[fields[6]]:
			open["unix "+strings.Join(fields[7:], " ")] = true
		case protocol != "unix" && len(fields) > 9 && held[fields[9]]:
			open[protocol+" "+sockets.ParseAddress(fields[1]).String()] = true
		}
	}
}
