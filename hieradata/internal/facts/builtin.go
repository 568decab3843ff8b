// Package facts describes the host under Facter's names, from the kernel, /etc
// and a folder of the user's own files. The built-in facts start no process and
// use no network. It knows nothing of Hiera.
package facts

import (
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/zclconf/go-cty/cty"
	"golang.org/x/sys/unix"
)

// A host is the source of facts: its files, and what uname says.
type host struct {
	root                           fs.FS
	kernel, release, machine, name string
}

// BuiltIn returns the facts that every host has.
func BuiltIn() (cty.Value, error) {
	var uts unix.Utsname
	if err := unix.Uname(&uts); err != nil {
		return cty.NilVal, fmt.Errorf("cannot read the kernel's name: %w", err)
	}
	h := host{
		root:   os.DirFS("/"),
		kernel: unix.ByteSliceToString(uts.Sysname[:]), release: unix.ByteSliceToString(uts.Release[:]),
		machine: unix.ByteSliceToString(uts.Machine[:]), name: unix.ByteSliceToString(uts.Nodename[:]),
	}
	version, _, _ := strings.Cut(h.release, "-")
	numbers := strings.Split(version, ".")

	all := group{}
	all.text("kernel", h.kernel)
	all.text("kernelrelease", h.release)
	all.text("kernelversion", version)
	all.text("kernelmajversion", strings.Join(numbers[:min(2, len(numbers))], "."))
	all.text("timezone", h.zone(time.Now()))
	if err := h.addPlatform(all); err != nil {
		return cty.NilVal, err
	}
	return cty.ObjectVal(all), nil
}

// zone reads the host's zone anew, since Go does so only once and a step may change it.
func (h host) zone(now time.Time) string {
	data, _ := fs.ReadFile(h.root, "etc/localtime")
	if location, err := time.LoadLocationFromTZData("", data); err == nil && os.Getenv("TZ") == "" {
		now = now.In(location)
	}
	name, _ := now.Zone()
	return name
}

// read returns a file without the space around it. A fact that cannot be read is left out.
func (h host) read(name string) string {
	data, _ := fs.ReadFile(h.root, name)
	return strings.TrimSpace(string(data))
}

// A group is a structured fact being built. Like Facter, it leaves out what is empty.
type group map[string]cty.Value

func (g group) text(name, text string) {
	if text != "" {
		g[name] = cty.StringVal(strings.ToValidUTF8(text, "\uFFFD"))
	}
}

func (g group) number(name string, n int64) { g[name] = cty.NumberIntVal(n) }

func (g group) group(name string, inner group) {
	if len(inner) > 0 {
		g[name] = cty.ObjectVal(inner)
	}
}
