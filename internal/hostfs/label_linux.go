package hostfs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const (
	labelAttribute = "security.selinux"
	matchpathcon   = "/usr/sbin/matchpathcon"
	lookupTimeout  = time.Minute
	pathsPerLookup = 256
)

// A policy says which SELinux label a path should have. The kernel alone would
// label a new file by its folder and its staged name, not by its final one.
type policy struct {
	// lookup is matchpathcon with its first arguments, or nil if nothing is labelled.
	lookup []string
}

func (f *FS) labels() bool {
	if f.policy == nil {
		f.policy = &policy{}
		if os.Geteuid() == 0 && unix.Access("/sys/fs/selinux/enforce", unix.F_OK) == nil && unix.Access(matchpathcon, unix.X_OK) == nil {
			f.policy.lookup = []string{matchpathcon}
		}
	}
	return f.policy.lookup != nil
}

// label gives staged the label of something of its type at the path final.
func (f *FS) label(staged entry, final string, kind fs.FileMode) error {
	if !f.labels() {
		return nil
	}
	labels, err := f.policy.find(kind, []string{final})
	if err != nil {
		return err
	}
	return staged.setLabel(labels[0])
}

// labelTree is label for a folder and all that is in it.
func (f *FS) labelTree(staged entry, final string) error {
	if !f.labels() {
		return nil
	}
	paths := map[fs.FileMode][]string{}
	err := staged.walk(final, func(_ entry, name string, info Info) error {
		paths[info.Type] = append(paths[info.Type], name)
		return nil
	})
	if err != nil {
		return err
	}
	byPath := map[string]string{}
	for kind, names := range paths {
		for some := range slices.Chunk(names, pathsPerLookup) {
			labels, err := f.policy.find(kind, some)
			if err != nil {
				return err
			}
			for i, name := range some {
				byPath[name] = labels[i]
			}
		}
	}
	return staged.walk(final, func(e entry, name string, _ Info) error { return e.setLabel(byPath[name]) })
}

// walk visits e and all below it, with the paths that they have if e is at name.
func (e entry) walk(name string, visit func(entry, string, Info) error) error {
	info, err := e.lstat()
	if err == nil {
		err = visit(e, name, info)
	}
	if err != nil || info.Type != fs.ModeDir {
		return err
	}
	folder, err := e.enter()
	if err != nil {
		return err
	}
	defer unix.Close(folder.fd)
	return folder.each(func(child entry) error { return child.walk(path.Join(name, child.name), visit) })
}

// find returns a label for each of paths, which are absolute.
func (p *policy) find(kind fs.FileMode, paths []string) ([]string, error) {
	class := "file"
	switch kind {
	case fs.ModeDir:
		class = "dir"
	case fs.ModeSymlink:
		class = "lnk_file"
	}
	ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, p.lookup[0], slices.Concat(p.lookup[1:], []string{"-n", "-m", class}, paths)...)
	var complaint strings.Builder
	cmd.Env, cmd.Stderr = []string{}, &complaint
	output, err := cmd.Output()
	labels := strings.Split(strings.TrimSuffix(string(output), "\n"), "\n")
	if err == nil && len(labels) != len(paths) {
		err = fmt.Errorf("%d answers for %d paths", len(labels), len(paths))
	}
	if err != nil {
		return nil, fmt.Errorf("matchpathcon cannot find its SELinux label: %s", strings.TrimSpace(err.Error()+" "+complaint.String()))
	}
	return labels, nil
}

func (e entry) setLabel(label string) error {
	if label == "" || label == "<<none>>" {
		return nil
	}
	// A link cannot be opened, and /proc is the one way to name it by descriptor.
	err := unix.Lsetxattr(fmt.Sprintf("/proc/self/fd/%d/%s", e.dir.fd, e.name), labelAttribute, append([]byte(label), 0), 0)
	if err != nil && !errors.Is(err, unix.ENOTSUP) { // a mount may have one label for all its files
		return fmt.Errorf("cannot give it the SELinux label %s: %w", label, err)
	}
	return nil
}
