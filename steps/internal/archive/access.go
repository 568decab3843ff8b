package archive

import (
	"io/fs"
	"slices"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
)

// An oldFolder is a folder in dest, as the new version finds it.
type oldFolder struct {
	access hostfs.Access
	// changed says that its mode or owner is someone's choice, not the old archive's.
	changed bool
	// holdsAdded says that it was added, or that something in it is carried over.
	holdsAdded bool
}

// accessChanged reports whether an entry has another mode or owner than it was unpacked with.
func (m manifest) accessChanged(e hostfs.TreeEntry) bool {
	s, unpacked := m.entries[e.Name]
	switch {
	case !unpacked, s.kind != e.Type, e.UID != m.uid, e.GID != m.gid:
		return true
	case s.legacy:
		// The mode was not recorded, so a private one is taken to be someone's choice.
		return e.Perms&^maxPerms != 0 || e.Perms&worldRead == 0
	}
	return e.Perms != uint32(s.perms)
}

// withNewOwner gives the archive's new owner what had its old one.
func (c *carrier) withNewOwner(access hostfs.Access) hostfs.Access {
	if access.UID == c.old.uid {
		access.UID = c.new.uid
	}
	if access.GID == c.old.gid {
		access.GID = c.new.gid
	}
	return access
}

// keepFileAccess keeps the successor of a file that someone made private as private, with
// the same owner and ACL. A private key that was open stays as open, for whoever reads it.
func (c *carrier) keepFileAccess(e hostfs.TreeEntry, state condition) error {
	if perms, closed := c.new.closedKeys[e.Name]; closed {
		delete(c.new.closedKeys, e.Name)
		if err := c.new.setPerms(e.Name, perms&(fs.FileMode(e.Perms)|ownerPerms)); err != nil {
			return err
		}
	}
	if e.Perms&worldRead != 0 || state == unchanged && !c.old.accessChanged(e) {
		return nil
	}
	access, err := e.Access()
	if err != nil {
		return err
	}
	// The new file is a program for those who could read the old one, if it is one at all.
	readWrite := access.Perms & 0o666
	if access.Perms = readWrite; c.new.entries[e.Name].perms&0o100 != 0 {
		access.Perms |= readWrite & 0o444 >> 2
	}
	return c.stage.SetAccess(e.Name, c.withNewOwner(access))
}

// keepFolderAccess gives the folders of the new tree the mode and owner that they had, where
// that is someone's choice or guards what is carried over. Children go first, since a
// parent may lose the right to write.
func (c *carrier) keepFolderAccess() error {
	for _, name := range slices.Backward(c.order) {
		folder := c.folders[name]
		access := folder.access
		s, unpacked := c.new.entries[name]
		switch {
		case name == ".":
			access.UID, access.GID = c.new.uid, c.new.gid
		case unpacked && s.kind != fs.ModeDir, !folder.holdsAdded && (!unpacked || !folder.changed):
			continue
		case !unpacked:
		case folder.changed:
			if access = c.withNewOwner(access); s.perms&worldSearch == 0 {
				access.Perms &^= 0o007
			}
		default:
			access = c.withNewOwner(access)
			access.Perms = uint32(s.perms) & (access.Perms | ownerPerms)
		}
		if err := c.stage.SetAccess(name, access); err != nil {
			return err
		}
	}
	return nil
}
