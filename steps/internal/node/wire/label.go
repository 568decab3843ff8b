package wire

import (
	"fmt"
	"net/netip"
	"strconv"
	"strings"
)

// A Bridge is one that exists, whoever made it.
type Bridge struct {
	Name string
	// Network has an Address only if an agent made the bridge.
	Network Network
	// HostIP is not valid if the host has no address there.
	HostIP netip.Addr
}

// A label is the alias of a bridge. It describes the bridge, and stores facts that must last
// exactly as long as the device does.
type label struct {
	Network
	// forwarding holds the indexes of the devices on which an agent turned
	// forwarding on.
	forwarding []int
}

const maxAlias = 255

func (l label) String() string {
	indexes := make([]string, len(l.forwarding))
	for i, index := range l.forwarding {
		indexes[i] = strconv.Itoa(index)
	}
	text := fmt.Sprintf("hpt-agent %s nat=%t forwarding=%s %s", l.CIDR, l.NAT, strings.Join(indexes, ","), l.Address)
	return text[:min(len(text), maxAlias)]
}

// parseLabel returns the zero label for an alias that the agent did not write.
func parseLabel(alias string) label {
	fields := strings.SplitN(alias, " ", 5)
	if len(fields) < 4 || fields[0] != "hpt-agent" {
		return label{}
	}
	var l label
	l.CIDR, _ = netip.ParsePrefix(fields[1])
	l.NAT = fields[2] == "nat=true"
	for text := range strings.SplitSeq(strings.TrimPrefix(fields[3], "forwarding="), ",") {
		if index, err := strconv.Atoi(text); err == nil {
			l.forwarding = append(l.forwarding, index)
		}
	}
	l.Address = strings.Join(fields[4:], "")
	return l
}
