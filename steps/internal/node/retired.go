package node

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/docker"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
)

// A retiredContainer has been replaced or pruned, and is kept, stopped, for retention.Period.
// It has a file of its own, since it outlasts its node's record.
type retiredContainer struct {
	ID      string    `json:"id"`
	Address string    `json:"address"`
	At      time.Time `json:"at"`
	// Record is the one that the container had as the node, with its fingerprint as Baseline.
	Record record `json:"record"`
	Image  string `json:"image"`
	// RetiredBy is the commit that replaced or removed it.
	RetiredBy string `json:"retired_by,omitempty"`
	// RemoveImage is set if the agent fetched the image, and its resource is gone.
	RemoveImage bool `json:"remove_image,omitempty"`
}

func retiredFile(host *step.Host, id string) string { return stateDir(host, "retired", id+".json") }

func (c retiredContainer) save(host *step.Host) error {
	text, err := json.Marshal(c)
	if err == nil {
		err = os.MkdirAll(stateDir(host, "retired"), 0o700)
	}
	if err != nil {
		return err
	}
	return hostfs.WriteFile(retiredFile(host, c.ID), text, 0o600, hostfs.Synced)
}

// allRetired returns the newest first. The container of a damaged file just stays.
func allRetired(host *step.Host) (all []retiredContainer) {
	files, _ := os.ReadDir(stateDir(host, "retired"))
	for _, file := range files {
		var c retiredContainer
		if text, err := os.ReadFile(stateDir(host, "retired", file.Name())); err == nil && json.Unmarshal(text, &c) == nil && file.Name() == c.ID+".json" {
			all = append(all, c)
		}
	}
	slices.SortFunc(all, func(a, b retiredContainer) int { return b.At.Compare(a.At) })
	return all
}

// find returns a nil node if the container has been removed.
func (c retiredContainer) find(ctx context.Context, host *step.Host) (*docker.Driver, *driver.Node, error) {
	substrate, known := c.Record.Substrate.load(host)
	if !known {
		return nil, nil, nil
	}
	engine, err := engineFor(host, substrate)
	if err != nil {
		return nil, nil, err
	}
	node, err := engine.Find(ctx, c.ID)
	return engine, node, err
}

// retireContainer stops a container of the placement, and keeps it. One whose provisioners
// did not finish is removed instead, since every retry would leave another.
func (p *placement) retireContainer(ctx context.Context, id string) error {
	c := retiredContainer{ID: id, Address: p.address, At: time.Now().UTC(), Record: *p.record, RetiredBy: p.host.Commit}
	c.Record.Substrate, c.Record.Replacement, c.Record.Backoff = store(p.host, p.substrate), nil, nil
	engine, node, err := c.find(ctx, p.host)
	if node == nil {
		return err
	}
	last, _ := c.Record.Applied.load(p.host)
	node.StopGrace = last.StopGrace
	if c.Record.Provisioning == provisioningStarted {
		return engine.Destroy(ctx, node)
	}
	if c.Record.Baseline.ID != id {
		c.Record.Baseline = baseline{ID: id, Fingerprint: node.Fingerprint}
	}
	c.Image, c.Record.Volumes = node.Image, node.Volumes
	if err := c.save(p.host); err != nil {
		return err
	}
	return engine.Retire(ctx, node)
}

// predecessor returns the container that was the node when the host left the revision that it now
// goes back to, or nil. If a fact has changed since, the declaration no longer tells which that is.
func (j *job) predecessor() *retiredContainer {
	if !j.host.Fallback || j.record.Commit == j.host.Commit {
		return nil
	}
	for _, c := range allRetired(j.host) {
		if c.Address != j.address {
			continue
		}
		if c.Record.Commit != j.host.Commit || c.RetiredBy == j.host.Commit {
			break
		}
		return &c
	}
	return nil
}

// retiredForRollback returns the retired container that is to be the node again, if the run goes
// back to an earlier revision: the predecessor, or one that matches the declaration.
func (j *job) retiredForRollback(ctx context.Context) (*retiredContainer, error) {
	if !j.host.Fallback {
		return nil, nil
	}
	predecessor := valueOf(j.predecessor()).ID
	for _, c := range allRetired(j.host) {
		substrate, _ := c.Record.Substrate.load(j.host)
		if c.Address != j.address || substrate != j.substrate || j.have != nil && j.have.ID == c.ID {
			continue
		}
		want := j.node.fingerprint(j.host, j.images)
		if c.Record.Baseline.Imported {
			want = j.node.importedFingerprint(j.host, want)
		}
		have, _ := acceptImages(parseFingerprint(c.Record.Baseline.Fingerprint), want, j.images)
		if c.ID != predecessor && len(j.node.differences(have, want)) > 0 {
			continue
		}
		if _, node, err := c.find(ctx, j.host); err != nil || node != nil {
			return &c, err
		}
	}
	return nil, nil
}

func (c retiredContainer) reinstate(ctx context.Context, host *step.Host) (*driver.Node, error) {
	engine, node, err := c.find(ctx, host)
	if node == nil {
		return nil, cmp.Or(err, errGone)
	}
	return node, engine.Reinstate(ctx, node)
}

// removeRetired removes the chosen containers, but none of their volumes. One that cannot be
// removed now is left for a later run, and one that is in use again is only forgotten.
func removeRetired(ctx context.Context, host *step.Host, chosen func(retiredContainer) bool) {
	for _, c := range allRetired(host) {
		if !chosen(c) {
			continue
		}
		engine, node, err := c.find(ctx, host)
		if node != nil && engine.IsRetired(node) && !isImported(host, c.ID) {
			err = engine.Destroy(ctx, node)
		}
		if err == nil && engine != nil && c.RemoveImage {
			_, err = engine.RemoveImage(ctx, c.Image)
		}
		if err == nil {
			_ = os.Remove(retiredFile(host, c.ID))
		}
	}
}

func isImported(host *step.Host, id string) bool {
	return slices.ContainsFunc(allRecords(host), func(r *record) bool { return r.Baseline.Imported && r.Baseline.ID == id })
}

// removeWithRetired has an image removed with the retired containers that use it, and
// reports whether there are any.
func removeWithRetired(host *step.Host, image string) (found bool, err error) {
	for _, c := range allRetired(host) {
		if c.Image == image {
			c.RemoveImage, found = true, true
			err = errors.Join(err, c.save(host))
		}
	}
	return found, err
}
