package node

import (
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/libvirt"
)

// The types of substrate.
const (
	onDocker      = "docker"
	onLibvirt     = "libvirt"
	onFirecracker = "firecracker"
)

func substrates() []step.Substrate {
	return []step.Substrate{
		{Type: onDocker, Doc: "A Docker engine.", New: func() step.Identified { return new(DockerSubstrate) }},
		{Type: onLibvirt, Doc: "A libvirt daemon.", New: func() step.Identified { return new(LibvirtSubstrate) }},
		{Type: onFirecracker, Doc: "Firecracker on this host.", New: func() step.Identified { return new(FirecrackerSubstrate) }},
	}
}

// substrateOf returns the zero Substrate for a reference that is unknown.
func substrateOf(reference step.Reference) driver.Substrate {
	switch block := reference.Target.(type) {
	case *DockerSubstrate:
		return driver.Substrate{Type: onDocker, Host: block.Host}
	case *LibvirtSubstrate:
		return driver.Substrate{Type: onLibvirt, URI: block.URI, DomainType: block.DomainType}
	case *FirecrackerSubstrate:
		return driver.Substrate{Type: onFirecracker, Binary: block.Binary, Jailer: block.Jailer}
	}
	return driver.Substrate{}
}

// DockerSubstrate is the block substrate "docker".
type DockerSubstrate struct {
	step.Self
	Host string `hpt:"host" doc:"The engine's socket, as unix://PATH or tcp://HOST:PORT; by default unix:///var/run/docker.sock."`
}

var _ step.Validator = (*DockerSubstrate)(nil)

// Validate refuses the schemes that only Docker's own command line knows.
func (s *DockerSubstrate) Validate() error {
	if s.Host != "" && !strings.HasPrefix(s.Host, "unix:///") && !strings.HasPrefix(s.Host, "tcp://") {
		return step.Invalid("host", "it must be unix:///PATH or tcp://HOST:PORT")
	}
	return nil
}

// LibvirtSubstrate is the block substrate "libvirt".
type LibvirtSubstrate struct {
	step.Self
	URI        string `hpt:"uri" doc:"The daemon's address; by default qemu:///system."`
	DomainType string `hpt:"domain_type" enum:"kvm,qemu" doc:"By default kvm where that is usable, and otherwise qemu, which emulates."`
}

var _ step.Validator = (*LibvirtSubstrate)(nil)

// Validate refuses a daemon on another host.
func (s *LibvirtSubstrate) Validate() error {
	if _, err := libvirt.Sockets(s.URI); err != nil && s.URI != step.Unknown {
		return step.Invalid("uri", err.Error())
	}
	return nil
}

// FirecrackerSubstrate is the block substrate "firecracker".
type FirecrackerSubstrate struct {
	step.Self
	Binary string `hpt:"binary" doc:"The firecracker program; by default the one on the PATH."`
	Jailer string `hpt:"jailer" doc:"The jailer program; by default the one on the PATH."`
}
