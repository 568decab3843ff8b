package facts

import (
	"fmt"
	"time"

	"github.com/zclconf/go-cty/cty"
	"golang.org/x/sys/unix"
)

func (h host) addPlatform(all group) error {
	links, err := readLinks()
	if err != nil {
		return fmt.Errorf("cannot list the network interfaces: %w", err)
	}
	system, err := h.system()
	if err != nil {
		return err
	}
	all.group("os", system)
	all.group("networking", h.networking(links, h.defaultRoute()))
	cpus := h.table("proc/cpuinfo")
	all.group("processors", h.processors(cpus))
	all.group("memory", h.memory())
	all.group("dmi", h.dmi())
	all.group("mountpoints", h.mountpoints(unix.Statfs))
	all["systemd"] = cty.BoolVal(h.runsSystemd())
	all["reboot_required"] = cty.BoolVal(h.rebootRequired(time.Now()))
	virtual := h.virtual(cpus)
	all.text("virtual", virtual)
	all["is_virtual"] = cty.BoolVal(virtual != physical && virtual != xenHost)
	return nil
}
