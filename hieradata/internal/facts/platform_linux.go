package facts

import (
	"fmt"

	"github.com/zclconf/go-cty/cty"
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
	virtual := h.virtual(cpus)
	all.text("virtual", virtual)
	all["is_virtual"] = cty.BoolVal(virtual != physical && virtual != xenHost)
	return nil
}
