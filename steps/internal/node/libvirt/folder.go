package libvirt

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/retention"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/wire"
)

const (
	// imagesDir is readable by QEMU's user, also under AppArmor and SELinux. The state folder is
	// not. libvirt makes that user the owner of each disk when a domain starts.
	imagesDir = "/var/lib/libvirt/images"
	// traversable lets QEMU through a folder to the files that it owns.
	traversable = 0o711
	// partialSuffix marks a folder that is still being built or removed.
	partialSuffix = ".new"
)

func (d *Driver) root() string { return filepath.Join(imagesDir, "hpt-agent-"+d.Owner) }

// Retention returns the disks of replaced and removed nodes.
func (d *Driver) Retention() retention.Store {
	return retention.Store{Dir: filepath.Join(d.root(), "kept")}
}

// A folder holds all of one domain's files, so that they outlive the state with it.
type folder string

func (d *Driver) folderOf(address string) folder {
	return folder(filepath.Join(d.root(), driver.Name(d.Owner, address)))
}

func (f folder) disk() string       { return filepath.Join(string(f), "disk.qcow2") }
func (f folder) base() string       { return filepath.Join(string(f), "base.qcow2") }
func (f folder) seed() string       { return filepath.Join(string(f), "seed.iso") }
func (f folder) private() string    { return filepath.Join(string(f), "private") }
func (f folder) userData() string   { return filepath.Join(f.private(), "user-data") }
func (f folder) recordFile() string { return filepath.Join(f.private(), "record.json") }

// A record holds the facts about a guest that libvirt does not store.
type record struct {
	// ID is the domain's UUID, and Daemon a digest of where its daemon listens.
	ID     string `json:"id"`
	Daemon string `json:"daemon"`
	// Seeded is whether the guest has cloud-init, and Instance its seed's instance ID.
	Seeded      bool     `json:"seeded,omitempty"`
	Instance    string   `json:"instance,omitempty"`
	Nameservers []string `json:"nameservers,omitempty"`
	// Addresses are the links' as the guest booted, and Routes as it was last given them.
	Addresses []string     `json:"addresses,omitempty"`
	Routes    []wire.Route `json:"routes,omitempty"`
	// Reached is whether its routes have been looked at since it was started.
	Reached bool `json:"reached,omitempty"`
}

func (d *Driver) daemon() string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(strings.Join(d.sockets, " "))))
}

func (f folder) record() (saved record, err error) {
	text, err := os.ReadFile(f.recordFile())
	if err == nil {
		err = json.Unmarshal(text, &saved)
	}
	if err != nil {
		return record{}, fmt.Errorf("cannot read the domain's files in %s: %w; restore them, or destroy the node to have it rebuilt", f, err)
	}
	return saved, nil
}

func (d *Driver) save(f folder, saved record) error {
	text, err := json.Marshal(saved)
	if err != nil {
		return err
	}
	return d.write(f.recordFile(), text)
}

// write keeps the owner of a file that is there, which may be QEMU's user.
func (d *Driver) write(path string, text []byte) error {
	defer d.Host.FS.InvalidateCache() // folders here are renamed
	return d.Host.FS.Write(path, bytes.NewReader(text), hostfs.WriteOptions{Meta: hostfs.Meta{Perms: new(uint32(0o600))}})
}

// retire deletes a domain's seed and keys, and keeps its disk with its base.
func (d *Driver) retire(f folder) error {
	// The record goes last: it is how Sweep knows the folder after a kill.
	if err := os.RemoveAll(f.seed()); err != nil {
		return err
	}
	path, err := d.Retention().Add(string(f), filepath.Base(string(f)))
	if path == "" {
		return err
	}
	return os.RemoveAll(folder(path).private())
}

// Sweep removes kept disks that are due, what a kill left, and bases that no disk
// uses. It retires the files of a domain that was undefined by hand.
func (d *Driver) Sweep(ctx context.Context) error {
	if d.swept {
		return nil
	}
	d.swept = true
	entries, err := os.ReadDir(d.root())
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return nil
	}
	for _, entry := range entries {
		f := folder(filepath.Join(d.root(), entry.Name()))
		if strings.HasSuffix(entry.Name(), partialSuffix) {
			err = errors.Join(err, os.RemoveAll(string(f)))
		} else if saved, unknown := f.record(); unknown == nil && saved.Daemon == d.daemon() {
			// A daemon that cannot be asked is for the check to report.
			if m, unknown := d.byID(ctx, saved.ID); m == nil && unknown == nil {
				err = errors.Join(err, d.retire(f))
			}
		}
	}
	_, expiring := d.Retention().Sweep()
	return errors.Join(err, expiring, d.dropUnusedBases())
}
