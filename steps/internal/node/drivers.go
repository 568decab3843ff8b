package node

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/docker"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/firecracker"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/libvirt"
)

// openDriver is the one place where a driver is added.
func openDriver(options driver.Options) (driver.Driver, error) {
	switch options.Substrate.Type {
	case onDocker:
		return docker.Open(options)
	case onFirecracker:
		return firecracker.Open(options)
	case onLibvirt:
		return libvirt.Open(options)
	}
	return nil, fmt.Errorf("cannot use the substrate %s: this version has no driver for it", options.Substrate.Type)
}

// drivers caches the open drivers until the host next changes.
type drivers map[driver.Substrate]driver.Driver

func (d *drivers) Close() (err error) {
	for _, open := range *d {
		err = errors.Join(err, open.Close())
	}
	return err
}

func driverFor(host *step.Host, substrate driver.Substrate) (driver.Driver, error) {
	open, _ := step.Table(host, func() (*drivers, error) { return &drivers{}, nil })
	if known := (*open)[substrate]; known != nil {
		return known, nil
	}
	opened, err := openDriver(driver.Options{
		Substrate: substrate, Owner: ownerOf(host), Dir: stateDir(host, substrate.Type), Host: host,
	})
	if err != nil {
		return nil, err
	}
	(*open)[substrate] = opened
	return opened, nil
}

// engineFor is driverFor where the substrate is known to be Docker.
func engineFor(host *step.Host, substrate driver.Substrate) (*docker.Driver, error) {
	opened, err := driverFor(host, substrate)
	if err != nil {
		return nil, err
	}
	engine, ok := opened.(*docker.Driver)
	if !ok {
		return nil, fmt.Errorf("the substrate %s has no OCI images", substrate.Type)
	}
	return engine, nil
}

// ownerOf returns the label that marks this agent's nodes. It derives from the state folder's path,
// so it survives the loss of the state.
func ownerOf(host *step.Host) string {
	sum := sha256.Sum256([]byte(host.StateDir))
	return hex.EncodeToString(sum[:6])
}

func stateDir(host *step.Host, parts ...string) string {
	return filepath.Join(host.StateDir, "nodes", filepath.Join(parts...))
}

func nameOf(host *step.Host, address string) string { return driver.Name(ownerOf(host), address) }

// resourceDir returns a resource's private folder, which is removed with the resource.
func resourceDir(host *step.Host, address string) string {
	return stateDir(host, "resources", nameOf(host, address))
}

// hasFiles reports whether a resource's folder may exist.
func hasFiles(host *step.Host, address string) bool {
	_, err := os.Stat(resourceDir(host, address))
	return !errors.Is(err, fs.ErrNotExist)
}
