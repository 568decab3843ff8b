package file

import (
	"fmt"
	"path"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// worldSearch is everyone's right to pass through a folder.
const worldSearch = 0o001

// An exposedError refuses a secret line in a file that everyone can read.
type exposedError struct {
	what  string
	dest  string
	perms step.Perms
}

func (e exposedError) Error() string {
	return fmt.Sprintf("cannot keep a secret %s in %s: everyone can read it (mode %s); "+
		"put a file step with that dest and perms = 600, or 640 and a group, before this step. "+
		"For text from a private file that everyone may see, set sensitive = false", e.what, e.dest, e.perms.Short())
}

// Is makes the step pending in a plan, where an earlier step has yet to set the mode.
func (exposedError) Is(target error) bool { return target == step.ErrMissing }

// RefuseExposed fails if every user can reach the file and read it. what names the
// secret part, such as "line".
func RefuseExposed(host *step.Host, file step.TextFile, what string) error {
	if file.Info == nil || file.Info.Perms&worldRead == 0 {
		return nil
	}
	folder, err := host.FS.RealPath(path.Dir(file.Path))
	if err != nil {
		return err
	}
	for ; folder != "/"; folder = path.Dir(folder) {
		if info, err := host.FS.Stat(folder); err != nil || info.Perms&worldSearch == 0 {
			return err
		}
	}
	return exposedError{what, file.Path, step.Perms(file.Info.Perms)}
}
