package file

import (
	"context"
	"fmt"
	"io/fs"
	"slices"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// removal returns the change that removes dest, which must have one of these
// types. A folder must be empty.
func removal(host *step.Host, dest string, types ...fs.FileMode) (step.Change, error) {
	have, err := host.FS.Lstat(dest)
	if hostfs.IsAbsent(err) {
		return step.Change{}, nil
	}
	if err != nil {
		return step.Change{}, err
	}
	if !slices.Contains(types, have.Type) {
		return step.Change{}, &cannotRemoveError{dest, fmt.Sprintf("it is %s, not %s", have.What(), hostfs.Info{Type: types[0]}.What()), "use the kind of step that fits it"}
	}
	if err := removable(host, dest, have); err != nil {
		return step.Change{}, err
	}
	return step.Change{
		Action: step.Remove,
		Diffs:  []step.Diff{{Field: "dest", From: have.What(), To: "absent"}},
		Apply:  func(context.Context) error { return host.Remove(dest) },
	}, nil
}

func removable(host *step.Host, dest string, have hostfs.Info) error {
	if err := CheckReplaceable(host, dest); err != nil {
		return err
	}
	switch mounted, err := host.FS.IsMount(dest); {
	case err != nil:
		return err
	case mounted:
		return &cannotRemoveError{dest, "it is a mount point", "unmount it"}
	case have.Type != fs.ModeDir:
		return nil
	}
	names, err := host.FS.ReadDir(dest)
	if err == nil && len(names) > 0 {
		return &cannotRemoveError{dest, "it is a folder that is not empty", "a directory step with absent and purge removes it with all that it holds"}
	}
	return err
}
