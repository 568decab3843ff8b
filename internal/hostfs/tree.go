package hostfs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// A TreeEntry is something that WalkTree has found. Its methods work only during the visit.
type TreeEntry struct {
	// Name is its path from the top folder, which is ".".
	Name string
	Info
	// ModTime is when its content last changed, and ChangeTime when anything of it did.
	ModTime, ChangeTime time.Time

	at    entry
	inode uint64
}

// A MountError says that a tree reaches into another mount.
type MountError struct{ Path string }

func (e *MountError) Error() string { return e.Path + " is a mount point" }

func treeEntry(at entry, name string) (TreeEntry, error) {
	var st unix.Stat_t
	if err := unix.Fstatat(at.dir.fd, at.name, &st, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return TreeEntry{}, err
	}
	return TreeEntry{
		Name: name, Info: infoOf(&st), ModTime: time.Unix(st.Mtim.Unix()), ChangeTime: time.Unix(st.Ctim.Unix()),
		at: at, inode: st.Ino,
	}, nil
}

// WalkTree visits the folder at top and all below it in order, parents first. It follows
// no link, passes over what vanishes meanwhile, and fails with a *MountError at a mount.
func (f *FS) WalkTree(top string, visit func(TreeEntry) error) error {
	at, err := f.locateOwned(top)
	if err != nil {
		return pathError("read", top, err)
	}
	defer unix.Close(at.dir.fd)
	return walkTree(at, ".", visit)
}

func walkTree(at entry, name string, visit func(TreeEntry) error) error {
	e, err := treeEntry(at, name)
	if err == nil {
		err = at.refuseMount()
	}
	var folder *dir
	var names []string
	if err == nil && e.Type == fs.ModeDir {
		if folder, names, err = at.list(); err == nil {
			defer unix.Close(folder.fd)
		}
	}
	if _, isMount := errors.AsType[*MountError](err); isMount {
		return err
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return pathError("read", at.path(), err)
	}
	err = visit(e)
	for i := 0; i < len(names) && err == nil; i++ {
		err = walkTree(entry{folder, names[i]}, path.Join(name, names[i]), visit)
	}
	return err
}

func (e entry) refuseMount() error {
	mounted, err := e.isMount()
	if mounted {
		return &MountError{e.path()}
	}
	return err
}

// list opens the folder e, which the caller closes, and returns its names in order.
func (e entry) list() (*dir, []string, error) {
	folder, err := e.enter()
	if err != nil {
		return nil, nil, err
	}
	var names []string
	if err := folder.each(func(child entry) error { names = append(names, child.name); return nil }); err != nil {
		_ = unix.Close(folder.fd)
		return nil, nil, err
	}
	slices.Sort(names)
	return folder, names, nil
}

// Content opens a file, or the text of a link.
func (e TreeEntry) Content() (io.ReadCloser, error) { return e.at.content(e.Info) }

// Access is who may use a file or folder: its mode, owner and ACL. That of a folder
// has its other extended attributes too.
type Access struct {
	Perms    uint32
	UID, GID int

	attributes map[string][]byte
}

// The attributes that hold the ACL of a file or folder, and the one that a folder passes on.
const (
	aclAttribute        = "system.posix_acl_access"
	defaultACLAttribute = "system.posix_acl_default"
)

// HasACL reports whether the mode alone does not say who has access.
func (a Access) HasACL() bool {
	return a.attributes[aclAttribute] != nil || a.attributes[defaultACLAttribute] != nil
}

// Access reads that of a file or folder.
func (e TreeEntry) Access() (Access, error) {
	access := Access{Perms: e.Perms, UID: e.UID, GID: e.GID}
	fd, err := unix.Openat(e.at.dir.fd, e.at.name, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return access, pathError("read", e.at.path(), err)
	}
	defer unix.Close(fd)
	access.attributes, err = readAttributes(fd)
	for name := range access.attributes {
		// A file's others, such as its capabilities, were given to its content.
		if e.Type != fs.ModeDir && name != aclAttribute {
			delete(access.attributes, name)
		}
	}
	return access, pathError("read", e.at.path(), err)
}

func (a Access) giveTo(file *os.File) error {
	fd := int(file.Fd())
	if err := unix.Fchown(fd, a.UID, a.GID); err != nil {
		return err
	}
	_ = unix.Fremovexattr(fd, defaultACLAttribute) // one that it inherited, if any
	if err := setAttributes(fd, a.attributes); err != nil {
		return err
	}
	return unix.Fchmod(fd, a.Perms)
}
