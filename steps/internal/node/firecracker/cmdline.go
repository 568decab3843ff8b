package firecracker

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/wire"
)

// defaultTemplate makes a reboot or a panic end the machine, and has the kernel
// probe for nothing that Firecracker lacks.
const defaultTemplate = "console=ttyS0 quiet reboot=k panic=1 pci=off i8042.noaux i8042.nomux i8042.dumbkbd"

// maxCmdline leaves room in the kernel's 2048 bytes for what Firecracker adds.
const maxCmdline = 1536

// commandLine fills in the template, and adds the ip= and init= that it lacks.
// It also returns the route that this gives the guest, if any.
func commandLine(template, init string, spec driver.Spec) (line string, routes []wire.Route, err error) {
	init = cmp.Or(init, "/sbin/init")
	var address, netmask, gateway string
	if links := spec.Wiring.Links; len(links) > 0 {
		address, netmask = links[0].IP.Addr().String(), net.IP(net.CIDRMask(links[0].IP.Bits(), 32)).String()
		for _, route := range spec.Wiring.AllRoutes() {
			if route.Dst.Bits() == 0 && route.Metric == 0 && links[0].IP.Contains(route.Via) {
				gateway, routes = route.Via.String(), []wire.Route{route}
			}
		}
	}
	values := map[string]string{"address": address, "netmask": netmask, "gateway": gateway, "hostname": spec.Hostname, "init": init}
	if line, err = fill(cmp.Or(template, defaultTemplate), values); err != nil {
		return "", nil, err
	}
	own, forInit := split(line)
	if _, set := parameter(own, "ip"); !set && address != "" {
		own = append(own, fmt.Sprintf("ip=%s::%s:%s:%s:eth0:off", address, gateway, netmask, spec.Hostname))
	} else if !strings.Contains(template, "{gateway}") {
		routes = nil
	}
	if _, set := parameter(own, "init"); !set {
		own = append(own, "init="+init)
	}
	line = strings.Join(append(own, forInit...), " ")
	switch {
	case strings.ContainsFunc(line, func(r rune) bool { return r < ' ' || r > '~' }):
		return "", nil, errors.New("cannot use the kernel's command line: Firecracker takes only printable ASCII; correct cmdline_template or chain_init")
	case len(line) > maxCmdline:
		return "", nil, fmt.Errorf("cannot use the kernel's command line: it has %d characters; shorten cmdline_template to make it %d or fewer", len(line), maxCmdline)
	}
	return line, routes, nil
}

// fill expands the template. Its error quotes none of it, since part of a secret would not be
// redacted.
func fill(template string, values map[string]string) (filled string, err error) {
	for whole := len(template); ; {
		before, rest, found := strings.Cut(template, "{")
		if filled += before; !found {
			return filled, nil
		}
		name, after, closed := strings.Cut(rest, "}")
		value, known := values[name]
		if !closed || !known {
			return "", fmt.Errorf("cannot use cmdline_template: the brace at character %d starts none of {address}, {netmask}, {gateway}, {hostname} and {init}", whole-len(rest))
		}
		filled, template = filled+value, after
	}
}

// split separates the kernel's parameters from "--" and the arguments for init.
func split(line string) (own, forInit []string) {
	words := strings.Fields(line)
	if i := slices.Index(words, "--"); i >= 0 {
		return words[:i:i], words[i:]
	}
	return words, nil
}

// parameter returns the last value, as the kernel does.
func parameter(words []string, name string) (string, bool) {
	for _, word := range slices.Backward(words) {
		if value, found := strings.CutPrefix(word, name+"="); found {
			return strings.Trim(value, `"`), true
		}
	}
	return "", false
}

// initOf returns the program that a command line starts.
func initOf(line string) string {
	own, _ := split(line)
	init, _ := parameter(own, "init")
	return init
}
