package clone

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/hpt-agent/hpt-agent/internal/gitrepo"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// declaredBelow returns the paths inside dest that other steps manage, relative to dest.
func declaredBelow(host *step.Host, dest string) []string {
	var paths []string
	for _, thing := range host.Declared() {
		if name, inside := strings.CutPrefix(thing.Name, dest+"/"); inside && thing.Type == step.PathThing {
			paths = append(paths, name)
		}
	}
	return paths
}

// isDeclared reports whether another step manages a file of the checkout, and so decides its mode.
func (c *checkout) isDeclared(name string) bool {
	return slices.Contains(c.job.Declared, path.Join(c.path, name))
}

// ignoresMode reports whether a file's executable bit may differ from the commit's.
func (c *checkout) ignoresMode(name string) bool {
	return c.isDeclared(name) || c.repo != nil && c.repo.Config.IsFalse("core.filemode")
}

// inheritMode passes on the owner and mode of the file that a staged one replaces, if
// another step has set them or if others cannot read it. Git tracks neither.
func (s *stage) inheritMode(staged string, entry gitrepo.Entry, old fs.FileInfo, declared bool) error {
	mode, stat := old.Mode().Perm(), statOf(old)
	if !declared && mode&0o004 != 0 {
		return nil
	}
	if !declared {
		if mode = 0o600 | mode&0o040; entry.Mode == filemode.Executable {
			mode |= mode & 0o440 >> 2
		}
	}
	// Only root can give a file away. Another group does not get the old one's rights.
	if s.dir.Chown(staged, int(stat.Uid), int(stat.Gid)) != nil && s.dir.Chown(staged, -1, int(stat.Gid)) != nil {
		mode = mode&^0o070 | mode&0o007<<3
	}
	return s.dir.Chmod(staged, mode)
}
