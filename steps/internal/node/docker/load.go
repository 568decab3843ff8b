package docker

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"

	imagespec "github.com/moby/docker-image-spec/specs-go/v1"
	"github.com/moby/moby/api/types/image"
	"github.com/moby/moby/client"
)

// Load takes in what "docker save" wrote. Image then finds it by the digest of
// its config, whatever ID the engine has given it.
func (d *Driver) Load(ctx context.Context, archive io.ReadSeeker) error {
	if err := d.load(ctx, archive); err != nil {
		return d.apiError("load the archive", err)
	}
	return nil
}

func (d *Driver) load(ctx context.Context, archive io.ReadSeeker) error {
	ids, err := ArchiveIDs(archive)
	if err != nil {
		return err
	}
	config, err := archiveConfig(archive, ids[0])
	if err != nil {
		return err
	}
	name, err := d.upload(ctx, archive)
	if err != nil || name == "" || config == nil {
		return err
	}
	loaded, err := d.api.ImageInspect(ctx, name)
	if err != nil || loaded.ID == ids[0] || !isImageOf(config, loaded.InspectResponse) {
		return err
	}
	return d.addAlias(ids[0], loaded.ID)
}

// upload returns the name or the ID under which the engine says it has the image.
func (d *Driver) upload(ctx context.Context, archive io.Reader) (name string, err error) {
	progress, err := d.api.ImageLoad(ctx, archive, client.ImageLoadWithQuiet(true))
	if err != nil {
		return "", err
	}
	lines, err := readProgress(progress)
	for _, line := range lines {
		switch label, rest, _ := strings.Cut(line, ": "); {
		case label == "Loaded image", label == "Loaded image ID":
			name = rest
		case strings.HasPrefix(label, "Error unpacking image"): // containerd's store does not mark it as an error
			return "", errors.New(line)
		}
	}
	return name, err
}

// isImageOf checks that the loaded image matches the config, so that an archive cannot supply one
// image under another's digest. The engine has verified the layer digests.
func isImageOf(config *imagespec.DockerOCIImage, loaded image.InspectResponse) bool {
	var layers []string
	for _, layer := range config.RootFS.DiffIDs {
		layers = append(layers, layer.String())
	}
	// As JSON, a setting that is empty is the same as one that is missing.
	want, wantErr := json.Marshal(config.Config)
	got, gotErr := json.Marshal(loaded.Config)
	return wantErr == nil && gotErr == nil && bytes.Equal(want, got) && slices.Equal(layers, loaded.RootFS.Layers)
}
