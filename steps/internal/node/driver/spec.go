package driver

import (
	"net/netip"
	"time"

	"github.com/hpt-agent/hpt-agent/steps/internal/node/wire"
)

// A Spec is a node as it should be. Defaults that depend on the substrate are
// the driver's to fill in. Any string in it may be a secret.
type Spec struct {
	Address string
	// Name is what the substrate calls the node; see Name.
	Name     string
	Hostname string
	// Fingerprint is an opaque line that says what the node was created from.
	Fingerprint string
	// Imported marks a node that was imported. Only its size is the driver's to
	// compare and update, and files that it did not make are never deleted.
	Imported bool

	// Image is set for Preflight and Create only.
	Image Image
	// VCPUs and Memory, in bytes, are zero when not declared.
	VCPUs  int
	Memory int64
	Env    map[string]string
	// MinDisk is the size to which an existing virtual machine's disk is to grow, or zero.
	MinDisk int64
	// SetCredentials has an existing guest's keys and password follow Login and
	// Libvirt.AuthorizedKey, if the agent set that guest up.
	SetCredentials bool

	// Wiring has the links, the primary one first, and the routes. The host sets
	// them up for a container, with a router's forwarding and NAT. For a virtual
	// machine it makes the taps, named by wire.TapName, and the rest is the driver's.
	Wiring wire.Node
	// Hosts are the names by which a container is to know its neighbours.
	Hosts []HostEntry

	Login Login

	Docker      DockerSpec
	Libvirt     LibvirtSpec
	Firecracker FirecrackerSpec
}

// An Image is what a node is made from, or a kernel. It has been verified.
type Image struct {
	// ID is an OCI image's ID, or else a file's sha256 in hex.
	ID string
	// Path is the file, which must never be written. It may be gone after Create,
	// so a driver that needs it later copies it.
	Path string
	// Architecture is in Go's words: amd64, arm64.
	Architecture string
	// Size is the least size of the node's disk, in bytes, or zero.
	Size int64
}

// A HostEntry is a line of /etc/hosts.
type HostEntry struct {
	IP    netip.Addr
	Names []string
}

// A Login says how to get into a node: its connection block, completed from the
// ssh_ attributes of its provider block. What is not declared is left empty.
type Login struct {
	// Type is docker or ssh.
	Type string `json:"type"`
	// Host is empty for the primary link's address.
	Host     string `json:"host,omitempty"`
	Port     int    `json:"port,omitempty"`
	User     string `json:"user,omitempty"`
	Password string `json:"-"`
	// PrivateKey returns the key itself. It is nil if none is declared.
	PrivateKey func() ([]byte, error) `json:"-"`
	// KnownHosts is a path on the host.
	KnownHosts       string `json:"known_hosts,omitempty"`
	SkipHostKeyCheck bool   `json:"skip_host_key_check,omitempty"`
}

// DockerSpec is the part of a Spec that only Docker reads.
type DockerSpec struct {
	Privileged   bool
	PIDMode      string
	CgroupnsMode string
	// Binds are SOURCE:TARGET[:OPTIONS], with an absolute path or a volume's name.
	Binds []string
	// Entrypoint and Command are nil to take the image's, and empty to clear it.
	Entrypoint, Command []string
	// Idle replaces the image's program by one that only keeps the node up.
	Idle bool
	// Volumes are those of an earlier container, as in Node.Volumes.
	Volumes map[string]string

	User            string
	StopGrace       time.Duration
	Labels          map[string]string
	CapAdd, CapDrop []string
	ReadOnly        bool
	// Tmpfs entries are TARGET[:OPTIONS].
	Tmpfs   []string
	ShmSize int64
	// Health is nil to keep the image's health check.
	Health *HealthCheck
}

// A HealthCheck is a command that the engine runs in a container at intervals.
type HealthCheck struct {
	// Command is a script for the shell if it has one element, and otherwise an argv.
	Command                        []string
	Interval, Timeout, StartPeriod time.Duration
	Retries                        int
}

// LibvirtSpec is the part of a Spec that only libvirt reads.
type LibvirtSpec struct {
	// NetworkInit is cloud_init or preconfigured.
	NetworkInit   string
	MachineType   string
	DiskSize      int64
	AuthorizedKey string
}

// FirecrackerSpec is the part of a Spec that only Firecracker reads. A rootfs in
// the provider block arrives as Spec.Image.
type FirecrackerSpec struct {
	// Kernel is set for Preflight and Create only.
	Kernel          Image
	CmdlineTemplate string
	ChainInit       string
	AllowDirect     bool
}
