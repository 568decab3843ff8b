package firecracker

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/wire"
)

// These are in a machine's folder. The kernel and the disk are linked into the
// folder that Firecracker runs in, under the same names, beside its socket.
const (
	recordFile = "machine.json"
	kernelFile = "kernel"
	diskFile   = "rootfs.ext4"
	socketFile = "api.sock"
	runDir     = "run"
)

// A machine is a node's folder, and the record in it.
type machine struct {
	dir string

	ID          string `json:"id"`
	Owner       string `json:"owner"`
	Address     string `json:"address"`
	Fingerprint string `json:"stamp"`
	// These keep their values from creation, so that an ignored change does not take effect at the
	// next start. If Secret is set, Template and Init hold a secret and are not stored.
	Direct   bool   `json:"direct,omitempty"`
	Template string `json:"cmdline_template,omitempty"`
	Init     string `json:"init,omitempty"`
	Secret   bool   `json:"secret,omitempty"`

	// Credentials are those that the guest was last given. They are nil for a machine from
	// before they were recorded.
	Credentials *credentials `json:"credentials,omitempty"`
	// Boot is the last boot that was attempted.
	Boot *boot `json:"boot,omitempty"`
	// Routes are those that the guest has been given since.
	Routes []wire.Route `json:"routes,omitempty"`
}

func (m *machine) name() string            { return filepath.Base(m.dir) }
func (m *machine) unit() string            { return m.name() + ".service" }
func (m *machine) path(name string) string { return filepath.Join(m.dir, name) }
func (m *machine) api() api                { return api{filepath.Join(m.dir, m.Boot.Folder, socketFile)} }

func (m *machine) node(state string) *driver.Node {
	return &driver.Node{
		ID: m.ID, Name: m.name(), Owner: m.Owner, Address: m.Address, Fingerprint: m.Fingerprint,
		Running: state == stateRunning, State: state,
	}
}

// load returns nil if there is no such machine.
func (d *Driver) load(folder, name string) (*machine, error) {
	m := &machine{dir: filepath.Join(d.Dir, folder, name)}
	text, err := os.ReadFile(m.path(recordFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err == nil {
		err = json.Unmarshal(text, m)
	}
	if err == nil && (m.ID == "" || m.Address == "") {
		err = errors.New("it names no node")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w; restore it, or stop %s and move that folder away to have the node rebuilt", m.path(recordFile), err, m.unit())
	}
	return m, nil
}

// machineOf returns the machine of a node that was found before.
func (d *Driver) machineOf(node *driver.Node) (*machine, error) {
	m, err := d.load(machinesDir, node.Name)
	if err == nil && (m == nil || m.ID != node.ID) {
		return nil, fmt.Errorf("cannot find the machine %s: its folder has been removed; run again to rebuild it", node.Name)
	}
	return m, err
}

func (d *Driver) save(m *machine) error {
	text, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return d.Host.FS.Write(m.path(recordFile), bytes.NewReader(text), hostfs.WriteOptions{Meta: hostfs.Meta{Perms: new(uint32(0o600))}})
}

// move puts the machine into another of the driver's folders, durably.
func (d *Driver) move(m *machine, folder string) error {
	parent := filepath.Join(d.Dir, folder)
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return err
	}
	dest := filepath.Join(parent, m.name())
	if err := os.Rename(m.dir, dest); err != nil {
		return err
	}
	m.dir = dest
	d.Host.FS.InvalidateCache()
	dir, err := os.Open(parent)
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}
