package facts

import (
	"cmp"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"
)

type link struct {
	net.Interface
	addresses []netip.Prefix
}

// networking describes links. With no primary given, it is the first that has a routable address.
func (h host) networking(links []link, primary string) group {
	networking, interfaces := group{}, make(group, len(links))
	for _, l := range links {
		described := l.describe()
		interfaces.group(l.Name, described)
		if primary == "" && slices.ContainsFunc(l.addresses, routable) {
			primary = l.Name
		}
		if l.Name == primary {
			maps.Copy(networking, described)
			delete(networking, "bindings")
			delete(networking, "bindings6")
		}
	}
	networking.group("interfaces", interfaces)
	networking.text("primary", primary)

	fqdn := h.fqdn()
	hostname, _, _ := strings.Cut(h.name, ".")
	_, domain, _ := strings.Cut(fqdn, ".")
	networking.text("fqdn", fqdn)
	networking.text("hostname", hostname)
	networking.text("domain", domain)
	return networking
}

func routable(p netip.Prefix) bool { return p.Addr().IsGlobalUnicast() }

func (l link) describe() group {
	described := group{}
	described.number("mtu", int64(l.MTU))
	described.text("mac", l.HardwareAddr.String())
	for _, suffix := range []string{"", "6"} {
		var bindings []cty.Value
		chosenRoutable := false
		for _, address := range l.addresses {
			if address.Addr().Is6() != (suffix == "6") {
				continue
			}
			binding := describeAddress(address)
			if bindings == nil || !chosenRoutable && routable(address) {
				chosenRoutable = routable(address)
				described["ip"+suffix] = binding["address"]
				described["netmask"+suffix] = binding["netmask"]
				described["network"+suffix] = binding["network"]
				if suffix == "6" {
					described["scope6"] = binding["scope6"]
				}
			}
			bindings = append(bindings, cty.ObjectVal(binding))
		}
		if bindings != nil {
			described["bindings"+suffix] = cty.TupleVal(bindings)
		}
	}
	return described
}

func describeAddress(p netip.Prefix) group {
	mask, _ := netip.AddrFromSlice(net.CIDRMask(p.Bits(), p.Addr().BitLen()))
	binding := group{}
	binding.text("address", p.Addr().String())
	binding.text("netmask", mask.String())
	binding.text("network", p.Masked().Addr().String())
	switch address := p.Addr(); {
	case address.Is4():
	case address.IsLoopback():
		binding.text("scope6", "host")
	case address.IsLinkLocalUnicast():
		binding.text("scope6", "link")
	default:
		binding.text("scope6", "global")
	}
	return binding
}

// fqdn asks no name server, so that it neither waits nor changes when one is down.
func (h host) fqdn() string {
	name := strings.TrimSuffix(h.name, ".")
	if strings.Contains(name, ".") {
		return name
	}
	for _, fields := range h.rows("etc/hosts") {
		listed := slices.ContainsFunc(fields[1:], func(alias string) bool {
			short, _, _ := strings.Cut(alias, ".")
			return strings.EqualFold(short, name)
		})
		// Installers add the host's name to the line of localhost.localdomain.
		if canonical := strings.TrimSuffix(fields[1], "."); listed && strings.Contains(canonical, ".") && !strings.HasPrefix(canonical, "localhost") {
			return canonical
		}
	}
	first := map[string]string{}
	for _, fields := range h.rows("etc/resolv.conf") {
		first[fields[0]] = cmp.Or(first[fields[0]], strings.TrimSuffix(fields[1], "."))
	}
	if domain := cmp.Or(first["domain"], first["search"]); domain != "" {
		return name + "." + domain
	}
	return name
}

// rows returns the lines of a file that have two fields or more, without comments.
func (h host) rows(name string) [][]string {
	var rows [][]string
	for line := range strings.Lines(h.read(name)) {
		line, _, _ = strings.Cut(line, "#")
		if fields := strings.Fields(line); len(fields) >= 2 {
			rows = append(rows, fields)
		}
	}
	return rows
}
