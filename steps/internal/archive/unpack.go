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
	"os"
	"path"
	"slices"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/file"
)

// unpack fills the stage with the archive's entries.
func (a *Archive) unpack(ctx context.Context, host *step.Host, stage *hostfs.Stage, want origin) (*builder, error) {
	b := newBuilder(stage.Root, a.stripper(host))
	if old, err := host.FS.Lstat(a.Dest); err == nil {
		b.uid, b.gid = old.UID, old.GID
	}
	if want.UID != nil {
		b.uid = *want.UID
	}
	if want.GID != nil {
		b.gid = *want.GID
	}
	if err := a.read(ctx, host, b, want.SHA256); err != nil {
		return nil, err
	}
	if len(b.entries) == 0 {
		return nil, fmt.Errorf("it has no entries, or none is left with strip = %d", a.Strip)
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

// read adds every entry to b, and fails unless the archive has the digest.
func (a *Archive) read(ctx context.Context, host *step.Host, b *builder, digest string) error {
	source, err := file.OpenSrc(ctx, host, *a.Src)
	if err != nil {
		return err
	}
	defer source.Close()
	hash := sha256.New()
	kind, stream, err := detect(io.TeeReader(source, hash))
	if err != nil {
		return err
	}
	add := func(e entry) error { return e.wrap(b.add(ctx, e)) }
	if kind == zipFile {
		err = b.withSpool(func(spool *os.File) error { return eachInZip(stream, spool, add) })
	} else {
		err = eachInTar(kind, stream, add)
	}
	if err == nil {
		_, err = io.Copy(io.Discard, stream)
	}
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err == nil && hex.EncodeToString(hash.Sum(nil)) != digest:
		return errors.New("it changed while it was being read")
	}
	return err
}

// withSpool calls use with an unnamed temporary file. It is on dest's disk, since /tmp
// may be too small for the archive.
func (b *builder) withSpool(use func(*os.File) error) error {
	spool, err := b.root.OpenFile(manifestName, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return withoutPath(err)
	}
	defer spool.Close()
	if err := b.root.Remove(manifestName); err != nil {
		return withoutPath(err)
	}
	return use(spool)
}
