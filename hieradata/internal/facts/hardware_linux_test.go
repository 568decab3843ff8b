package facts

import (
	"strings"
	"testing"
)

func TestHardware(t *testing.T) {
	cpu := func(socket string) string {
		return strings.Repeat("processor\t: 0\nmodel name\t: Chip\ncpu MHz\t: 2499.9\nphysical id\t: "+socket+"\ncpu cores\t: 2\n\n", 4)
	}
	h := hostWith("proc/cpuinfo", cpu("0")+cpu("1"), "proc/meminfo", "MemTotal: 2097152 kB\nMemAvailable: 524288 kB\nSwapTotal: 0 kB",
		dmiDir+"sys_vendor", "Maker", dmiDir+"product_name", "R1", dmiDir+"chassis_type", "23")
	for _, c := range [][2]string{
		{show(h.processors(h.table("proc/cpuinfo")), "count physicalcount cores threads speed"), "8|2|2|2|2.50 GHz"},
		{show(h.memory(), "system.total system.total_bytes system.available system.capacity swap"), "2.00 GiB|2147483648|512.00 MiB|75.00%|-"},
		{show(h.dmi(), "manufacturer product.name chassis.type bios"), "Maker|R1|Rack Mount Chassis|-"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, want %s", c[0], c[1])
		}
	}
}

func TestVirtual(t *testing.T) {
	for want, h := range map[string]host{
		"physical":       hostWith(dmiDir+"sys_vendor", "Amazon EC2", dmiDir+"product_name", "m5.metal"),
		"kvm":            hostWith(dmiDir+"sys_vendor", "QEMU"),
		"vmware":         hostWith(dmiDir+"product_name", "VMware7,1"),
		"docker":         hostWith(".dockerenv", "", dmiDir+"sys_vendor", "QEMU"),
		"lxc":            hostWith("proc/1/environ", "A=b\x00container=lxc\x00"),
		"systemd_nspawn": hostWith("run/systemd/container", "systemd-nspawn"),
		"xen0":           hostWith("proc/xen/capabilities", "control_d"),
		"virtual":        hostWith("proc/cpuinfo", "flags: fpu hypervisor"),
	} {
		if got := h.virtual(h.table("proc/cpuinfo")); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
