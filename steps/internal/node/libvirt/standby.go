package libvirt

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	rpc "github.com/digitalocean/go-libvirt"

	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
)

// A standby holds the old domain's files and definition while the new domain uses its name and
// paths. Sweep ignores it. A folder must be in its usual place only while its domain is defined, or
// Sweep would retire it.
type standby struct {
	dir, definition string
	// autostart is there if the domain has that flag, which no definition holds.
	autostart string
	files     folder
}

func (d *Driver) standbyOf(address string) standby {
	dir := filepath.Join(d.root(), "aside")
	files := filepath.Join(dir, driver.Name(d.Owner, address))
	return standby{dir: dir, definition: files + ".xml", autostart: files + ".autostart", files: folder(files)}
}

func (a standby) clear() error {
	err := errors.Join(os.RemoveAll(a.definition), os.RemoveAll(a.autostart))
	_ = os.Remove(a.dir) // another node may be in it
	return err
}

// MoveToStandby only stops an imported domain, unless that has the node's name or files.
func (d *Driver) MoveToStandby(ctx context.Context, node *driver.Node, address string) error {
	m, err := d.existing(ctx, node.ID)
	if err != nil {
		return err
	}
	if err := d.requireTPMKept(ctx, m); err != nil {
		return err
	}
	if err := d.Stop(ctx, node); err != nil {
		return err
	}
	f, a := d.folderOf(address), d.standbyOf(address)
	saved, _ := f.record() // an imported domain has none
	ours := m.labels.Owner == d.Owner
	if !ours && saved.ID != m.UUID && m.Name != driver.Name(d.Owner, address) {
		return nil
	}
	definition, err := d.definitionText(ctx, m)
	if err != nil {
		return err
	}
	var autostart int32
	if err := d.call(ctx, "read the domain", func(api *rpc.Libvirt) (err error) {
		autostart, err = api.DomainGetAutostart(m.ref)
		return err
	}); err != nil {
		return err
	}
	if err = os.MkdirAll(a.dir, 0o700); err == nil && autostart != 0 {
		err = d.write(a.autostart, nil)
	}
	if err == nil {
		err = d.write(a.definition, []byte(definition))
	}
	if err == nil && (ours || saved.ID == m.UUID) {
		err = move(f, a.files)
	}
	if err != nil {
		return fmt.Errorf("cannot set the domain aside: %w", err)
	}
	return d.undefine(ctx, m)
}

// RestoreStandby implements driver.Driver.
func (d *Driver) RestoreStandby(ctx context.Context, address string) error {
	f, a := d.folderOf(address), d.standbyOf(address)
	definition, err := os.ReadFile(a.definition)
	if errors.Is(err, fs.ErrNotExist) {
		return a.clear()
	} else if err != nil {
		return err
	}
	// libvirt refuses this while another domain has the name.
	ref, err := d.defineText(ctx, string(definition))
	if err != nil {
		return err
	}
	if _, err := os.Lstat(string(a.files)); !errors.Is(err, fs.ErrNotExist) {
		if err = d.retire(f); err == nil { // left by an interrupted Create
			err = move(a.files, f)
		}
		if err != nil {
			return fmt.Errorf("cannot put the old domain's files back: %w", err)
		}
	}
	if _, err := os.Lstat(a.autostart); err == nil {
		if err := d.call(ctx, "set the domain's autostart flag", func(api *rpc.Libvirt) error { return api.DomainSetAutostart(ref, 1) }); err != nil {
			d.Host.Warn(err.Error()) // not worth leaving the guest down for
		}
	}
	return a.clear()
}

// RetireStandby implements driver.Driver.
func (d *Driver) RetireStandby(_ context.Context, address string) error {
	a := d.standbyOf(address)
	if err := d.retire(a.files); err != nil {
		return err
	}
	return a.clear()
}

// Discard implements driver.Driver.
func (d *Driver) Discard(ctx context.Context, node *driver.Node) (console string, err error) {
	m, err := d.byID(ctx, node.ID)
	if m == nil {
		return "", err
	}
	if err := d.call(ctx, "stop the domain", func(api *rpc.Libvirt) error { return api.DomainDestroy(m.ref) }); err != nil && !isOff(err) {
		return "", err
	}
	console = consoleTail(m.Name)
	if err := d.undefine(ctx, m); err != nil {
		return console, err
	}
	_ = os.Remove(consoleLog(m.Name)) // the daemon's logs may be out of reach
	// Rename it first, so that Sweep finishes the removal after a kill.
	f := d.folderOf(m.labels.Address)
	if err = os.RemoveAll(string(f + partialSuffix)); err == nil {
		err = move(f, f+partialSuffix)
	}
	return console, errors.Join(err, os.RemoveAll(string(f+partialSuffix)), d.dropUnusedBases())
}

// move renames a folder durably. A missing folder is not an error.
func move(from, to folder) error {
	if _, err := os.Lstat(string(from)); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := os.Rename(string(from), string(to)); err != nil {
		return err
	}
	parent, err := os.Open(filepath.Dir(string(to)))
	if err != nil {
		return err
	}
	defer parent.Close()
	return parent.Sync()
}
