package facts

import (
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"time"
)

// runsSystemd asks as sd_booted(3) does.
func (h host) runsSystemd() bool { return h.exists("run/systemd/system") }

// rebootRequired reports whether a package has asked for a reboot, or a newer kernel has been
// installed since the last one. dnf, and Debian without unattended-upgrades, leave no note of that.
func (h host) rebootRequired(now time.Time) bool {
	if h.exists("run/reboot-required") || h.exists("run/reboot-needed") {
		return true
	}
	kernels, _ := fs.ReadDir(h.root, "lib/modules") // a container has none
	return slices.ContainsFunc(kernels, func(kernel fs.DirEntry) bool {
		if slices.Compare(numbersIn(kernel.Name()), numbersIn(h.release)) <= 0 {
			return false
		}
		uptime := time.Duration(leadingNumber([]string{h.read("proc/uptime")}) * float64(time.Second))
		installed, err := fs.Stat(h.root, "lib/modules/"+kernel.Name()+"/modules.dep")
		return err == nil && installed.ModTime().After(now.Add(-uptime))
	})
}

// numbersIn returns those of a version, in order.
func numbersIn(version string) (numbers []int) {
	for digits := range strings.FieldsFuncSeq(version, func(r rune) bool { return r < '0' || r > '9' }) {
		n, _ := strconv.Atoi(digits)
		numbers = append(numbers, n)
	}
	return numbers
}
