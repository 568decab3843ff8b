package node

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/docker"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
)

// ociImages caches image lookups until the host next changes.
type ociImages map[ociLookup]*docker.Image

// An ociLookup is the same for all nodes that name one image of a registry.
type ociLookup struct {
	substrate                  driver.Substrate
	name, sha256, architecture string
}

// lookupOCI returns nil if the engine does not have the image.
func (i *Image) lookupOCI(ctx context.Context, host *step.Host) (*docker.Image, error) {
	seen, _ := step.Table(host, func() (*ociImages, error) { return &ociImages{}, nil })
	key := ociLookup{i.substrate(), i.Source.Text, i.SHA256, i.Architecture}
	if i.isArchive() { // its path may be relative
		key.name = i.Address
	}
	if image, looked := (*seen)[key]; looked {
		return image, nil
	}
	engine, err := engineFor(host, i.substrate())
	if err != nil {
		return nil, err
	}
	names := []string{i.Source.Text}
	switch {
	case i.isArchive() && i.digest() != "":
		names = []string{"sha256:" + i.digest()}
	case i.isArchive():
		if names, err = i.archiveIDs(ctx, host, false); err != nil {
			return nil, err
		}
	case i.digest() != "": // the tag may have moved on
		names = append(names, "sha256:"+i.digest(), docker.ByDigest(i.Source.Text, i.digest()))
	}
	for _, name := range names {
		image, err := engine.Image(ctx, name)
		if err != nil {
			return nil, err
		}
		if image == nil || i.digest() != "" && !image.Has(i.digest()) {
			continue
		}
		if want := goArchitecture(i.Architecture); image.Architecture != want && want != "" {
			return nil, fmt.Errorf("cannot use image %s: it is for %s, not %s; correct architecture, or remove the image", i.displaySource(host), image.Architecture, want)
		}
		(*seen)[key] = image
		return image, nil
	}
	(*seen)[key] = nil
	return nil, nil
}

// openArchive opens the image archive. If it is remote and not cached, the result is nil unless
// fetch is set.
func (i *Image) openArchive(ctx context.Context, host *step.Host, fetch bool) (io.ReadSeekCloser, error) {
	cache, err := i.file(host)
	if err != nil {
		return nil, err
	}
	if cache.Ref.SHA256 == "" && !cache.Ref.Remote() {
		file, err := host.Content.Open(ctx, cache.Ref)
		if errors.Is(err, fs.ErrNotExist) && cache.Ref.Origin == content.Host {
			return nil, step.Missing(cache.Ref.Path, "put it there, or correct the source")
		}
		if seekable, ok := file.(io.ReadSeekCloser); ok || err != nil {
			return seekable, err
		}
		_ = file.Close()
	}
	find := cache.Lookup
	if fetch {
		find = cache.Fetch
	}
	file, err := find(ctx)
	if err != nil || file.Path == "" {
		return nil, err
	}
	return os.Open(file.Path)
}

func (i *Image) archiveIDs(ctx context.Context, host *step.Host, fetch bool) ([]string, error) {
	archive, err := i.openArchive(ctx, host, fetch)
	if err != nil || archive == nil {
		return nil, err
	}
	defer archive.Close()
	ids, err := docker.ArchiveIDs(archive)
	if err != nil {
		return nil, fmt.Errorf("cannot use %s: %w", i.displaySource(host), err)
	}
	return ids, nil
}

// fetchOCI pulls or loads the image. It first removes the unused images of earlier sources, so that
// they do not pile up.
func (i *Image) fetchOCI(ctx context.Context, host *step.Host) error {
	engine, err := engineFor(host, i.substrate())
	if err != nil {
		return err
	}
	saved, err := loadRecord(host, i.Address)
	if err != nil {
		return err
	}
	if err := saved.removeFetched(ctx, host); err != nil {
		host.Warn(err.Error())
	}
	fetch := i.pull
	if i.isArchive() {
		fetch = i.load
	}
	if err := fetch(ctx, host, engine); err != nil {
		return err
	}
	host.InvalidateCache()
	image, err := i.lookupOCI(ctx, host)
	if err != nil || image == nil {
		return err
	}
	if saved.Substrate = store(host, i.substrate()); !slices.Contains(saved.Fetched, image.ID) {
		saved.Fetched = append(saved.Fetched, image.ID)
	}
	return saved.save(host, i.Address)
}

func (i *Image) pull(ctx context.Context, host *step.Host, engine *docker.Driver) error {
	source, digest, architecture := i.Source.Text, i.digest(), goArchitecture(i.Architecture)
	if digest == "" {
		return engine.Pull(ctx, source, architecture)
	}
	// A registry digest can be pulled directly. An image ID can only be checked after the pull.
	if engine.Pull(ctx, docker.ByDigest(source, digest), architecture) == nil {
		return nil
	}
	earlier, err := engine.Image(ctx, source)
	if err == nil {
		err = engine.Pull(ctx, source, architecture)
	}
	if err != nil {
		return err
	}
	image, err := engine.Image(ctx, source)
	if err != nil || image == nil || image.Has(digest) {
		return err
	}
	if earlier == nil {
		_, _ = engine.RemoveImage(ctx, source) // at worst, an unused image stays
	}
	return fmt.Errorf("cannot use image %s: its ID is %s, and neither that nor its digest is sha256:%s; if it was meant to change, update sha256", i.displaySource(host), image.ID, digest)
}

func (i *Image) load(ctx context.Context, host *step.Host, engine *docker.Driver) error {
	ids, err := i.archiveIDs(ctx, host, true)
	if err == nil && i.digest() != "" && !slices.Contains(ids, "sha256:"+i.digest()) {
		err = fmt.Errorf("cannot use %s: the ID of its image is %s, not sha256:%s; if it was meant to change, update sha256", i.displaySource(host), ids[0], i.digest())
	}
	if err != nil {
		if cache, resolveErr := i.file(host); resolveErr == nil {
			_ = os.RemoveAll(cache.Dir) // so that the next try downloads it afresh
		}
		return err
	}
	archive, err := i.openArchive(ctx, host, true)
	if err != nil {
		return err
	}
	defer archive.Close()
	if err := engine.Load(ctx, archive); err != nil || i.digest() == "" {
		return err
	}
	image, err := engine.Image(ctx, "sha256:"+i.digest())
	if err == nil && image == nil && ids[0] != "sha256:"+i.digest() {
		err = fmt.Errorf("cannot use %s: this engine does not know an image by its manifest's digest; set sha256 to its ID, %s", i.displaySource(host), ids[0])
	}
	return err
}

// removeFetched removes the images that the agent fetched and nothing uses.
func (r *record) removeFetched(ctx context.Context, host *step.Host) error {
	substrate, known := r.Substrate.load(host)
	if !known || len(r.Fetched) == 0 {
		return nil
	}
	engine, err := engineFor(host, substrate)
	if err != nil {
		return err
	}
	r.Fetched = slices.DeleteFunc(r.Fetched, func(id string) bool {
		removed, removeErr := engine.RemoveImage(ctx, id)
		err = errors.Join(err, removeErr)
		return removed
	})
	return err
}
