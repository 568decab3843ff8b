package archive

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// A destError says why the folder at dest is neither replaced nor removed.
type destError struct{ dest, cause, advice string }

func (e *destError) Error() string {
	return fmt.Sprintf("cannot manage %s as an archive: %s; %s", e.dest, e.cause, e.advice)
}

// refusePlanted fails if dest's parent lets anyone make a folder, and dest belongs to
// some other user, who could have forged its manifest.
func refusePlanted(host *step.Host, want origin) error {
	const othersWrite = 0o002
	parent, err := host.FS.Stat(path.Dir(want.Dest))
	if err != nil || parent.Perms&othersWrite == 0 {
		return err
	}
	have, err := host.FS.Lstat(want.Dest)
	if err != nil || have.UID == 0 || have.UID == os.Geteuid() || want.UID != nil && have.UID == *want.UID {
		return err
	}
	return &destError{want.Dest, fmt.Sprintf("anyone can make a folder there, and this one belongs to uid %d", have.UID), "move it away, or choose another dest"}
}

// walk visits dest and all below it, apart from the manifest. A mount stops it.
func walk(ctx context.Context, host *step.Host, dest string, visit func(hostfs.TreeEntry) error) error {
	err := host.FS.WalkTree(dest, func(e hostfs.TreeEntry) error {
		if ctx.Err() != nil || e.Name == manifestName {
			return context.Cause(ctx)
		}
		return visit(e)
	})
	if mount, ok := errors.AsType[*hostfs.MountError](err); ok {
		return &destError{dest, mount.Error(), "unmount it first"}
	}
	return err
}
