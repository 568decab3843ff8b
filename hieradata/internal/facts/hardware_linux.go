package facts

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"
)

// table returns every value of each name in a file of "name: value" lines.
func (h host) table(name string) map[string][]string {
	table := map[string][]string{}
	for line := range strings.Lines(h.read(name)) {
		if name, value, ok := strings.Cut(line, ":"); ok {
			name = strings.TrimSpace(name)
			table[name] = append(table[name], strings.TrimSpace(value))
		}
	}
	return table
}

func leadingNumber(values []string) float64 {
	word, _, _ := strings.Cut(cmp.Or(values...), " ")
	n, _ := strconv.ParseFloat(word, 64) // 0 stands for "not given"
	return n
}

func (h host) processors(cpus map[string][]string) group {
	count := int64(len(cpus["processor"]))
	sockets := map[string]bool{}
	for _, id := range cpus["physical id"] {
		sockets[id] = true
	}
	if len(sockets) == 0 { // as on ARM
		for i := range count {
			sockets[h.read(fmt.Sprintf("sys/devices/system/cpu/cpu%d/topology/physical_package_id", i))] = true
		}
	}
	var models []cty.Value
	for _, model := range cpus["model name"] {
		models = append(models, cty.StringVal(model))
	}
	perSocket := count / max(int64(len(sockets)), 1)
	cores := cmp.Or(int64(leadingNumber(cpus["cpu cores"])), perSocket, 1)

	processors := group{"models": cty.TupleVal(models)}
	processors.number("count", count)
	processors.number("physicalcount", int64(len(sockets)))
	processors.number("cores", cores)
	processors.number("threads", max(perSocket/cores, 1))
	processors.text("isa", h.machine)
	if megahertz := leadingNumber(cpus["cpu MHz"]); megahertz >= 1000 {
		processors.text("speed", fmt.Sprintf("%.2f GHz", megahertz/1000))
	} else if megahertz > 0 {
		processors.text("speed", fmt.Sprintf("%.2f MHz", megahertz))
	}
	return processors
}

func (h host) memory() group {
	info := h.table("proc/meminfo")
	size := func(name string) int64 { return int64(leadingNumber(info[name])) * 1024 }
	memory := group{}
	memory.group("system", usage(size("MemTotal"), cmp.Or(size("MemAvailable"), size("MemFree")+size("Buffers")+size("Cached"))))
	memory.group("swap", usage(size("SwapTotal"), size("SwapFree")))
	return memory
}

func usage(total, available int64) group {
	if total == 0 {
		return nil
	}
	g := group{}
	g.size("total", total)
	g.size("available", available)
	g.size("used", total-available)
	g.text("capacity", fmt.Sprintf("%.2f%%", 100*float64(total-available)/float64(total)))
	return g
}

const dmiDir = "sys/class/dmi/id/"

func (h host) dmi() group {
	files := func(names map[string]string) group {
		g := group{}
		for fact, file := range names {
			g.text(fact, h.read(dmiDir+file))
		}
		return g
	}
	chassis := files(map[string]string{"asset_tag": "chassis_asset_tag"})
	chassis.text("type", chassisType(h.read(dmiDir+"chassis_type")))

	dmi := files(map[string]string{"manufacturer": "sys_vendor"})
	dmi.group("chassis", chassis)
	dmi.group("bios", files(map[string]string{"vendor": "bios_vendor", "version": "bios_version", "release_date": "bios_date"}))
	dmi.group("board", files(map[string]string{
		"manufacturer": "board_vendor", "product": "board_name", "serial_number": "board_serial", "asset_tag": "board_asset_tag",
	}))
	dmi.group("product", files(map[string]string{
		"name": "product_name", "version": "product_version", "serial_number": "product_serial", "uuid": "product_uuid",
	}))
	return dmi
}

// chassisType names an SMBIOS chassis code.
func chassisType(code string) string {
	names := []string{
		"Other", "", "Desktop", "Low Profile Desktop", "Pizza Box", "Mini Tower", "Tower", "Portable", "Laptop", "Notebook",
		"Hand Held", "Docking Station", "All in One", "Sub Notebook", "Space-Saving", "Lunch Box", "Main System Chassis",
		"Expansion Chassis", "SubChassis", "Bus Expansion Chassis", "Peripheral Chassis", "Storage Chassis",
		"Rack Mount Chassis", "Sealed-Case PC", "Multi-system", "CompactPCI", "AdvancedTCA", "Blade", "Blade Enclosure",
		"Tablet", "Convertible", "Detachable",
	}
	if n, err := strconv.Atoi(code); err == nil && n >= 1 && n <= len(names) {
		return names[n-1]
	}
	return ""
}
