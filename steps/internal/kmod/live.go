package kmod

import (
	"context"
	"fmt"
	"net"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/vishvananda/netlink"

	"github.com/hpt-agent/hpt-agent/internal/proc"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/kvalue"
	"github.com/hpt-agent/hpt-agent/steps/internal/worklist"
)

// A module is a name as the kernel spells it, with _ for -.
type module string

func normalize(name string) string { return strings.ReplaceAll(name, "-", "_") }

type state int

const (
	unloaded state = iota
	loaded
	builtIn
)

// text returns a file without the space around it, or "" if the kernel has none.
func text(name string) string {
	data, _ := os.ReadFile(name)
	return strings.TrimSpace(string(data))
}

func moduleFolder() string { return "/lib/modules/" + text("/proc/sys/kernel/osrelease") }

// A moduleList holds the modules whose files start the lines of one of depmod's lists.
type moduleList map[module]bool

func readList(name string) moduleList {
	list := moduleList{}
	for line := range strings.Lines(text(moduleFolder() + "/" + name)) {
		file, _, _ := strings.Cut(line, ".ko")
		list[module(normalize(path.Base(file)))] = true
	}
	return list
}

func (m module) sysfs(name string) string { return path.Join("/sys/module", string(m), name) }

func (m module) state(host *step.Host) (state, error) {
	if text(m.sysfs("initstate")) != "" {
		return loaded, nil
	}
	if _, err := os.Stat(m.sysfs("")); err == nil {
		return builtIn, nil
	}
	// One without parameters has no folder there.
	list, err := step.Table(host, func() (*moduleList, error) { return new(readList("modules.builtin")), nil })
	if err == nil && (*list)[m] {
		return builtIn, nil
	}
	return unloaded, err
}

// aliased returns the modules that go by an alias.
func aliased(alias string) (modules []string) {
	for line := range strings.Lines(text(moduleFolder() + "/modules.alias")) {
		if fields := strings.Fields(line); len(fields) == 3 && normalize(fields[1]) == normalize(alias) {
			modules = append(modules, normalize(fields[2]))
		}
	}
	return modules
}

func (m module) checkInstalled() error {
	if readList("modules.dep")[m] {
		return nil
	}
	if modules := aliased(string(m)); modules != nil {
		return fmt.Errorf("%s is only an alias; name the module itself: %s", m, strings.Join(modules, " or "))
	}
	return step.Missing(fmt.Sprintf("the module %s in %s", m, moduleFolder()), "check its spelling, or install its package in an earlier step")
}

// checkOptions refuses a parameter that the module lacks, which the kernel would only log.
func (m module) checkOptions(ctx context.Context, host *step.Host, options []string) error {
	var known []string
	for _, option := range options {
		name, _, _ := strings.Cut(option, "=")
		if _, isShown := m.parameter(normalize(name)); isShown || name == "dyndbg" || name == "async_probe" {
			continue
		}
		if known == nil {
			output, err := worklist.Run(ctx, host, proc.Command{Argv: []string{"modinfo", "--parameters", "--", string(m)}})
			if err != nil {
				return fmt.Errorf("cannot list the parameters of %s: %w", m, err)
			}
			for line := range strings.Lines(output) {
				if parameter, _, _ := strings.Cut(line, ":"); isName(parameter) {
					known = append(known, normalize(parameter))
				}
			}
		}
		if !slices.Contains(known, normalize(name)) {
			return fmt.Errorf("%s has no parameter %q; it has %q", m, name, known)
		}
	}
	return nil
}

// load honours a blacklist, as the boot does.
func (m module) load(ctx context.Context, host *step.Host) error {
	if _, err := worklist.Run(ctx, host, proc.Command{Argv: []string{"modprobe", "--use-blacklist", "--", string(m)}}); err != nil {
		return fmt.Errorf("cannot load %s: %w", m, err)
	}
	if text(m.sysfs("initstate")) == "" {
		return fmt.Errorf("cannot load %[1]s: another file in modprobe.d blocks it; grep -r %[1]s /etc/modprobe.d /lib/modprobe.d shows which", m)
	}
	return nil
}

// unload is not modprobe -r, which would also take the bridge module, and so every
// bridge, along with br_netfilter.
func (m module) unload(ctx context.Context, host *step.Host) error {
	if _, err := worklist.Run(ctx, host, proc.Command{Argv: []string{"rmmod", "--", string(m)}}); err != nil {
		return step.Untouched(fmt.Errorf("cannot unload %s: %w", m, err))
	}
	return nil
}

// user names what a loaded module serves, or returns "". The kernel does not count
// network interfaces, and deletes them with their module.
func (m module) user() string {
	if holders, _ := os.ReadDir(m.sysfs("holders")); len(holders) > 0 {
		return "the module " + holders[0].Name()
	}
	if text(m.sysfs("refcnt")) != "0" {
		return "the system"
	}
	links, err := netlink.LinkList()
	if err != nil {
		return "a network interface, perhaps,"
	}
	served := map[string]bool{} // by type of link, since the list of aliases is long
	for _, link := range links {
		if link.Attrs().Flags&net.FlagUp == 0 {
			continue
		}
		if _, isKnown := served[link.Type()]; !isKnown {
			served[link.Type()] = slices.Contains(aliased("rtnl-link-"+link.Type()), string(m))
		}
		driver, _ := os.Readlink("/sys/class/net/" + link.Attrs().Name + "/device/driver/module")
		if served[link.Type()] || path.Base(driver) == string(m) {
			return "the interface " + link.Attrs().Name
		}
	}
	return ""
}

// A parameter is one that a module shows in /sys.
type parameter struct {
	value    string
	writable bool
}

func (m module) parameter(name string) (p parameter, isShown bool) {
	info, statErr := os.Stat(m.sysfs("parameters/" + name))
	data, err := os.ReadFile(m.sysfs("parameters/" + name))
	if statErr != nil || err != nil {
		return parameter{}, false
	}
	return parameter{strings.TrimSpace(string(data)), info.Mode()&0o200 != 0}, true
}

// holds knows that the kernel shows a boolean as Y or N, however it was written.
func (p parameter) holds(value string) bool {
	spellings := map[string][]string{"Y": {"1", "y", "yes", "on", "true"}, "N": {"0", "n", "no", "off", "false"}}
	return kvalue.Same(p.value, value) || slices.Contains(spellings[p.value], strings.ToLower(value))
}

// setParameter puts the old value back unless the kernel takes the new one as it is.
func (m module) setParameter(name, value string) error {
	file := m.sysfs("parameters/" + name)
	was, _ := m.parameter(name)
	if err := kvalue.Write(file, value); err != nil {
		return step.Untouched(fmt.Errorf("cannot set %s of %s to %q: %w", name, m, value, err))
	}
	now, _ := m.parameter(name)
	if now.holds(value) {
		return nil
	}
	err := fmt.Errorf("cannot set %s of %s to %q: the kernel makes %q of it; write it that way if that is meant", name, m, value, now.value)
	if undoErr := kvalue.Write(file, was.value); undoErr != nil {
		return fmt.Errorf("%w; nor put back %q: %w", err, was.value, undoErr)
	}
	return step.Untouched(err)
}
