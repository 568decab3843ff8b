package node

import (
	"context"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
)

// imageRefs are the image of a node and, on Firecracker, its kernel.
type imageRefs struct {
	image, kernel imageRef
	cmdline       string
}

// An imageRef is an image or a kernel. declared is nil if the node needs none.
type imageRef struct {
	// field is the attribute that names it.
	field    string
	declared *Image
	// implicit is set if it has no resource of its own, so that the node fetches it.
	implicit bool
	// existing is set for a data source, which is never fetched.
	existing bool
	// pinned is set if only a commit can change the content: it has a sha256, or is in the repository.
	pinned bool
	found  driver.Image
}

func (o *imageRefs) each() []*imageRef {
	if o.kernel.declared == nil {
		return []*imageRef{&o.image}
	}
	return []*imageRef{&o.image, &o.kernel}
}

func (n *Node) imageRefs() imageRefs {
	from := imageRefs{image: n.imageRef("image", n.Image, "")}
	if n.substrate().Type != onFirecracker {
		return from
	}
	architecture := from.image.declared.Architecture
	provider := valueOf(n.Provider.Firecracker)
	if provider.Rootfs.Target != nil || provider.Rootfs.Path.Text != "" {
		from.image = n.imageRef("provider.firecracker.rootfs", provider.Rootfs, architecture)
	}
	if n.onlyKernel != nil {
		provider.Kernel.Target = n.onlyKernel
	}
	from.kernel = n.imageRef("provider.firecracker.kernel", provider.Kernel, architecture)
	if kernel, ok := provider.Kernel.Target.(*Kernel); ok {
		from.cmdline = kernel.CmdlineTemplate
	}
	return from
}

func (n *Node) imageRef(field string, reference step.Reference, architecture string) imageRef {
	own := Image{Substrate: n.Substrate, Source: reference.Path, Architecture: architecture}
	existing := false
	switch source := reference.Target.(type) {
	case *ImageData:
		own, existing = *source.declared(), true
	case imageSource:
		return imageRef{field: field, declared: source.declared()}
	}
	own.Self, own.cache = n.Self, "-"+field
	if own.kind() == oci {
		own.Address = ownImageOf(n.Address)
	}
	return imageRef{field: field, declared: &own, implicit: true, existing: existing}
}

// ownImageOf returns the address under which the images that a node has pulled are recorded.
// The node's own record starts afresh with each container.
func ownImageOf(node string) string { return node + " image" }

func (o *imageRefs) lookup(ctx context.Context, host *step.Host) (err error) {
	for _, ref := range o.each() {
		if ref.found, err = ref.declared.lookup(ctx, host); err != nil {
			return err
		}
		ref.pinned = ref.declared.isPinned(host)
	}
	return nil
}

// fetch fetches the implicit images, and any that disappeared after their own step ran.
func (o *imageRefs) fetch(ctx context.Context, host *step.Host) error {
	for _, ref := range o.each() {
		if ref.found.ID != "" {
			continue
		}
		if ref.existing && ref.declared.kind() == oci {
			return step.Missing("image "+ref.declared.displaySource(host), "pull it, or declare it as a resource")
		}
		if err := ref.declared.fetch(ctx, host); err != nil {
			return err
		}
	}
	return o.lookup(ctx, host)
}
