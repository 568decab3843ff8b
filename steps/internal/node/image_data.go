package node

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/docker"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
)

// ImageData describes an existing image. Nodes can use it, and it is never fetched or removed.
type ImageData struct {
	step.Self
	Substrate    step.Reference `hpt:"substrate,required" to:"substrate" doc:"The substrate that uses the image."`
	Source       string         `hpt:"source,required" doc:"The name of a Docker image, or the absolute path of a file."`
	Kind         string         `hpt:"kind,computed,optional" enum:"oci,qcow2,rootfs" doc:"The kind that the substrate takes."`
	Architecture string         `hpt:"architecture,computed,optional" doc:"The guest's architecture."`
	GuestFamily  string         `hpt:"guest_family,computed,optional" enum:"linux" doc:"The family of the guest's operating system."`
	SHA256       string         `hpt:"sha256,computed,optional" doc:"The ID of a Docker image. If set, the digest that the image must have."`
	Bytes        int            `hpt:"bytes,computed" doc:"Its size."`

	// unpinned is set if Read, and not the config, gave SHA256 its value.
	unpinned bool
}

var _ step.Validator = (*ImageData)(nil)

func (i *ImageData) declared() *Image {
	image := &Image{
		Self: i.Self, Substrate: i.Substrate, Kind: cmp.Or(i.Kind, kindFor(substrateOf(i.Substrate).Type)),
		Source: step.Located{Text: i.Source}, Architecture: i.Architecture, SHA256: i.SHA256,
	}
	if i.unpinned {
		image.SHA256 = ""
	}
	return image
}

// Validate applies the rules of an image resource, and refuses a source that would need fetching.
func (i *ImageData) Validate() error {
	image := i.declared()
	f := problems{image.Validate()}
	if image.Kind == oci && image.isArchive() || image.Kind != oci && image.Kind != "" && !path.IsAbs(i.Source) {
		f.add("source", "a data source takes the name of a Docker image, or the absolute path of a disk image; to fetch one, use a resource")
	}
	return f.err()
}

// Read asks the engine, or looks at the file.
func (i *ImageData) Read(ctx context.Context) error {
	image := i.declared()
	i.Kind, i.GuestFamily = image.Kind, "linux"
	if i.Kind != oci {
		info, err := os.Stat(i.Source)
		if err == nil {
			i.Bytes = int(info.Size())
		}
		return err
	}
	engine, err := docker.Open(driver.Options{Substrate: image.substrate()})
	if err != nil {
		return err
	}
	defer engine.Close()
	found, err := engine.Image(ctx, i.Source)
	switch {
	case err != nil:
		return err
	case found == nil:
		return fmt.Errorf("the engine has no image %s; pull it, or declare it as a resource", i.Source)
	case i.SHA256 != "" && !found.Has(image.digest()):
		return fmt.Errorf("the ID of image %s is %s, which sha256 does not match", i.Source, found.ID)
	case i.Architecture != "" && goArchitecture(i.Architecture) != found.Architecture:
		return fmt.Errorf("image %s is for %s, not %s", i.Source, found.Architecture, i.Architecture)
	}
	i.unpinned = i.SHA256 == ""
	i.Architecture, i.SHA256, i.Bytes = found.Architecture, cmp.Or(i.SHA256, found.ID), int(found.Size)
	return nil
}
