package archive

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

const (
	maxEntries = 1_000_000
	maxPath    = 4096
	// maxPerms leave out the right of anyone but the owner to write.
	maxPerms = 0o755
	// The rights of the owner, and those of everyone to read and to pass through.
	ownerPerms  = 0o700
	worldRead   = 0o004
	worldSearch = 0o001
	// sameID is the id that chown takes for no change.
	sameID = -1
)

// A builder writes entries into a folder that nobody else can reach. It knows
// all that is there, and so never leaves it through a link; os.Root is a second guard.
type builder struct {
	root     *os.Root
	placer   *placer
	uid, gid int
	// entries describe all that has been unpacked, by path.
	entries map[string]fingerprint
	// closedKeys holds the archive's mode for each private key that got a narrower one.
	closedKeys map[string]fs.FileMode
	// specials are the devices and pipes left out, and setIDs the files that lost that bit.
	specials, setIDs nameList
	// isSpecial holds the paths of all specials, since hard links to them are left out too.
	isSpecial map[string]bool
	// closedTop says that a new dest took a stripped folder's narrow mode.
	closedTop bool
	buffer    []byte
}

func newBuilder(root *os.Root, p *placer) *builder {
	return &builder{
		root: root, placer: p, uid: sameID, gid: sameID,
		entries: map[string]fingerprint{}, closedKeys: map[string]fs.FileMode{}, isSpecial: map[string]bool{},
		buffer: make([]byte, 128<<10),
	}
}

func (b *builder) add(ctx context.Context, e entry) error {
	if len(e.name) > maxPath || len(e.original) > maxPath {
		return errors.New("its path is too long")
	}
	name, err := b.placer.place(e)
	if err == nil {
		name, err = b.resolveParent(name, new(int))
	}
	switch kind := e.mode.Type(); {
	case err != nil:
		return err
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case name == ".", hostfs.Within(name, manifestName): // an archive of an unpacked folder has its manifest
		return nil
	case kind == fs.ModeDir:
		return b.addFolder(name, e.mode)
	case kind != 0 && kind != fs.ModeSymlink:
		b.specials.add(name)
		b.isSpecial[name] = true
		return b.checkCount()
	case e.original != "":
		return b.hardLink(name, e.original)
	}
	if err := b.makeRoom(name); err != nil {
		return err
	}
	if e.mode.Type() == fs.ModeSymlink {
		return b.symlink(name, e.target)
	}
	return b.file(ctx, name, e)
}

func (b *builder) addFolder(name string, mode fs.FileMode) error {
	if b.entries[name].kind != fs.ModeDir {
		if err := b.makeRoom(name); err != nil {
			return err
		}
	}
	if err := b.folder(name); err != nil {
		return err
	}
	return b.setPerms(name, mode&maxPerms|ownerPerms)
}

// makeRoom makes name's parents. As in tar, a later entry replaces an earlier one,
// unless that is a folder with something in it.
func (b *builder) makeRoom(name string) error {
	if err := b.folder(path.Dir(name)); err != nil {
		return err
	}
	if _, found := b.entries[name]; !found {
		return b.checkCount()
	}
	if err := b.root.Remove(name); err != nil {
		return fmt.Errorf("it cannot replace the earlier entry of that name: %w", withoutPath(err))
	}
	delete(b.entries, name)
	delete(b.closedKeys, name)
	return nil
}

func (b *builder) checkCount() error {
	if len(b.entries)+len(b.isSpecial) >= maxEntries {
		return fmt.Errorf("the archive has more than %d entries", maxEntries)
	}
	return nil
}

func (b *builder) folder(name string) error {
	switch earlier, found := b.entries[name]; {
	case name == ".", earlier.kind == fs.ModeDir:
		return nil
	case found:
		return fmt.Errorf("it would be written through %q, which is %s", name, hostfs.Info{Type: earlier.kind}.What())
	}
	if err := errors.Join(b.checkCount(), b.folder(path.Dir(name))); err != nil {
		return err
	}
	if err := b.root.Mkdir(name, ownerPerms); err != nil {
		return err
	}
	b.entries[name] = fingerprint{kind: fs.ModeDir, perms: hostfs.NewDirPerms, digest: noDigest}
	return b.setOwnerAndMode(name, hostfs.NewDirPerms)
}

// setOwnerAndMode gives a file or folder the archive's owner, and a mode.
func (b *builder) setOwnerAndMode(name string, perms fs.FileMode) error {
	if err := b.root.Lchown(name, b.uid, b.gid); err != nil {
		return err
	}
	return b.root.Chmod(name, perms)
}

// setPerms changes the mode of a file or folder that was unpacked, and its fingerprint.
func (b *builder) setPerms(name string, perms fs.FileMode) error {
	s := b.entries[name]
	s.perms = perms
	b.entries[name] = s
	return b.root.Chmod(name, perms)
}

func (b *builder) file(ctx context.Context, name string, e entry) error {
	if e.mode&(fs.ModeSetuid|fs.ModeSetgid) != 0 {
		b.setIDs.add(name)
	}
	file, err := b.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	sum, key := sha256.New(), &keyDetector{}
	if err := b.copy(ctx, io.MultiWriter(file, sum, key), e.content); err != nil {
		return err
	}
	perms := e.mode&maxPerms | 0o400
	if perms&worldRead != 0 && key.isKeyFile(name) {
		b.closedKeys[name] = perms
		perms &= ownerPerms
	}
	b.entries[name] = fingerprint{perms: perms, digest: shortHex(sum)}
	if err := errors.Join(file.Chown(b.uid, b.gid), file.Chmod(perms), file.Close()); err != nil {
		return err
	}
	return b.root.Chtimes(name, e.modified, e.modified)
}

// copy watches ctx itself, since a few bytes of an archive can unpack to many.
func (b *builder) copy(ctx context.Context, to io.Writer, from io.Reader) error {
	for ctx.Err() == nil {
		n, readErr := from.Read(b.buffer)
		if _, err := to.Write(b.buffer[:n]); err != nil {
			return err
		}
		if errors.Is(readErr, io.EOF) {
			return nil
		}
		if readErr != nil {
			return damaged(readErr)
		}
	}
	return context.Cause(ctx)
}

// finishNew completes a folder that replaces none.
func (b *builder) finishNew(from origin) error {
	b.closedTop = b.placer.topPerms != hostfs.NewDirPerms
	return errors.Join(b.writeManifest(from, nil), b.setOwnerAndMode(".", b.placer.topPerms))
}

// warn says where the folder differs from the archive.
func (b *builder) warn(host *step.Host) {
	var keys nameList
	for _, name := range slices.Sorted(maps.Keys(b.closedKeys)) {
		keys.add(name)
	}
	b.specials.warn(host, "devices and pipes are not unpacked")
	b.setIDs.warn(host, "setuid and setgid bits are dropped; a file step can set perms")
	keys.warn(host, "a private key is closed to all but its owner; a file step can set perms")
	if b.closedTop {
		host.Warn(fmt.Sprintf("dest has mode %o, as the folder that strip removed does in the archive", uint32(b.placer.topPerms)))
	}
}
