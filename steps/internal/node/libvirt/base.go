package libvirt

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
)

// A qcow2Header is the start of an image, as in QEMU's docs/interop/qcow2.
type qcow2Header struct {
	Magic         [4]byte
	Version       uint32
	BackingOffset uint64
	_             [8]byte
	Size          int64
	Encryption    uint32
	_             [36]byte
	// Incompatible is there from version 3.
	Incompatible uint64
}

const externalDataFile = 1 << 2

// virtualSize refuses an image that names other files: it could show the guest any
// file of the host.
func virtualSize(path string) (int64, error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	var header qcow2Header
	switch err := binary.Read(file, binary.BigEndian, &header); {
	case err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF):
		return 0, err
	case err != nil || string(header.Magic[:]) != "QFI\xfb":
		return 0, errors.New("it is not in the qcow2 format; unpack it, or convert it with qemu-img convert -O qcow2")
	case header.BackingOffset != 0 || header.Version > 2 && header.Incompatible&externalDataFile != 0:
		return 0, errors.New("it depends on another file; make it whole with qemu-img convert -O qcow2")
	case header.Encryption != 0:
		return 0, errors.New("it is encrypted; use one that is not")
	}
	return header.Size, nil
}

// diskSize returns the size of a node's overlay.
func diskSize(spec driver.Spec) (int64, error) {
	least, err := virtualSize(spec.Image.Path)
	if err != nil {
		return 0, fmt.Errorf("cannot use the image: %w", err)
	}
	if want := spec.Libvirt.DiskSize; want != 0 && want < least {
		return 0, fmt.Errorf("cannot make a disk of %s: the image's own is %s; raise disk_size", mib(want), mib(least))
	}
	return max(least, spec.Image.Size, spec.Libvirt.DiskSize), nil
}

func mib(bytes int64) string { return fmt.Sprintf("%d MiB", (bytes+1<<20-1)>>20) }

// Each disk has a hard link to its base beside it. So a base lasts exactly as long
// as some disk needs it, and a kept folder is whole by itself.
func (d *Driver) basesDir() string { return filepath.Join(d.root(), "bases") }

// copyBase returns the driver's own copy of an image, since libvirt changes a
// base's owner and the download cache may drop it.
func (d *Driver) copyBase(ctx context.Context, image driver.Image) (string, error) {
	path := filepath.Join(d.basesDir(), image.ID+".qcow2")
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	defer d.Host.FS.InvalidateCache()
	source, err := os.Open(image.Path)
	if err != nil {
		return "", err
	}
	defer source.Close()
	defer context.AfterFunc(ctx, func() { _ = source.Close() })()
	if err = d.Host.FS.MkdirAll(d.root(), hostfs.Meta{Perms: new(uint32(traversable))}); err == nil {
		err = os.MkdirAll(d.basesDir(), 0o700)
	}
	if err == nil {
		digest := sha256.New()
		err = d.Host.FS.Write(path, io.TeeReader(source, digest), hostfs.WriteOptions{
			Meta: hostfs.Meta{Perms: new(uint32(0o400))},
			Validate: func(string) error {
				if hex.EncodeToString(digest.Sum(nil)) != image.ID {
					return errors.New("it changed while it was read")
				}
				return nil
			},
		})
	}
	if err != nil {
		return "", fmt.Errorf("cannot copy the image: %w", errors.Join(err, context.Cause(ctx)))
	}
	return path, nil
}

func (d *Driver) dropUnusedBases() (err error) {
	entries, _ := os.ReadDir(d.basesDir()) // there may be none
	for _, entry := range entries {
		if info, gone := entry.Info(); gone == nil && info.Sys().(*syscall.Stat_t).Nlink == 1 {
			err = errors.Join(err, os.Remove(filepath.Join(d.basesDir(), entry.Name())))
		}
	}
	return err
}
