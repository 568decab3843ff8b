package node

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/artifact"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/docker"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
)

const oci = "oci"

// An Image is what nodes are made from.
type Image struct {
	step.Self
	Substrate    step.Reference `hpt:"substrate,required" to:"substrate" doc:"The substrate that uses the image."`
	Kind         string         `hpt:"kind" enum:"oci,qcow2,rootfs" doc:"By default the one that the substrate takes: oci for Docker, qcow2 for libvirt, rootfs for Firecracker."`
	Source       step.Located   `hpt:"source,required" doc:"A registry reference, a URL or a path."`
	Architecture string         `hpt:"architecture" doc:"The guest's architecture, such as amd64 or arm64; by default the host's."`
	GuestFamily  string         `hpt:"guest_family" enum:"linux" default:"linux" doc:"The family of the guest's operating system."`
	SHA256       string         `hpt:"sha256" doc:"The file's digest; for oci, the image ID or the registry's digest."`
	Size         string         `hpt:"size" doc:"The least size of a virtual machine's disk: MiB, or a size such as 10GiB."`

	// cache is a suffix for the download folder, since a node may fetch both a kernel and a disk.
	cache string
}

var (
	_ step.Preparer  = (*Image)(nil)
	_ step.Validator = (*Image)(nil)
)

// An imageSource is what a node's image may refer to.
type imageSource interface{ declared() *Image }

func (i *Image) declared() *Image { return i }

func (i *Image) substrate() driver.Substrate { return substrateOf(i.Substrate) }

func (i *Image) kind() string { return cmp.Or(i.Kind, kindFor(i.substrate().Type)) }

func kindFor(substrate string) string {
	return map[string]string{onDocker: oci, onLibvirt: "qcow2", onFirecracker: "rootfs"}[substrate]
}

// Validate matches the kind with the substrate.
func (i *Image) Validate() error {
	var f problems
	if substrate := i.substrate().Type; substrate != "" && i.kind() != kindFor(substrate) {
		f.add("kind", "%s takes images of kind %s", substrate, kindFor(substrate))
	}
	i.validateReference(&f, "source")
	f.size("size", i.Size)
	i.validateFile(&f)
	return f.err()
}

func (i *Image) validateReference(f *problems, attribute string) {
	if i.kind() != oci || i.isArchive() {
		return
	}
	if err := docker.CheckReference(i.Source.Text); err != nil {
		f.add(attribute, "%v; write NAME[:TAG], or the path of an archive with ./ before it", err)
	}
}

func (i *Image) validateFile(f *problems) {
	if i.Source.Text == "" {
		f.add("source", "it is empty")
	}
	if !slices.Contains([]string{"amd64", "arm64", "386", "arm", "ppc64le", "riscv64", "s390x"}, goArchitecture(cmp.Or(i.Architecture, "amd64"))) {
		f.add("architecture", "%q is not an architecture such as amd64 or arm64", i.Architecture)
	}
	_, err := parseDigest(i.SHA256)
	f.check("sha256", err)
	if len(i.Ignored) > 0 {
		f.add(i.Ignored[0], "ignore_changes has no effect here; have the nodes ignore their image instead")
	}
}

func (i *Image) digest() string {
	digest, _ := parseDigest(i.SHA256)
	return digest
}

// isPinned reports whether the image's content can change only with a commit.
func (i *Image) isPinned(host *step.Host) bool {
	if i.SHA256 != "" || i.kind() == oci && !i.isArchive() {
		return i.SHA256 != ""
	}
	ref, err := resolve(host, &i.Self, i.Source)
	return err == nil && (ref.Origin == content.Repo || ref.SHA256 != "")
}

// isArchive tells the path of an OCI archive from a registry reference.
func (i *Image) isArchive() bool {
	text := i.Source.Text
	return strings.Contains(text, "://") || strings.IndexAny(text, "/.~") == 0 ||
		slices.ContainsFunc([]string{".tar", ".tar.gz", ".tgz", ".tar.xz", ".tar.zst"}, func(suffix string) bool { return strings.HasSuffix(text, suffix) })
}

