package hostfs

import (
	"errors"
	"io/fs"
	"path"
)

// The modes that a program asks for when it makes a file or a folder. A default ACL narrows
// them, or else the umask.
const (
	AnyFile   = 0o666
	AnyFolder = 0o777
)

// umask takes the place of the process's, which depends on who started the agent.
const umask = 0o022

// NewPerms returns the mode that name gets if it is made with mode asked, as by touch or
// mkdir: what its folder's default ACL allows of that or, without one, what umask 022 does.
func (f *FS) NewPerms(name string, asked uint32) uint32 {
	e, err := f.locate(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return f.NewPerms(path.Dir(name), asked) // missing parents will pass the ACL on
	case err != nil:
		return asked &^ umask
	}
	return asked & e.dir.allowedPerms()
}
