package steps

import (
	"context"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node"
)

type (
	// NodeStatus describes a container or a virtual machine.
	NodeStatus = node.Status
	// Node gives access to the log and the inside of one.
	Node = node.Handle
)

// ListNodes returns the nodes that the agent has made or imported on the host.
func ListNodes(ctx context.Context, host *step.Host) []NodeStatus { return node.List(ctx, host) }

// OpenNode finds one of them by its address or name.
func OpenNode(ctx context.Context, host *step.Host, name string) (*Node, error) {
	return node.Open(ctx, host, name)
}

// NodesNeedKey reports whether ListNodes and OpenNode need the host's Key.
func NodesNeedKey(host *step.Host) bool { return node.NeedsKey(host) }
