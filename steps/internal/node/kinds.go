// Package node declares containers and virtual machines, with their images and
// their SSH access, and decides what each needs: to be created, replaced, repaired
// or restarted. A driver does that on the substrate, and package wire connects it.
package node

import (
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/docker"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/firecracker"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/firewall"
)

// ImageKind declares sysbox_image.
func ImageKind() *step.Kind {
	return &step.Kind{
		Name: "sysbox_image", Doc: "An image that nodes are made from.",
		New:      func() step.Declared { return new(Image) },
		Data:     func() step.DataSource { return new(ImageData) },
		Resource: true, Prune: pruneImage,
	}
}

// KernelKind declares sysbox_kernel.
func KernelKind() *step.Kind {
	return &step.Kind{
		Name: "sysbox_kernel", Doc: "A kernel that Firecracker nodes boot.",
		New:      func() step.Declared { return new(Kernel) },
		Resource: true, Prune: pruneImage,
	}
}

// Kind declares sysbox_node, and the substrates.
func Kind() *step.Kind {
	return &step.Kind{
		Name: "sysbox_node", Doc: "A container or a virtual machine on this host.",
		New:      func() step.Declared { return new(Node) },
		Data:     func() step.DataSource { return new(NodeData) },
		Resource: true, Prune: pruneNode, CrossValidate: crossValidate[*Node], Substrates: substrates(), Tidy: tidy,
		Rollback: step.Rollback{Policy: step.HoldsData},
	}
}

// RouterKind declares sysbox_router.
func RouterKind() *step.Kind {
	return &step.Kind{
		Name: "sysbox_router", Doc: "A node that forwards between networks.",
		New:      func() step.Declared { return new(Router) },
		Resource: true, Prune: pruneNode, CrossValidate: crossValidate[*Router],
	}
}

// SSHAccessKind declares sysbox_ssh_access.
func SSHAccessKind() *step.Kind {
	return &step.Kind{
		Name: "sysbox_ssh_access", Doc: "Key-only SSH into a node.",
		New:      func() step.Declared { return new(SSHAccess) },
		Resource: true, Prune: pruneAccess, CrossValidate: crossValidateAccess,
		Rollback: step.Rollback{Policy: step.GrantsAccess},
	}
}

// FirewallKind declares sysbox_firewall, which finds its containers through this package.
func FirewallKind() *step.Kind { return firewall.Kind(locate, archivePolicy) }

// ServeChild does not return if this process stands in for a container's program,
// or stops a Firecracker guest for systemd.
func ServeChild(args []string) {
	docker.ServeGate(args)
	firecracker.ServeStop(args)
}
