// Package guestnet keeps a virtual machine's addresses, routes, forwarding and NAT
// from inside it. The guest needs ip, which may be BusyBox's, and nft for NAT.
// What it sets lasts until the guest reboots. It leaves all else there alone.
package guestnet

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/sshguest"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/wire"
)

// Settings are what a guest is to have. Its devices are found by their MACs.
type Settings struct {
	Node wire.Node
	// Former holds the routes last applied. Those that are no longer declared are removed.
	Former []wire.Route
	// Preconfigured leaves addresses and gateways to the guest.
	Preconfigured bool
}

// Routes returns the routes that are kept.
func (s Settings) Routes() []wire.Route {
	if s.Preconfigured {
		return s.Node.AllRoutes()[:len(s.Node.Routes)]
	}
	return s.Node.AllRoutes()
}

// Needed reports whether the guest has settings beyond its primary address and gateway, which it
// gets at boot.
func (s Settings) Needed() bool {
	return len(s.Node.Routes) > 0 || s.Node.Forwards || len(s.Node.Links) > 1 && !s.Preconfigured
}

// A repair is a difference, and the shell command that fixes it.
type repair struct {
	step.Diff
	command string
}

// Compare changes nothing.
func (s Settings) Compare(ctx context.Context, guest driver.Guest) ([]step.Diff, error) {
	repairs, err := s.findRepairs(ctx, guest)
	var diffs []step.Diff
	for _, r := range repairs {
		diffs = append(diffs, r.Diff)
	}
	return diffs, err
}

// Apply repairs what differs.
func (s Settings) Apply(ctx context.Context, guest driver.Guest) error {
	repairs, err := s.findRepairs(ctx, guest)
	if err != nil {
		return err
	}
	for _, r := range repairs {
		if _, err := run(ctx, guest, r.command); err != nil {
			return sshguest.Explain("set "+r.Field, err)
		}
	}
	return nil
}

func run(ctx context.Context, guest driver.Guest, script string) (string, error) {
	var output bytes.Buffer
	err := guest.Run(ctx, driver.Command{
		Argv: []string{"/bin/sh", "-ec", "PATH=$PATH:/usr/sbin:/sbin:/usr/bin:/bin; " + script}, Root: true, Stdout: sshguest.Limit(&output),
	})
	return output.String(), err
}

func (s Settings) findRepairs(ctx context.Context, guest driver.Guest) ([]repair, error) {
	script := probeScript
	if s.Node.Forwards {
		script += routerProbeScript
	}
	output, err := run(ctx, guest, script)
	if err != nil {
		return nil, sshguest.Explain("read the links and routes", err)
	}
	return s.repairs(parse(output))
}

func (s Settings) repairs(have state) (repairs []repair, err error) {
	add := func(field, from, to, command string) {
		repairs = append(repairs, repair{step.Diff{Field: field, From: from, To: to}, command})
	}
	names := map[string]string{}
	for _, link := range s.Node.Links {
		device, found := have.devices[s.Node.MAC(link).String()]
		if !found {
			return nil, fmt.Errorf("the guest has no device with the MAC %s of link %s; its kernel needs virtio_net", s.Node.MAC(link), link.Name)
		}
		names[link.Name] = device.name
		name, holder := sshguest.Quote(device.name), have.addresses[link.IP]
		switch {
		case s.Preconfigured:
		case holder == "": // the guest may have moved it to a bridge of its own
			add("link "+link.Name, "no address in the guest", link.IP.String(), fmt.Sprintf("ip link set dev %s up; ip addr add %s dev %[1]s", name, link.IP))
		case !device.up:
			add("link "+link.Name, "down in the guest", "up", "ip link set dev "+name+" up")
		}
	}
	want := s.Routes()
	for _, route := range s.Former {
		if slices.ContainsFunc(have.routes, route.Same) && !slices.ContainsFunc(want, route.Same) {
			add("route "+route.Dst.String(), "via "+route.Via.String(), "absent", fmt.Sprintf("ip route del %s via %s", route.Dst, route.Via))
		}
	}
	for _, route := range want {
		if !slices.ContainsFunc(have.routes, route.Same) {
			add("route "+route.Dst.String(), "absent", "via "+route.Via.String(), fmt.Sprintf("ip route replace %s via %s metric %d", route.Dst, route.Via, route.Metric))
		}
	}
	if !s.Node.Forwards {
		return repairs, nil
	}
	if !have.forwards {
		add("forwarding", "off", "on", "echo 1 >/proc/sys/net/ipv4/ip_forward")
	}
	rule := fmt.Sprintf("iifname %q oifname %q masquerade", names[s.Node.NATFrom], names[s.Node.NATTo])
	switch {
	case s.Node.NATFrom == "" && have.nat != "":
		add("nat", "on", "off", "nft delete table "+natTable)
	case s.Node.NATFrom != "" && !strings.Contains(have.nat, rule):
		rules := fmt.Sprintf("add table %s; delete table %[1]s; add table %[1]s; "+
			"add chain %[1]s out { type nat hook postrouting priority 100; }; add rule %[1]s out %s", natTable, rule)
		add("nat", "absent or other", s.Node.NATFrom+" to "+s.Node.NATTo,
			`command -v nft >/dev/null || { echo "NAT needs nft in the router's image" >&2; exit 1; }; nft `+sshguest.Quote(rules))
	}
	return repairs, nil
}
