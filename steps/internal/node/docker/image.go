package docker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/containerd/errdefs"
	"github.com/distribution/reference"
	"github.com/moby/moby/api/types/jsonstream"
	"github.com/moby/moby/client"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

// An Image is one that the engine has.
type Image struct {
	ID           string
	Architecture string
	OS           string
	Size         int64
	// Digests are those by which registries or an archive know it, each as sha256:HEX.
	Digests []string
}

// Has reports whether a digest in hex is the image's ID or another of its digests.
func (i *Image) Has(digest string) bool {
	return i.ID == "sha256:"+digest || slices.Contains(i.Digests, "sha256:"+digest)
}

// CheckReference says why text cannot name an image.
func CheckReference(text string) error {
	_, err := reference.ParseAnyReference(text)
	return err
}

// Image returns the image of that name or ID, or nil.
func (d *Driver) Image(ctx context.Context, name string) (*Image, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	found, err := d.api.ImageInspect(ctx, name)
	var digests []string
	if errdefs.IsNotFound(err) {
		if id := d.readAliases()[name]; id != "" {
			digests = []string{name}
			found, err = d.api.ImageInspect(ctx, id)
		}
	}
	if errdefs.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, d.apiError("inspect image "+name, err)
	}
	image := &Image{ID: found.ID, Architecture: found.Architecture, OS: found.Os, Size: found.Size, Digests: digests}
	for _, known := range found.RepoDigests {
		_, digest, _ := strings.Cut(known, "@")
		image.Digests = append(image.Digests, digest)
	}
	return image, nil
}

// ByDigest returns name with its tag replaced by a digest in hex.
func ByDigest(name, digest string) string {
	if named, err := reference.ParseNormalizedNamed(name); err == nil {
		name = reference.FamiliarName(named)
	}
	return name + "@sha256:" + digest
}

// Pull fetches an image, with the credentials in Docker's config.
func (d *Driver) Pull(ctx context.Context, name, architecture string) error {
	named, err := reference.ParseNormalizedNamed(name)
	if err != nil {
		return fmt.Errorf("cannot pull %s: %w", name, err)
	}
	credentials, err := d.credentials(ctx, reference.Domain(named))
	if err != nil {
		return fmt.Errorf("cannot pull %s: %w", name, err)
	}
	withheld := credentials != "" && !d.confidential
	if withheld {
		credentials = ""
	}
	options := client.ImagePullOptions{RegistryAuth: credentials}
	if architecture != "" { // else the engine's own
		options.Platforms = []ocispec.Platform{{OS: "linux", Architecture: architecture}}
	}
	progress, err := d.api.ImagePull(ctx, name, options)
	if err == nil {
		_, err = readProgress(progress)
	}
	if err != nil && withheld {
		err = fmt.Errorf("%w; the registry's login is not sent to a tcp:// engine without TLS, so set DOCKER_TLS_VERIFY", err)
	}
	if err != nil {
		return d.apiError("pull "+name, err)
	}
	return nil
}

// readProgress reads a progress stream to its end, and returns its lines of text. The engine
// reports a failure as a message in the stream.
func readProgress(progress io.ReadCloser) (lines []string, err error) {
	defer progress.Close()
	for decoder := json.NewDecoder(progress); ; {
		var message jsonstream.Message
		switch err := decoder.Decode(&message); {
		case errors.Is(err, io.EOF):
			return lines, nil
		case err != nil:
			return nil, err
		case message.Error != nil:
			return nil, message.Error
		case message.Stream != "":
			lines = append(lines, strings.TrimSpace(message.Stream))
		}
	}
}

// RemoveImage reports false for an image that stays, because a container uses it
// or it has been given another name.
func (d *Driver) RemoveImage(ctx context.Context, id string) (bool, error) {
	_, err := d.api.ImageRemove(ctx, id, client.ImageRemoveOptions{})
	switch {
	case err == nil || errdefs.IsNotFound(err):
		return true, d.dropAliases(id)
	case errdefs.IsConflict(err):
		return false, nil
	}
	return false, d.apiError("remove image "+id, err)
}
