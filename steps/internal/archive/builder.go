package archive

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
)

const (
	maxEntries = 1_000_000
	maxPath    = 4096
	// keptPerms leave out the right of anyone but the owner to write.
	keptPerms = 0o755
	// unchanged is the id that chown takes for no change.
	unchanged = -1
)

// A builder writes entries into a folder that nobody else can reach. It knows
// all that is there, and so never goes through a link; os.Root is a second guard.
type builder struct {
	root     *os.Root
	strip    int
	uid, gid int
	// made holds the type of each path.
	made             map[string]fs.FileMode
	skipped, demoted tally
	buffer           []byte
}

func newBuilder(root *os.Root, strip int) *builder {
	return &builder{root: root, strip: strip, uid: unchanged, gid: unchanged, made: map[string]fs.FileMode{}, buffer: make([]byte, 128<<10)}
}

func (b *builder) add(ctx context.Context, e entry) error {
	name, err := place(e.name, b.strip)
	kind := e.mode.Type()
	switch {
	case err != nil:
		return err
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case name == ".", name == markerName: // the second is in an archive of a folder that we unpacked
		return nil
	case len(name) > maxPath:
		return errors.New("its path is too long")
	case kind != 0 && kind != fs.ModeDir && kind != fs.ModeSymlink:
		b.skipped.add(name)
		return nil
	}
	if err := b.makeRoom(name, kind); err != nil {
		return err
	}
	switch {
	case kind == fs.ModeDir:
		return b.own(name, e.mode&keptPerms|0o700)
	case kind == fs.ModeSymlink:
		err = b.symlink(name, e.target)
	case e.original != "":
		err = b.hardLink(name, e.original)
	default:
		err = b.file(ctx, name, e)
	}
	b.made[name] = kind
	return err
}

// makeRoom makes name's parents, and name itself if it is a folder. As in tar,
// a later file or link replaces an earlier one.
func (b *builder) makeRoom(name string, kind fs.FileMode) error {
	if kind == fs.ModeDir {
		return b.folder(name)
	}
	if err := b.folder(path.Dir(name)); err != nil {
		return err
	}
	switch earlier, found := b.made[name]; {
	case !found:
		return b.count()
	case earlier == fs.ModeDir:
		return errors.New("an earlier entry made it a folder")
	}
	delete(b.made, name)
	return b.root.Remove(name)
}

func (b *builder) count() error {
	if len(b.made) >= maxEntries {
		return fmt.Errorf("the archive has more than %d entries", maxEntries)
	}
	return nil
}

func (b *builder) folder(name string) error {
	switch earlier, found := b.made[name]; {
	case name == ".", earlier == fs.ModeDir:
		return nil
	case found:
		return fmt.Errorf("it would be written through %q, which is %s", name, hostfs.Info{Type: earlier}.What())
	}
	if err := errors.Join(b.count(), b.folder(path.Dir(name))); err != nil {
		return err
	}
	if err := b.root.Mkdir(name, 0o700); err != nil {
		return err
	}
	b.made[name] = fs.ModeDir
	return b.own(name, hostfs.NewDirPerms)
}

func (b *builder) own(name string, perms fs.FileMode) error {
	if err := b.root.Lchown(name, b.uid, b.gid); err != nil {
		return err
	}
	return b.root.Chmod(name, perms)
}

func (b *builder) symlink(name, target string) error {
	if err := checkTarget(name, target); err != nil {
		return err
	}
	if err := b.root.Symlink(target, name); err != nil {
		return err
	}
	return b.root.Lchown(name, b.uid, b.gid)
}

func (b *builder) hardLink(name, written string) error {
	original, err := place(written, b.strip)
	if kind, found := b.made[original]; err != nil || !found || kind != 0 {
		return fmt.Errorf("it is a hard link to %q, which is not an earlier file of the archive", written)
	}
	return b.root.Link(original, name)
}

func (b *builder) file(ctx context.Context, name string, e entry) error {
	if e.mode&(fs.ModeSetuid|fs.ModeSetgid) != 0 {
		b.demoted.add(name)
	}
	file, err := b.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := b.copy(ctx, file, e.content); err != nil {
		return err
	}
	if err := errors.Join(file.Chown(b.uid, b.gid), file.Chmod(e.mode&keptPerms|0o400), file.Close()); err != nil {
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
