package kmod

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// A rootFolder holds a host's etc, proc and sys. It is "" outside tests.
type rootFolder string

// bootNeeds returns the modules without which the host would not come up again, each with what it serves:
// the drivers of the root, of the mounts that a boot waits for, and of the network cards that are up.
func (root rootFolder) bootNeeds() map[module]string {
	needs := map[module]string{}
	add := func(modules []module, what string) {
		for _, m := range modules {
			needs[m] = what
		}
	}
	required := root.requiredMounts()
	for line := range strings.Lines(text(string(root) + "/proc/self/mountinfo")) {
		head, tail, _ := strings.Cut(line, " - ")
		mount, source := strings.Fields(head), strings.Fields(tail)
		if len(mount) < 5 || len(source) < 2 || !slices.Contains(required, mount[4]) {
			continue
		}
		device, kind, what := mount[2], source[0], "the mount "+mount[4]
		add([]module{module(normalize(kind))}, what)
		add(drivers(string(root)+"/sys/dev/block/"+device), what)
		add(drivers(string(root)+"/sys/class/block/"+path.Base(source[1])), what) // btrfs gives a number of its own
	}
	cards, _ := filepath.Glob(string(root) + "/sys/class/net/*") // the pattern is valid
	for _, card := range cards {
		if text(card+"/operstate") != "down" {
			add(drivers(card), "the interface "+path.Base(card))
		}
	}
	return needs
}

// requiredMounts returns the mount points, with their escapes, whose failure stops a boot.
func (root rootFolder) requiredMounts() []string {
	points := []string{"/"}
	isOptional := func(option string) bool { return option == "noauto" || option == "nofail" }
	for line := range strings.Lines(text(string(root) + "/etc/fstab")) {
		fields := append(strings.Fields(line), "defaults")
		if len(fields) > 3 && fields[0][0] != '#' && !slices.ContainsFunc(strings.Split(fields[3], ","), isOptional) {
			points = append(points, path.Clean(fields[1]))
		}
	}
	return points
}

// drivers returns those of a device in /sys, of the buses that lead to it, and of the disks that it is made of.
func drivers(device string) (modules []module) {
	folder, err := filepath.EvalSymlinks(device)
	if err != nil {
		return nil
	}
	for ; folder != "/"; folder = path.Dir(folder) {
		if target, err := os.Readlink(folder + "/driver/module"); err == nil {
			modules = append(modules, module(path.Base(target)))
		}
		parts, _ := os.ReadDir(folder + "/slaves") // most devices have none
		for _, part := range parts {
			modules = append(modules, drivers(folder+"/slaves/"+part.Name())...)
		}
	}
	return modules
}

// neededAtBoot names what a loaded module serves that the host cannot do without, itself or
// through the modules that use it, or returns "".
func (root rootFolder) neededAtBoot(m module) string {
	needs := root.bootNeeds()
	for users := []module{m}; len(users) > 0; users = users[1:] {
		if what := needs[users[0]]; what != "" {
			return what
		}
		holders, _ := os.ReadDir(string(root) + users[0].sysfs("holders")) // a built-in module has none
		for _, holder := range holders {
			users = append(users, module(holder.Name()))
		}
	}
	return ""
}