func (i *Image) file(host *step.Host) (artifact.Cache, error) {
	ref, err := resolve(host, &i.Self, i.Source)
	if err == nil && i.kind() != oci {
		ref, err = ref.WithSHA256(i.digest())
	}
	return artifact.Cache{Host: host, Dir: filepath.Join(resourceDir(host, i.Address), "file"+i.cache), Ref: ref}, err
}

// lookup returns the image. Its ID is empty if it has not been fetched yet.
func (i *Image) lookup(ctx context.Context, host *step.Host) (driver.Image, error) {
	found := driver.Image{Architecture: goArchitecture(cmp.Or(i.Architecture, runtime.GOARCH)), Size: sizeOf(i.Size)}
	if i.kind() == oci {
		image, err := i.lookupOCI(ctx, host)
		if image != nil {
			found.ID = image.ID
		}
		return found, err
	}
	cache, err := i.file(host)
	if err != nil {
		return found, err
	}
	file, err := cache.Lookup(ctx)
	found.ID, found.Path = file.SHA256, file.Path
	return found, err
}

func (i *Image) fetch(ctx context.Context, host *step.Host) error {
	if i.kind() == oci {
		return i.fetchOCI(ctx, host)
	}
	cache, err := i.file(host)
	if err == nil {
		_, err = cache.Fetch(ctx)
	}
	return err
}

// Prepare caches the digest of a local file, so that the file is read only when it changes.
func (i *Image) Prepare(ctx context.Context, host *step.Host, _ step.Memo) error {
	if i.kind() == oci {
		return nil
	}
	cache, err := i.file(host)
	if err != nil {
		return err
	}
	return cache.Refresh(ctx)
}

// Check makes no network request: an image that is present is not fetched again.
func (i *Image) Check(ctx context.Context, host *step.Host, _ step.Turn) (step.Change, error) {
	found, err := i.lookup(ctx, host)
	if err != nil || found.ID != "" {
		return step.Change{}, err
	}
	return step.Change{
		Action: step.Create, Diffs: []step.Diff{{Field: "source", From: "absent", To: i.displaySource(host)}},
		Apply: func(ctx context.Context) error { return i.fetch(ctx, host) },
	}, nil
}

// displaySource returns the source without credentials.
func (i *Image) displaySource(host *step.Host) string {
	if ref, err := resolve(host, &i.Self, i.Source); err == nil && ref.Remote() {
		return host.Secrets.Redact(ref.String())
	}
	return host.Secrets.Redact(i.Source.Text)
}

// An imageRemoval removes the images that the agent fetched. Those that were already there stay.
type imageRemoval struct{ address string }

func pruneImage(orphan step.Orphan) step.Step { return imageRemoval{orphan.Thing.Name} }

func (r imageRemoval) Check(_ context.Context, host *step.Host, _ step.Turn) (step.Change, error) {
	if !hasFiles(host, r.address) {
		return step.Change{}, nil
	}
	return step.Change{
		Action: step.Remove, Diffs: []step.Diff{{Field: "source", From: "present", To: "absent"}},
		Apply: func(ctx context.Context) error { return removeImages(ctx, host, r.address) },
	}, nil
}

// removeImages removes what was fetched for the image at an address, and its record.
func removeImages(ctx context.Context, host *step.Host, address string) error {
	saved, err := loadRecord(host, address)
	if err != nil {
		return err
	}
	if err := saved.removeFetched(ctx, host); err != nil {
		return err
	}
	for _, id := range saved.Fetched {
		if handedOver, err := removeWithRetired(host, id); err != nil {
			return err
		} else if !handedOver {
			host.Warn("image " + id + " stays, because a container uses it or it has another name")
		}
	}
	return os.RemoveAll(resourceDir(host, address))
}
