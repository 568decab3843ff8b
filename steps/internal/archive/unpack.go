package archive

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path"
	"slices"

	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/file"
)

// unpack fills the stage with the archive's entries, and sets want.File.
func (a *Archive) unpack(ctx context.Context, host *step.Host, stage *hostfs.Stage, want *origin) (*builder, error) {
	b := newBuilder(stage.Root, a.newPlacer(host.Fallback))
	if old, err := host.FS.Lstat(a.Dest); err == nil {
		b.uid, b.gid = old.UID, old.GID
	}
	if want.UID != nil {
		b.uid = *want.UID
	}
	if want.GID != nil {
		b.gid = *want.GID
	}
	if err := a.read(ctx, host, b, want); err != nil {
		return nil, err
	}
	if len(b.entries) == 0 {
		return nil, errors.New("it has no entries, or strip and exclude leave none")
	}
	for _, name := range slices.Sorted(maps.Keys(b.entries)) {
		if host.Vet != nil && b.entries[name].kind != fs.ModeDir {
			if err := host.Vet(path.Join(a.Dest, name), path.Join(stage.Path(), name)); err != nil {
				return nil, err
			}
		}
	}
	return b, nil
}

// read adds every entry to b, and fails unless the archive has the wanted digest.
func (a *Archive) read(ctx context.Context, host *step.Host, b *builder, want *origin) error {
	source, err := file.OpenSrc(ctx, host, *a.Src)
	if err != nil {
		return err
	}
	defer source.Close()
	// The copy of a zip file is on dest's disk, since /tmp may be too small for it.
	spool, err := b.createUnnamed()
	if err != nil {
		return withoutPath(err)
	}
	defer spool.Close()
	hash := sha256.New()
	hashed := io.TeeReader(source, hash)
	err = entryReader{
		name: a.fileName(),
		randomAccess: func(stream io.Reader) (*io.SectionReader, error) {
			size, err := io.Copy(spool, stream)
			return io.NewSectionReader(spool, 0, size), withoutPath(err)
		},
		visit: func(e entry) error {
			want.File = ""
			if e.single {
				want.File = e.name
			}
			return e.wrap(b.add(ctx, e))
		},
	}.read(hashed)
	if err == nil {
		_, err = io.Copy(io.Discard, hashed)
	}
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err == nil && hex.EncodeToString(hash.Sum(nil)) != want.SHA256:
		return errors.New("it changed while it was being read")
	}
	return err
}

func (b *builder) createUnnamed() (*os.File, error) {
	spool, err := b.root.OpenFile(manifestName, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	if err := b.root.Remove(manifestName); err != nil {
		return nil, errors.Join(err, spool.Close())
	}
	return spool, nil
}

// fileName returns the last part of src's path.
func (a *Archive) fileName() string {
	if address, err := url.Parse(a.Src.Path); a.Src.Origin == content.HTTP && err == nil {
		return path.Base(address.Path)
	}
	return path.Base(a.Src.Path)
}

// errSeenEnough ends verifySrc's reading early.
var errSeenEnough = errors.New("no more entries are needed")

// verifySrc finds, while still planning, a src that is missing or no archive, and a
// strip that does not fit it. It writes nothing.
func (a *Archive) verifySrc(ctx context.Context, host *step.Host) error {
	source, err := file.OpenSrc(ctx, host, *a.Src)
	if err != nil {
		return err
	}
	defer source.Close()
	p := a.newPlacer(host.Fallback)
	var seekable content.File
	err = entryReader{
		name: a.fileName(),
		randomAccess: func(io.Reader) (*io.SectionReader, error) {
			var err error
			if seekable, err = host.Content.OpenSeekable(ctx, *a.Src); err != nil {
				return nil, err
			}
			size, err := seekable.Seek(0, io.SeekEnd)
			return io.NewSectionReader(seekable, 0, size), err
		},
		visit: func(e entry) error {
			if _, err := p.place(e); err != nil || a.Strip > 0 {
				return e.wrap(err)
			}
			return errSeenEnough
		},
	}.read(source)
	if seekable != nil {
		_ = seekable.Close()
	}
	if err != nil && !errors.Is(err, errSeenEnough) {
		return fmt.Errorf("cannot unpack %s: %w", a.Src, err)
	}
	return nil
}
