package clone

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

var errNeedsBackup = errors.New("some files must be backed up first")

// applyWithBackups does the job, backing up each file that it would destroy.
// Only the job knows which those are, once it has fetched, but it may run as a
// user who cannot reach the backups. So it stops and lists them, and is started again.
func (j *job) applyWithBackups(ctx context.Context, host *step.Host) (jobResult, error) {
	j.BackedUp = map[string]bool{}
	var warnings []string
	for {
		found, err := j.applyAsOwner(ctx, host)
		warnings = append(warnings, found.Warnings...)
		found.Warnings = warnings
		if len(found.NeedBackup) == 0 {
			return found, err
		}
		host.FS.InvalidateCache()
		for _, name := range found.NeedBackup {
			if !fs.ValidPath(name) || j.BackedUp[name] {
				return found, fmt.Errorf("cannot back up %q", name)
			}
			if err := host.FS.Backup(path.Join(j.Dest, name)); err != nil {
				return found, fmt.Errorf("%w; move it away, and the step will go on", err)
			}
			j.BackedUp[name] = true
		}
	}
}

// requireBackups stops the job unless all these files, named from Dest, have a backup.
func (j *job) requireBackups(found *jobResult, names []string) error {
	for _, name := range names {
		if !j.BackedUp[name] {
			found.NeedBackup = append(found.NeedBackup, name)
		}
	}
	if len(found.NeedBackup) > 0 {
		return errNeedsBackup
	}
	return nil
}

func (c *checkout) requireBackups(files *changes) error {
	names := make([]string, len(files.overwritten))
	for i, name := range files.overwritten {
		names[i] = path.Join(c.path, name)
	}
	return c.job.requireBackups(c.found, names)
}

// ownGitFiles returns what a person may have written in the git directories
// among names, and no remote has: settings, hooks, excludes and git-crypt's keys.
func ownGitFiles(dir *os.Root, names []string) []string {
	var own []string
	for _, gitDir := range names {
		if path.Base(gitDir) != ".git" {
			continue
		}
		for _, part := range []string{"config", "hooks", "info", "git-crypt"} {
			_ = fs.WalkDir(dir.FS(), path.Join(gitDir, part), func(name string, entry fs.DirEntry, err error) error {
				if err == nil && entry.Type().IsRegular() && !strings.HasSuffix(name, ".sample") {
					own = append(own, name)
				}
				return nil // most clones have only a config
			})
		}
	}
	return own
}
