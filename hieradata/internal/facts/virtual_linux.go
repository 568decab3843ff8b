package facts

import (
	"cmp"
	"io/fs"
	"strings"
)

// The values of "virtual" for which is_virtual is false.
const (
	physical = "physical"
	xenHost  = "xen0"
)

// virtual names the innermost container or hypervisor.
func (h host) virtual(cpus map[string][]string) string {
	if name := h.container(); name != "" {
		return name
	}
	if strings.Contains(h.read("proc/xen/capabilities"), "control_d") {
		return xenHost
	}
	if name := h.hypervisor(); name != "" {
		return name
	}
	if h.read("sys/hypervisor/type") == "xen" {
		return "xenu"
	}
	if strings.Contains(h.read("sys/devices/system/clocksource/clocksource0/available_clocksource"), "kvm-clock") {
		return "kvm"
	}
	if strings.Contains(cmp.Or(cpus["flags"]...)+" ", " hypervisor ") {
		return "virtual"
	}
	return physical
}

func (h host) container() string {
	manager := h.read("run/systemd/container")
	for variable := range strings.SplitSeq(h.read("proc/1/environ"), "\x00") {
		if name, ok := strings.CutPrefix(variable, "container="); ok && manager == "" {
			manager = name
		}
	}
	cgroups := h.read("proc/1/cgroup")
	switch {
	case h.exists("run/.containerenv"):
		return "podman"
	case h.exists(".dockerenv"), strings.Contains(cgroups, "/docker/"):
		return "docker"
	case strings.HasPrefix(manager, "lxc"), strings.Contains(cgroups, ":/lxc/"):
		return "lxc"
	case h.exists("proc/vz") && !h.exists("proc/bc"):
		return "openvzve"
	}
	return strings.ReplaceAll(manager, "-", "_")
}

func (h host) hypervisor() string {
	product := h.read(dmiDir + "product_name")
	if strings.Contains(product, ".metal") { // a cloud's bare machines carry its firmware too
		return ""
	}
	firmware := strings.Join([]string{product, h.read(dmiDir + "sys_vendor"), h.read(dmiDir + "bios_vendor")}, "\n")
	for _, known := range [][2]string{
		{"Google Compute Engine", "gce"},
		{"VMware", "vmware"},
		{"VirtualBox", "virtualbox"},
		{"Parallels", "parallels"},
		{"RHEV Hypervisor", "rhev"},
		{"oVirt", "ovirt"},
		{"HVM domU", "xenhvm"},
		{"Amazon EC2", "kvm"},
		{"KVM", "kvm"},
		{"QEMU", "kvm"},
		{"OpenStack", "kvm"},
		{"Virtual Machine", "hyperv"},
		{"Bochs", "bochs"},
		{"BHYVE", "bhyve"},
	} {
		if strings.Contains(firmware, known[0]) {
			return known[1]
		}
	}
	return ""
}

func (h host) exists(name string) bool {
	_, err := fs.Stat(h.root, name)
	return err == nil
}
