package node

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/firewall"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/wire"
)

// A record is what the agent remembers of a resource beyond its labels. It is a file rather than a
// step memo because steps of several kinds read it. Its JSON keys never change.
type record struct {
	// Substrate is where the resource was last made.
	Substrate stored[driver.Substrate] `json:"substrate,omitzero"`
	// Provisioning is empty once it has succeeded.
	Provisioning progress `json:"provisioning,omitempty"`
	// Applied holds the settings last applied, for ignore_changes and for removals.
	Applied stored[settings] `json:"applied,omitzero"`
	// Commit is the last in which the node matched its declaration.
	Commit string `json:"commit,omitempty"`
	// MadeIn is the start of the run that created the node.
	MadeIn time.Time `json:"made_in,omitzero"`
	// Baseline overrides the fingerprint of a node that was imported, or whose key is lost.
	Baseline baseline `json:"baseline,omitzero"`
	// Replacement is set while a new node is being created, until it is committed or aborted.
	Replacement *replacement `json:"trial,omitempty"`
	// Backoff describes the last replacement that failed.
	Backoff *backoff `json:"setback,omitempty"`
	// Reachable is set once the agent has logged in to the guest.
	Reachable bool `json:"answers,omitempty"`
	// WasRunning is set if an imported node ran when the agent stopped it.
	WasRunning bool `json:"was_running,omitempty"`
	// Volumes are a container's anonymous volumes, by path, for its next container.
	Volumes map[string]string `json:"volumes,omitempty"`
	// Policy is the firewall policy that was last applied.
	Policy stored[firewall.Policy] `json:"policy,omitzero"`
	// Fetched are the IDs of the OCI images that the agent pulled or loaded.
	Fetched []string `json:"fetched,omitempty"`
	// Granted is the location of the node in which an SSH access last put its keys.
	Granted string `json:"granted,omitempty"`
}

type progress string

const (
	provisioningPending progress = "due"
	provisioningStarted progress = "begun"
)

// settings are the parts of a node that change in place.
type settings struct {
	Wiring wire.Node      `json:"wiring"`
	VCPUs  int            `json:"vcpus,omitempty"`
	Memory int64          `json:"memory,omitempty"`
	Logins []driver.Login `json:"logins,omitempty"`
	// StopGrace is kept here, and not only on the container, so that it changes in place.
	StopGrace time.Duration `json:"stop_grace,omitempty"`
}

type baseline struct {
	ID          string `json:"id"`
	Fingerprint string `json:"stamp"`
	Imported    bool   `json:"imported,omitempty"`
}

const recordName = "record.json"

func recordFile(host *step.Host, address string) string {
	return filepath.Join(resourceDir(host, address), recordName)
}

// loadRecord returns an empty record if there is none.
func loadRecord(host *step.Host, address string) (*record, error) {
	path := recordFile(host, address)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return &record{}, nil
	}
	var r record
	if err == nil {
		err = json.Unmarshal(text, &r)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w; restore it, or delete it and import again what was imported", path, err)
	}
	return &r, nil
}

// allRecords returns every readable record. A damaged one is reported by its own step.
func allRecords(host *step.Host) (records []*record) {
	resources, _ := os.ReadDir(stateDir(host, "resources"))
	for _, resource := range resources {
		var r record
		if text, err := os.ReadFile(stateDir(host, "resources", resource.Name(), recordName)); err == nil && json.Unmarshal(text, &r) == nil {
			records = append(records, &r)
		}
	}
	return records
}

func (r *record) encode() []byte {
	text, _ := json.Marshal(r) // of plain structs
	return text
}

// save writes nothing if the record is unchanged.
func (r *record) save(host *step.Host, address string) error {
	text, path := r.encode(), recordFile(host, address)
	if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, text) {
		return nil
	}
	if err := host.FS.MkdirAll(filepath.Dir(path), hostfs.Meta{Perms: new(uint32(0o700))}); err != nil {
		return err
	}
	return host.FS.Write(path, bytes.NewReader(text), hostfs.WriteOptions{NewPerms: 0o600})
}
