// Package driver is the contract between nodes and the substrates that run
// them. It names no substrate's API, and knows nothing of configs.
//
// The node's step decides what is to happen, and does all that is alike for
// every substrate: image files, the host's side of links, firewalls, published
// ports and provisioners. It brings a node up in this order:
//
//	Preflight, Create, [taps], Start, [veths], Update, Connect
//
// and repairs one by joining that sequence part way. An old node waits on standby
// until its replacement is up:
//
//	Preflight, MoveToStandby, Create ... Connect, RetireStandby
//	Preflight, MoveToStandby, Create ... a failure, Discard, RestoreStandby, Start ...
//
// The agent may be killed between any two calls, or inside one.
package driver

import (
	"context"
	"io"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/retention"
)

// A Driver runs nodes on one substrate. It connects on first use, and may cache what it reads until
// it next changes something. Inspect, Find and Compare change nothing. It is closed whenever the
// host's caches are invalidated, and must reconnect if it is used after that. Package drivertest
// tests this contract.
type Driver interface {
	// Inspect returns the node that this owner created for an address, or nil.
	// It goes by the driver's own labels, never by a name alone.
	Inspect(ctx context.Context, address string) (*Node, error)
	// Find returns the node, whoever made it, that the substrate knows by this
	// exact name or by this ID, or nil.
	Find(ctx context.Context, externalID string) (*Node, error)

	// Preflight returns the reason why a node could not be created or started here, such as a
	// missing program. It is called while the old node still runs.
	Preflight(ctx context.Context, spec Spec) error
	// Create makes a stopped node, labelled with owner, address and fingerprint in the
	// same step that makes it visible. It clears what a killed Create left, leaves
	// nothing if it fails, and refuses a name that someone else's node has.
	Create(ctx context.Context, spec Spec) (*Node, error)
	// Start runs a node that is stopped or paused, and returns it as it then is.
	// A virtual machine's taps exist by now.
	Start(ctx context.Context, node *Node, spec Spec) (*Node, error)
	// Compare returns what Update would change in a running node.
	Compare(ctx context.Context, node *Node, spec Spec) ([]step.Diff, error)
	// Update finishes a running node whose links exist on the host's side: its
	// size, and whatever of its links and routes only the substrate or the guest
	// can set. It may restart a virtual machine on its own disk. It follows every
	// Start, and fails if the node does not stay up.
	Update(ctx context.Context, node *Node, spec Spec) error
	// Stop shuts a node down, by force if it does not go in time.
	Stop(ctx context.Context, node *Node) error
	// Destroy stops and removes a node. Volumes and binds stay, and so does a
	// virtual machine's disk, for seven days. A node that is gone is success.
	Destroy(ctx context.Context, node *Node) error

	// Log writes the end of what a container's program, or a guest's console, has printed.
	Log(ctx context.Context, node *Node, to io.Writer) error

	// Connect tries once to reach the inside of a running node. An error that
	// waiting may cure wraps ErrNotReady.
	Connect(ctx context.Context, node *Node, spec Spec) (Guest, error)

	// MoveToStandby stops the node and frees its name for Create. The address must have no standby
	// yet. Inspect no longer finds the node, and Sweep leaves it alone. An imported node may only
	// be stopped, and so needs Destroy as well as RetireStandby.
	MoveToStandby(ctx context.Context, node *Node, address string) error
	// RestoreStandby undoes MoveToStandby, also one that was cut short, but starts nothing.
	// Like RetireStandby, it can be repeated, and succeeds if nothing is on standby.
	RestoreStandby(ctx context.Context, address string) error
	// RetireStandby gives the standby up. Its disk, or the stopped container, stays.
	RetireStandby(ctx context.Context, address string) error
	// Discard cuts the power of a node that Create made, and deletes it with its
	// disk. It returns the end of the guest's console.
	Discard(ctx context.Context, node *Node) (console string, err error)

	Close() error
}

// A Sweeper is a driver that leaves things behind, such as the disks of removed nodes or the
// remains of a killed Create. Sweep removes those that have expired. It is called before each check
// of a node, and must be cheap when there is nothing to do.
type Sweeper interface {
	Sweep(ctx context.Context) error
}

// A Retainer is a driver of virtual machines, whose disks outlast them.
type Retainer interface {
	// Retention is where Destroy and RetireStandby put a disk, under the node's Name.
	Retention() retention.Store
}

// A TapOwner is a driver whose virtual machines open their taps as another user
// than root.
type TapOwner interface {
	TapUID(spec Spec) int
}

// Options are what a driver is opened with.
type Options struct {
	Substrate Substrate
	// Owner tells this agent's nodes from those of one with another state folder.
	Owner string
	// Dir is a private folder for the driver's own files. It may not exist yet.
	Dir string
	// Host is this machine. For a data source, which only calls Find, it is nil,
	// and Owner and Dir are empty.
	Host *step.Host
}

// Substrate holds the settings of a substrate block. They are stored, so that a
// node can be removed once its block is gone.
type Substrate struct {
	Type string `json:"type"`
	// Host is Docker's.
	Host string `json:"host,omitempty"`
	// URI and DomainType are libvirt's.
	URI        string `json:"uri,omitempty"`
	DomainType string `json:"domain_type,omitempty"`
	// Binary and Jailer are Firecracker's.
	Binary string `json:"binary,omitempty"`
	Jailer string `json:"jailer,omitempty"`
}

// A Node is a container or a virtual machine, as the substrate has it now.
type Node struct {
	// ID is never given to another node, not even to this one's replacement.
	ID   string
	Name string
	// Owner, Address and Fingerprint are empty unless an agent created the node.
	Owner, Address, Fingerprint string

	Running bool
	// State is the substrate's own word, for messages: "exited (1)", "paused".
	State string
	// Netns is the path of a running container's network namespace, if that is on
	// this machine and is not the host's own.
	Netns string
	// Volumes maps a path in a container to the volume there that no bind names.
	Volumes map[string]string
	// Writable lists the host paths and volumes that a container can write to.
	Writable []string
	// Health is starting, healthy or unhealthy for a container with a health check.
	Health string
	// StopGrace, if the caller sets it, is how long Stop waits before it uses force.
	StopGrace time.Duration
	// Image and IPs are for data sources, as far as the substrate knows them.
	Image string
	IPs   []string
}

// Unavailable marks err as a step.ErrMissing without changing its text. It is for a substrate that
// is not installed or not running, which an earlier step may fix.
func Unavailable(err error) error { return unavailable{err} }

type unavailable struct{ error }

func (e unavailable) Unwrap() []error { return []error{e.error, step.ErrMissing} }
