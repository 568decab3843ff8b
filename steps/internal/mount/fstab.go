package mount

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/worklist"
)

const (
	fstabPath  = "/etc/fstab"
	fstabField = "fstab"

	swapThing step.ThingType = "swap"
)

// An entry is a line of fstab(5), without its escapes.
type entry struct {
	Device  string   `json:"device"`
	Dest    string   `json:"dest"`
	Type    string   `json:"type"`
	Options []string `json:"options"`
	Dump    string   `json:"-"`
	Pass    string   `json:"-"`
}

func (e entry) isSwap() bool           { return e.Type == "swap" }
func (e entry) isBind() bool           { return e.has("bind") || e.has("rbind") }
func (e entry) has(option string) bool { return slices.Contains(e.Options, option) }

// isOpaque reports whether the kernel neither tells what such a mount was given, nor takes
// another in a remount.
func (e entry) isOpaque() bool { return strings.HasPrefix(e.Type, "fuse") || e.Type == "overlay" }

// value returns that of the last option with a name, or "".
func (e entry) value(name string) string {
	for _, option := range slices.Backward(e.Options) {
		if value, ok := strings.CutPrefix(option, name+"="); ok {
			return value
		}
	}
	return ""
}

// lostSubvolume returns the option by which old, if any, picks a part of a btrfs, if e picks none.
func (e entry) lostSubvolume(old *entry) string {
	picks := func(option string) bool {
		return strings.HasPrefix(option, "subvol=") || strings.HasPrefix(option, "subvolid=")
	}
	if old == nil || e.isBind() || e.Type != "btrfs" && e.Type != "auto" || slices.ContainsFunc(e.Options, picks) {
		return ""
	}
	if i := slices.IndexFunc(old.Options, picks); i >= 0 {
		return old.Options[i]
	}
	return ""
}

// tag splits a device such as UUID="1234".
func (e entry) tag() (name, value string, ok bool) {
	name, value, _ = strings.Cut(e.Device, "=")
	return name, strings.Trim(value, `"'`), slices.Contains([]string{"UUID", "LABEL", "PARTUUID", "PARTLABEL", "ID"}, name)
}

func (e entry) thing() step.Thing {
	if e.isSwap() {
		return step.Thing{Type: swapThing, Name: e.Device}
	}
	return step.Thing{Type: "mount", Name: e.Dest}
}

func (e entry) String() string {
	fields := []string{e.Device, e.Dest, e.Type, strings.Join(e.Options, ","), e.Dump, e.Pass}
	for i, field := range fields {
		fields[i] = escaper.Replace(field)
	}
	line := strings.Join(fields, " ")
	if rest, ok := strings.CutPrefix(line, "#"); ok {
		return `\043` + rest
	}
	return line
}

// shown is String without the passwords that people put in fstab.
func (e *entry) shown() string {
	if e == nil {
		return ""
	}
	masked := *e
	masked.Options = slices.Clone(e.Options)
	for i, option := range masked.Options {
		if name, _, ok := strings.Cut(option, "="); ok && (strings.HasPrefix(name, "pass") || name == "secret") {
			masked.Options[i] = name + "=..."
		}
	}
	return masked.String()
}

var escaper = strings.NewReplacer(" ", `\040`, "\t", `\011`, "\n", `\012`, `\`, `\134`)

// unescape undoes the octal escapes of fstab and /proc/swaps.
func unescape(field string) string {
	var text strings.Builder
	for i := 0; i < len(field); i++ {
		c := field[i]
		if c == '\\' && i+3 < len(field) {
			if code, err := strconv.ParseUint(field[i+1:i+4], 8, 8); err == nil {
				c, i = byte(code), i+3
			}
		}
		text.WriteByte(c)
	}
	return text.String()
}

// fields splits at ASCII white space only, as mount does.
func fields(line string) []string {
	return strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\r\n", r) })
}

// splitOptions spares the commas between quotes, as in an SELinux context.
func splitOptions(text string) (options []string) {
	quoted, start := false, 0
	for i, c := range text {
		if c == '"' {
			quoted = !quoted
		} else if c == ',' && !quoted {
			options, start = append(options, strings.TrimSpace(text[start:i])), i+1
		}
	}
	return append(options, strings.TrimSpace(text[start:]))
}

// parseEntry returns nil for a comment, and for a line that mount would pass over.
func parseEntry(line string) *entry {
	f := fields(line)
	if len(f) < 3 || strings.HasPrefix(f[0], "#") {
		return nil
	}
	if end := slices.IndexFunc(f[3:], func(field string) bool { return field[0] == '#' }); end >= 0 {
		f = f[:3+end]
	}
	f = append(f, []string{"defaults", "0", "0"}[min(len(f)-3, 3):]...)
	e := &entry{unescape(f[0]), path.Clean(unescape(f[1])), unescape(f[2]), splitOptions(unescape(f[3])), f[4], f[5]}
	if e.isSwap() {
		e.Dest = "none"
	}
	return e
}

// An fstab is the file as it was read.
type fstab struct {
	file    step.TextFile
	lines   []string
	entries []listing
}

// A listing is an entry with the index of its line. Its entry is nil if there is none.
type listing struct {
	*entry
	index int
}

func parseFstab(file step.TextFile) *fstab {
	table := &fstab{file: file, lines: slices.Collect(strings.Lines(string(file.Data)))}
	for i, line := range table.lines {
		if e := parseEntry(line); e != nil {
			table.entries = append(table.entries, listing{e, i})
		}
	}
	return table
}

// findEntry returns the entry for the same mount point, or the same swap device, as e.
func findEntry(host *step.Host, e entry) (*fstab, listing, error) {
	table, err := step.Table(host, func() (*fstab, error) {
		file, err := host.ReadTextFile(fstabPath)
		return parseFstab(file), err
	})
	if err != nil {
		return nil, listing{}, err
	}
	var found listing
	for _, other := range table.entries {
		if other.thing() != e.thing() && (!e.isSwap() || !other.isSwap() || !sameFile(devicePath(e), devicePath(*other.entry))) {
			continue
		}
		if found.entry != nil {
			return nil, listing{}, fmt.Errorf("lines %d and %d of %s are both for %s; take one out", found.index+1, other.index+1, fstabPath, e.thing().Name)
		}
		found = other
	}
	return table, found, nil
}

// set adds the edit that makes want of an entry, or with nil removes it.
func (t *fstab) set(todo *worklist.List, old listing, want *entry) {
	if old.entry == nil && want == nil || old.entry != nil && want != nil && old.String() == want.String() {
		return
	}
	todo.Edit(step.Diff{Field: fstabField, From: old.shown(), To: want.shown()}, t.file, t.with(old, want))
}

// with puts a new entry before those that are mounted below it, since mount -a goes in order.
func (t *fstab) with(old listing, want *entry) string {
	line := ""
	if want != nil {
		line = want.String() + "\n"
	}
	if old.entry != nil {
		return strings.Join(slices.Replace(slices.Clone(t.lines), old.index, old.index+1, line), "")
	}
	for _, other := range t.entries {
		if !want.isSwap() && strings.HasPrefix(other.Dest, want.Dest+"/") {
			return strings.Join(slices.Insert(slices.Clone(t.lines), other.index, line), "")
		}
	}
	return worklist.Append(string(t.file.Data), want.String())
}
