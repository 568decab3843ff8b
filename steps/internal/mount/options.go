package mount

import (
	"context"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/worklist"
)

// flagGroups lists the options that the kernel reports alike for every file system.
// Those of a group exclude each other, and the first is the default.
var flagGroups = [][]string{
	{"rw", "ro"}, {"suid", "nosuid"}, {"dev", "nodev"}, {"exec", "noexec"},
	{"relatime", "noatime", "strictatime"}, {"diratime", "nodiratime"},
}

// flag returns the option of a group that e ends up with, or "" if it names none.
func (e entry) flag(group []string) (chosen string) {
	for _, option := range e.Options {
		implied := []string{option}
		switch option {
		case "user", "users":
			implied = []string{"nosuid", "nodev", "noexec"}
		case "owner", "group":
			implied = []string{"nosuid", "nodev"}
		case "atime":
			implied = []string{"relatime"}
		}
		for _, flag := range implied {
			if slices.Contains(group, flag) {
				chosen = flag
			}
		}
	}
	return chosen
}

// flags returns one option of each group.
func (f fileSystem) flags() []string {
	own := entry{Options: splitOptions(f.Options)}
	flags := make([]string, len(flagGroups))
	for i, group := range flagGroups {
		switch flags[i] = own.flag(group); {
		case group[0] == "rw" && f.superblock().has("ro"):
			flags[i] = "ro"
		case flags[i] != "":
		case group[0] == "relatime":
			flags[i] = "strictatime"
		default:
			flags[i] = group[0]
		}
	}
	return flags
}

// wantedFlags lifts a restriction only if the step says so, or has dropped it from the
// entry. Others, such as those that a bind mount inherits, stay.
func (f fileSystem) wantedFlags(want entry, listed *entry) []string {
	flags := f.flags()
	neverWritable := slices.Contains([]string{"iso9660", "udf", "squashfs", "erofs", "cramfs", "romfs"}, f.FSType)
	for i, group := range flagGroups {
		switch named := want.flag(group); {
		case group[0] == "rw" && neverWritable:
		case named != "":
			flags[i] = named
		case listed != nil && listed.flag(group) != "", group[0] == "rw" && !want.isBind():
			flags[i] = group[0]
		}
	}
	return flags
}

// adjust also remounts whenever the entry's options change, since most cannot be
// read back, and since fstab must get none that the kernel refuses.
func (f fileSystem) adjust(todo *worklist.List, want entry, listed *entry) {
	if f.FSType == "autofs" {
		return
	}
	flags := f.wantedFlags(want, listed)
	remount := func(ctx context.Context) error {
		options := slices.Concat([]string{"remount"}, want.Options, flags)
		argv := []string{"mount", "--types", f.FSType, "--source", f.Source, "--target", f.Mountpoint}
		if want.isBind() || strings.HasPrefix(f.FSType, "fuse") { // only this mount's flags, and no helper
			options, argv = append([]string{"remount", "bind"}, flags...), append(argv, "--internal-only")
		}
		options = slices.DeleteFunc(options, func(option string) bool { return option == "loop" || isOverridden(option, flags) })
		return run(ctx, todo.Host, "remount "+f.Mountpoint, append(argv, "--options", strings.Join(options, ","))...)
	}
	var from, to []string
	for i, flag := range f.flags() {
		if flag != flags[i] {
			from, to = append(from, flag), append(to, flags[i])
		}
	}
	if have, wanted := f.superblock().value("size"), want.value("size"); f.FSType == "tmpfs" && !sameSize(have, wanted) {
		from, to = append(from, "size="+have), append(to, "size="+wanted)
	}
	if from != nil {
		todo.Add(step.Diff{Field: "options", From: strings.Join(from, ","), To: strings.Join(to, ",")}, remount)
	} else if listed == nil || !slices.Equal(listed.Options, want.Options) {
		todo.Then(remount)
	}
}

// isOverridden reports whether an option is a flag other than the chosen one of its group.
func isOverridden(option string, flags []string) bool {
	return !slices.Contains(flags, option) && slices.ContainsFunc(flagGroups, func(group []string) bool { return slices.Contains(group, option) })
}

// sameSize compares the sizes of a tmpfs. A size that is not given, or is a share of the
// memory, is the same as any.
func sameSize(a, b string) bool {
	first, second := pages(a), pages(b)
	return first == second || first < 0 || second < 0
}

// pages returns -1 for what is not a number of bytes.
func pages(size string) int64 {
	digits := strings.TrimRight(strings.ToLower(size), "kmgt")
	n, err := strconv.ParseInt(digits, 10, 64)
	if err != nil {
		return -1
	}
	if unit := strings.ToLower(size[len(digits):]); unit != "" {
		n <<= 10 * (1 + strings.IndexByte("kmgt", unit[0]))
	}
	page := int64(os.Getpagesize())
	return (n + page - 1) / page
}
