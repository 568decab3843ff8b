package sysctl

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A key is spelled with dots between its parts, and a slash for a dot within one.
type key string

// parseKey takes either spelling of sysctl.d(5), and also a plain dot in an interface's name.
func parseKey(name string) key {
	k := asListed(name)
	parts := strings.Split(string(k), ".")
	if last := len(parts) - 1; last > 4 && parts[0] == "net" && (parts[2] == "conf" || parts[2] == "neigh") {
		return key(strings.Join(parts[:3], ".") + "." + strings.Join(parts[3:last], "/") + "." + parts[last])
	}
	return k
}

// asListed reads a name as a boot does: the first separator tells the spelling.
func asListed(name string) key {
	if i := strings.IndexAny(name, "./"); i >= 0 && name[i] == '/' {
		return key(swapSeparators(strings.TrimPrefix(name, "/")))
	}
	return key(name)
}

func swapSeparators(name string) string {
	return strings.Map(func(r rune) rune {
		switch r {
		case '.':
			return '/'
		case '/':
			return '.'
		}
		return r
	}, name)
}

func checkName(name string) error {
	for _, c := range name {
		if (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && (c < '0' || c > '9') && !strings.ContainsRune("._-/@+", c) {
			return fmt.Errorf("a key cannot hold %q; name one key, such as vm.swappiness", c)
		}
	}
	parts := strings.Split(string(parseKey(name)), ".")
	hasNoName := func(part string) bool { return strings.Trim(part, "/") == "" }
	if len(parts) < 2 || strings.HasPrefix(parts[0], "-") || parts[0] == "proc" || slices.ContainsFunc(parts, hasNoName) {
		return errors.New("it is no key; write it as sysctl prints it, such as vm.swappiness")
	}
	return nil
}

// moduleKeys lists the well-known keys that exist only while a module is loaded.
var moduleKeys = [...]struct{ prefix, module string }{
	{"net.bridge", "br_netfilter"},
	{"net.netfilter", "nf_conntrack"},
	{"net.nf_conntrack_max", "nf_conntrack"},
	{"net.ipv4.vs", "ip_vs"},
	{"net.mpls", "mpls_router"},
	{"net.sctp", "sctp"},
	{"sunrpc", "sunrpc"},
}

// module returns the module that brings the key, or "".
func (k key) module() string {
	for _, group := range moduleKeys {
		if strings.HasPrefix(string(k), group.prefix) {
			return group.module
		}
	}
	return ""
}
