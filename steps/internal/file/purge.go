package file

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

func isSystemFolder(name string) bool {
	switch name {
	case "/", "/bin", "/boot", "/dev", "/etc", "/home", "/lib", "/lib32", "/lib64", "/libx32", "/media", "/mnt",
		"/opt", "/proc", "/root", "/run", "/sbin", "/snap", "/srv", "/sys", "/tmp", "/usr", "/var",
		"/usr/bin", "/usr/include", "/usr/lib", "/usr/lib32", "/usr/lib64", "/usr/libexec", "/usr/local", "/usr/sbin", "/usr/share",
		"/var/cache", "/var/lib", "/var/lock", "/var/log", "/var/run", "/var/spool", "/var/tmp", "/run/lock":
		return true
	}
	return false
}

// planRemoval plans to remove name and what is in it, apart from what a purge
// spares. It returns why name itself stays, or "".
func (t *tree) planRemoval(ctx context.Context, name string) (stays string, err error) {
	if err := context.Cause(ctx); err != nil {
		return "", err
	}
	have, err := t.host.FS.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	declared := t.declared()
	if name != t.root && (declared.exact[name] || declared.above[name] && have.Type != fs.ModeDir) {
		return name + " is another step's, or the agent's own", nil
	}
	if name != t.root && hostfs.IsAside(name) && have.Type == fs.ModeDir {
		return name + " holds files of which there is no backup", nil
	}
	if have.Type == fs.ModeSymlink && t.sparesUnitLink(name) {
		return name + " enables, masks or is an alias of a systemd unit", nil
	}
	if mounted, err := t.host.FS.IsMount(name); mounted || err != nil {
		return name + " is a mount point", err
	}
	described, planned := len(t.diffs), len(t.work)
	if have.Type == fs.ModeDir {
		if stays, err = t.planEntryRemovals(ctx, name); stays != "" || err != nil {
			return stays, err
		}
		if declared.above[name] && name != t.root {
			return "another step manages something in " + name, nil
		}
	}
	t.describeRemoval(name, have, described, t.work[planned:])
	t.addWork(name, func(context.Context) error { return t.remove(name) })
	return "", nil
}

// remove sets a file that cannot be backed up aside in a folder that will stay.
func (t *tree) remove(name string) error {
	options := hostfs.ChangeOptions{Warn: t.host.Warn, AsideIn: t.root}
	if t.absent {
		options.AsideIn = path.Dir(t.root)
	}
	return step.Atomic(t.host.FS.Delete(name, options))
}

// sparesUnitLink reports whether the link name is one that systemctl makes, and that no
// step has put there. A folder that is to go keeps them only where systemd reads them.
func (t *tree) sparesUnitLink(name string) bool {
	if !isUnitName(name) || t.absent && !hostfs.Within(name, "/etc/systemd") {
		return false
	}
	target, err := t.host.FS.Readlink(name)
	enables := slices.Contains([]string{".wants", ".requires", ".upholds"}, path.Ext(path.Dir(name)))
	return (err != nil || enables || isUnitName(target) || target == os.DevNull) && !t.host.FS.Provenance(name).Ours
}

func isUnitName(name string) bool {
	switch path.Ext(name) {
	case ".service", ".socket", ".target", ".timer", ".path", ".mount", ".automount", ".swap", ".slice", ".device":
		return true
	}
	return false
}

func (t *tree) planEntryRemovals(ctx context.Context, folder string) (stays string, err error) {
	names, err := t.host.FS.ReadDir(folder)
	if err != nil {
		return "", err
	}
	for _, name := range names {
		cause, err := t.planRemoval(ctx, path.Join(folder, name))
		if err != nil {
			return "", err
		}
		if stays == "" {
			stays = cause
		}
	}
	return stays, nil
}

// describeRemoval puts one Diff in the place of those for what is inside name.
func (t *tree) describeRemoval(name string, have hostfs.Info, described int, inside []entryChange) {
	diff := step.Diff{From: have.What(), To: "absent"}
	if len(inside) > 0 {
		diff.From = fmt.Sprintf("a folder with %d in it", len(inside))
		diff.Patch = func(bool) string {
			var list []byte
			for _, change := range inside {
				list = fmt.Appendf(list, "-%q\n", change.path)
			}
			return string(list)
		}
	}
	t.diffs = t.diffs[:described]
	t.addDiff(name, diff)
}

// planFullRemoval is planRemoval, but fails if anything has to stay.
func (t *tree) planFullRemoval(ctx context.Context, name string) error {
	planned := len(t.work)
	stays, err := t.planRemoval(ctx, name)
	switch {
	case err != nil:
		return err
	case stays != "":
		return fmt.Errorf("cannot remove %s: %s; remove that first", name, stays)
	case len(t.work) == planned:
		return fmt.Errorf("cannot remove %s: something else is changing it", name)
	}
	return nil
}
