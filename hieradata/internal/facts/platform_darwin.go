package facts

import (
	"fmt"
	"net"
	"net/netip"
	"runtime"

	"github.com/zclconf/go-cty/cty"
	"golang.org/x/sys/unix"
)

func (h host) addPlatform(all group) error {
	links, err := readLinks()
	if err != nil {
		return fmt.Errorf("cannot list the network interfaces: %w", err)
	}
	all.group("networking", h.networking(links, ""))

	system := group{}
	system.text("name", h.kernel)
	system.text("family", h.kernel)
	system.text("architecture", h.machine)
	system.text("hardware", h.machine)
	system.group("release", dottedRelease(h.release))
	all.group("os", system)

	all.group("processors", group{"count": cty.NumberIntVal(int64(runtime.NumCPU()))})
	if total, err := unix.SysctlUint64("hw.memsize"); err == nil {
		memory := group{}
		memory.size("total", int64(total))
		all.group("memory", group{"system": cty.ObjectVal(memory)})
	}
	return nil
}

func readLinks() ([]link, error) {
	interfaces, err := net.Interfaces()
	if err != nil {
		return nil, err
	}
	links := make([]link, len(interfaces))
	for i, device := range interfaces {
		links[i].Interface = device
		addresses, err := device.Addrs()
		if err != nil {
			return nil, err
		}
		for _, address := range addresses {
			if prefix, err := netip.ParsePrefix(address.String()); err == nil {
				links[i].addresses = append(links[i].addresses, prefix)
			}
		}
	}
	return links, nil
}
