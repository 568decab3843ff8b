package sysctl

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/worklist"
)

const (
	// ownFile sorts after the numbered files, and so overrides them.
	ownFile = "/etc/sysctl.d/zz-hpt-agent.conf"
	header  = "# hpt-agent keeps these settings.\n"
	// overruled starts a line of a later file that would have undone a step.
	overruled = "# overruled by hpt-agent: "
)

// bootFiles are the agent's file, and those that are read after it.
type bootFiles struct {
	own   conf
	later []conf
}

// A conf is a file in the format of sysctl.d(5).
type conf struct {
	step.TextFile
	lines []string
	// at holds the indexes of the lines that set each key, or did until they were overruled.
	at map[key][]int
}

func readBootFiles(host *step.Host) (*bootFiles, error) {
	later := map[string]string{}
	for _, folder := range []string{"/lib/sysctl.d", "/usr/lib/sysctl.d", "/usr/local/lib/sysctl.d", "/run/sysctl.d", "/etc/sysctl.d"} {
		names, err := host.FS.ReadDir(folder)
		if err != nil && !hostfs.IsAbsent(err) {
			return nil, err
		}
		for _, name := range names {
			if path.Ext(name) == ".conf" && name > path.Base(ownFile) {
				later[name] = folder + "/" + name
			}
		}
	}
	own, err := host.ReadTextFile(ownFile)
	if err != nil {
		return nil, err
	}
	files := &bootFiles{own: parseConf(own)}
	// sysctl --system reads /etc/sysctl.conf last.
	for _, name := range append(slices.Sorted(maps.Values(later)), "/etc/sysctl.conf") {
		if info, err := host.FS.Stat(name); hostfs.IsAbsent(err) || err == nil && info.Type != 0 {
			continue // a link to /dev/null masks a file
		}
		file, err := host.ReadTextFile(name)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(files.later, func(c conf) bool { return c.Path == file.Path }) {
			files.later = append(files.later, parseConf(file))
		}
	}
	return files, nil
}

func parseConf(file step.TextFile) conf {
	c := conf{TextFile: file, lines: slices.Collect(strings.Lines(string(file.Data))), at: map[key][]int{}}
	for i, line := range c.lines {
		name, _, isSetting := strings.Cut(strings.TrimPrefix(line, overruled), "=")
		if name = strings.TrimSpace(name); isSetting && !strings.ContainsAny(name, "#;") {
			k := asListed(strings.TrimPrefix(name, "-"))
			c.at[k] = append(c.at[k], i)
		}
	}
	return c
}

func valueOf(line string) string {
	_, value, _ := strings.Cut(line, "=")
	return strings.TrimSpace(value)
}

func (c conf) lastValue(k key) (value string, isListed bool) {
	for _, i := range c.at[k] {
		if !strings.HasPrefix(c.lines[i], overruled) {
			value, isListed = valueOf(c.lines[i]), true
		}
	}
	return value, isListed
}

// rewritten returns the text with each of the key's lines passed through change.
func (c conf) rewritten(k key, change func(line string) string) string {
	lines := slices.Clone(c.lines)
	for _, i := range c.at[k] {
		lines[i] = change(lines[i])
	}
	return strings.Join(lines, "")
}

// set adds the work that makes a boot end with the value.
func (b *bootFiles) set(todo *worklist.List, k key, value string) error {
	if listed, isListed := b.own.lastValue(k); !isListed || listed != value {
		line := strings.TrimSpace(string(k) + " = " + value)
		text := b.own.rewritten(k, func(string) string { return line + "\n" })
		if text == "" {
			text = header
		}
		if len(b.own.at[k]) == 0 {
			text = worklist.Append(text, line)
		}
		todo.Edit(step.Diff{Field: "at boot", From: listed, To: value}, b.own.TextFile, text)
	}
	for _, file := range b.later {
		other, isListed := file.lastValue(k)
		if !isListed || slices.Equal(strings.Fields(other), strings.Fields(value)) {
			continue
		}
		if !hostfs.Within(file.Path, "/etc") || todo.Host.ClaimedBy(step.Paths(file.Path)[0]) != nil {
			return fmt.Errorf("%s line %d sets %s to %q, which would override this step at boot; take that line out",
				file.Path, slices.Max(file.at[k])+1, k, other)
		}
		text := file.rewritten(k, func(line string) string { return overruled + strings.TrimPrefix(line, overruled) })
		todo.Edit(step.Diff{Field: file.Path, From: other, To: "commented out"}, file.TextFile, text)
	}
	if module := k.module(); module != "" {
		return todo.FileAt(udevRule(module), udevRuleText(module))
	}
	return nil
}

// unset adds the work that undoes set.
func (b *bootFiles) unset(todo *worklist.List, k key) error {
	for _, file := range b.later {
		if text := file.rewritten(k, func(line string) string { return strings.TrimPrefix(line, overruled) }); text != string(file.Data) {
			todo.Edit(step.Diff{Field: file.Path, From: "commented out", To: "as it was"}, file.TextFile, text)
		}
	}
	if listed, isListed := b.own.lastValue(k); isListed {
		todo.Edit(step.Diff{Field: "at boot", From: listed}, b.own.TextFile, b.own.rewritten(k, func(string) string { return "" }))
	}
	module := k.module()
	for other := range b.own.at {
		if other != k && other.module() == module {
			return nil
		}
	}
	if module == "" {
		return nil
	}
	return todo.FileAt(udevRule(module), "")
}

func udevRule(module string) string { return "/etc/udev/rules.d/99-hpt-sysctl-" + module + ".rules" }

// udevRuleText sets a module's keys when it is loaded, which Docker or a firewall may do
// long after the boot has read sysctl.d.
func udevRuleText(module string) string {
	command := "/lib/systemd/systemd-sysctl"
	for _, group := range moduleKeys {
		if group.module == module {
			command += " --prefix=/" + swapSeparators(group.prefix)
		}
	}
	return fmt.Sprintf(`ACTION=="add", SUBSYSTEM=="module", KERNEL=="%s", RUN+="%s"`+"\n", module, command)
}
