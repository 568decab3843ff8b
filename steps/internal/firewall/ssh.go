package firewall

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/hpt-agent/hpt-agent/internal/proc"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/sockets"
	"github.com/hpt-agent/hpt-agent/steps/internal/worklist"
)

var errLockout = errors.New("the firewall would shut out SSH")

// checkSSH refuses rules that would close every port on which sshd listens, unless they name one.
func checkSSH(ctx context.Context, host *step.Host, r rules) error {
	matches := r.matches(false)
	if r.policy() == "accept" && !slices.ContainsFunc(matches, func(m match) bool { return m.rule.turnsAway() }) {
		return nil
	}
	listeners, err := sshListeners(ctx, host)
	if err != nil || len(listeners) == 0 {
		return err
	}
	if slices.ContainsFunc(listeners, func(l listener) bool { return l.isConsidered(matches, r.policy()) }) {
		return nil
	}
	return fmt.Errorf(`%w, which listens on %s; add a rule that accepts port %d, or one with that port and verdict = "drop" if that is meant`,
		errLockout, listeners[0].AddrPort, listeners[0].Port())
}

// A listener is an address on which SSH can be reached from other hosts.
type listener struct {
	netip.AddrPort
	// dualStack marks an IPv6 socket that takes IPv4 too, as systemd's do.
	dualStack bool
}

// isConsidered reports whether someone can still reach l, or a rule closes it on purpose.
func (l listener) isConsidered(matches []match, policy string) bool {
	open := policy == "accept"
	for _, m := range matches {
		switch forEveryone := m.peer.Bits() <= 0; {
		case !l.isMatchedBy(m):
		case !m.rule.turnsAway(), forEveryone && m.ports == portRange{l.Port(), l.Port()}:
			return true
		case forEveryone && m.device == "":
			return false
		case forEveryone:
			open = false
		}
	}
	return open
}

func (l listener) isMatchedBy(m match) bool {
	peer := m.peer.Addr()
	return (m.protocol == "" || m.protocol == "tcp") &&
		(m.ports.first == 0 || m.ports.first <= l.Port() && l.Port() <= m.ports.last) &&
		(!peer.IsValid() || !peer.IsLoopback() && !holdsOnlyGuests(m.peer) && (l.dualStack || peer.Is4() == l.Addr().Is4())) &&
		(m.device == "" || leadsOutside(m.device))
}

// toGuests matches the interfaces behind which are only the host's own containers and machines.
var toGuests = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(docker|br-[0-9a-f]{12}$|hptb|veth|podman|cni|cali|flannel|virbr|lx[cd]br|incusbr)`)
})

// holdsOnlyGuests reports whether a prefix lies in the network of such an interface.
func holdsOnlyGuests(peers netip.Prefix) bool {
	devices, _ := net.Interfaces() // with none, there are no guests
	return slices.ContainsFunc(devices, func(device net.Interface) bool {
		if !toGuests().MatchString(device.Name) {
			return false
		}
		addresses, _ := device.Addrs() // it may have gone since
		return slices.ContainsFunc(addresses, func(address net.Addr) bool {
			network, err := netip.ParsePrefix(address.String())
			return err == nil && network.Bits() <= peers.Bits() && network.Contains(peers.Addr())
		})
	})
}

// leadsOutside reports whether the host has such an interface, by which other hosts can come.
func leadsOutside(pattern string) bool {
	devices, _ := net.Interfaces() // with none, the rule admits nothing
	return slices.ContainsFunc(devices, func(device net.Interface) bool {
		matches, _ := path.Match(pattern, device.Name)
		return matches && device.Flags&net.FlagLoopback == 0 && !toGuests().MatchString(device.Name)
	})
}

func sshListeners(ctx context.Context, host *step.Host) (listeners []listener, err error) {
	for _, address := range sockets.Listening(sshServers()) {
		listeners = append(listeners, listener{AddrPort: address})
	}
	if proc.SystemdRuns() {
		var table strings.Builder
		list := proc.Command{Argv: []string{"systemctl", "list-sockets", "--full", "--no-legend", "--no-pager"}, Stdout: &table}
		if _, err := worklist.Run(ctx, host, list); err != nil {
			return nil, fmt.Errorf("cannot tell whether systemd listens for sshd: %w", err)
		}
		for line := range strings.Lines(table.String()) {
			text, units, _ := strings.Cut(strings.TrimSpace(line), " ")
			text, _, _ = strings.Cut(text, "%") // an interface may follow
			if address, err := netip.ParseAddrPort(text); err == nil && (strings.Contains(units, "ssh") || strings.Contains(units, "dropbear")) {
				listeners = append(listeners, listener{address, address.Addr() == netip.IPv6Unspecified()})
			}
		}
	}
	return slices.DeleteFunc(listeners, func(l listener) bool { return l.Addr().IsLoopback() }), nil
}

// sshServers returns their folders in /proc. It leaves out the processes of logins, whose
// titles name a user, and which listen on what that user forwards.
func sshServers() (folders []string) {
	names, _ := filepath.Glob("/proc/[0-9]*/comm")
	for _, name := range names {
		program, _ := os.ReadFile(name) // it may have ended since
		if string(program) != "sshd\n" && string(program) != "dropbear\n" {
			continue
		}
		title, _ := os.ReadFile(path.Dir(name) + "/cmdline")
		if !strings.HasPrefix(string(title), "sshd: ") || strings.Contains(string(title), "[listener]") {
			folders = append(folders, path.Dir(name))
		}
	}
	return folders
}
