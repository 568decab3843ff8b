package libvirt_test

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/drivertest"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/libvirt"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/libvirttest"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

// The guest is preconfigured, and is entered by password and known_hosts.
func TestConformance(t *testing.T) {
	t.Parallel()
	daemon := libvirttest.Enter(t)
	if daemon == nil {
		return
	}
	host, guest := steptest.NewHost(t), testhost.Guest(t)
	host.StateDir = t.TempDir()
	host.Sh(`echo "10.231.7.10 $(cat "$1")" >"$2"`, filepath.Join(guest, "host_key.pub"), filepath.Join(host.StateDir, "known_hosts"))
	file, err := os.Open(filepath.Join(guest, "disk.qcow2"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	digest := sha256.New()
	if _, err := io.Copy(digest, file); err != nil {
		t.Fatal(err)
	}
	drivertest.Run(t, drivertest.Subject{
		Host: host.Host, Substrate: driver.Substrate{Type: "libvirt", URI: daemon.URI, DomainType: "qemu"}, Virtual: true,
		Open: func(options driver.Options) (driver.Driver, error) { return libvirt.Open(options) },
		Complete: func(spec *driver.Spec) {
			spec.Image = driver.Image{ID: fmt.Sprintf("%x", digest.Sum(nil)), Path: file.Name(), Architecture: "amd64"}
			spec.Libvirt.NetworkInit = "preconfigured"
			spec.Login.Password, spec.Login.KnownHosts = "guest-password", filepath.Join(host.StateDir, "known_hosts")
		},
		Foreign: func(_ *testing.T, name string) { daemon.Foreign(name) },
	})
	if len(host.Warnings) > 0 {
		t.Errorf("got the warnings %q", host.Warnings)
	}
}
