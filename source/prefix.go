package source

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/bucket"
	"github.com/hpt-agent/hpt-agent/internal/gitrepo"
	"github.com/hpt-agent/hpt-agent/internal/transfer"
)

const (
	prefixTries = 4
	// settleTime is how long a prefix must stay the same, so that the gap between
	// two objects of an upload does not pass for its end.
	settleTime = time.Second
	// listingMetadata lies beside each snapshot of a prefix, and prefixMetadata names the last one.
	listingMetadata = "listing.json"
	prefixMetadata  = "prefix.json"
)

var (
	errEmptyPrefix   = errors.New("there is no object under that prefix; upload the repository, or check the URL")
	errPrefixChanged = errors.New("the prefix keeps changing while it is read; it is tried again at the next run")
)

// A listing is the objects under a prefix, by their paths below it.
type listing map[string]version

// A version tells one content of an object from another.
type version struct {
	ETag string `json:"etag"`
	Size int64  `json:"size"`
	// Modified is set only if the server gives no ETag.
	Modified int64 `json:"modified,omitempty"`
}

func versionOf(object bucket.Object) version {
	if object.ETag == "" {
		return version{Size: object.Size, Modified: object.Modified.Unix()}
	}
	return version{ETag: object.ETag, Size: object.Size}
}

// pullPrefix stores a listing's objects only if the next listing is the same.
func (s *Source) pullPrefix(ctx context.Context, client *bucket.Client) (*gitrepo.Tree, error) {
	objects, revision, err := s.list(ctx, client)
	if err != nil {
		return nil, err
	}
	if tree, err := s.cache.Open(revision); err == nil {
		return tree, nil
	}
	stage, err := s.newStage(client)
	if err != nil {
		return nil, err
	}
	defer stage.close()
	tree, err := s.fetchUntilSettled(ctx, stage, objects, revision)
	if transfer.IsOutage(err) {
		_ = stage.suspend() // at worst, the next pull starts over
	}
	return tree, err
}

func (s *Source) fetchUntilSettled(ctx context.Context, stage *stage, objects listing, revision string) (_ *gitrepo.Tree, err error) {
	for range prefixTries {
		settled := time.After(settleTime)
		fetchErr := stage.fetch(ctx, objects)
		if fetchErr != nil && !errors.Is(fetchErr, errPrefixChanged) {
			return nil, fetchErr
		}
		select {
		case <-ctx.Done():
		case <-settled:
		}
		before := revision
		if objects, revision, err = s.list(ctx, stage.client); err != nil {
			return nil, err
		}
		if fetchErr == nil && revision == before {
			return stage.build(ctx, revision, objects)
		}
	}
	return nil, errPrefixChanged
}

// list also returns the revision, which is a digest of the listing.
func (s *Source) list(ctx context.Context, client *bucket.Client) (listing, string, error) {
	objects, err := client.List(ctx, s.location.Prefix(), true)
	if err != nil {
		return nil, "", err
	}
	found := make(listing, len(objects))
	var size int64
	for _, object := range objects {
		name := strings.TrimPrefix(object.Key, s.location.Prefix())
		if wanted, err := checkPath(name); err != nil {
			return nil, "", err
		} else if !wanted {
			continue
		}
		if size += object.Size; object.Size < 0 || object.Size > maxSize || size > maxSize {
			return nil, "", errTooLarge
		}
		found[name] = versionOf(object)
	}
	return found, found.revision(), found.check()
}

func (l listing) check() error {
	switch {
	case len(l) == 0:
		return errEmptyPrefix
	case len(l) > maxEntries:
		return errTooMany
	}
	for name := range l {
		for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
			if _, isFile := l[folder]; isFile {
				return fmt.Errorf("it holds %q both as an object and as a folder; remove one", folder)
			}
		}
	}
	return nil
}

func (l listing) revision() string {
	digest := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(l)) {
		_, _ = fmt.Fprintf(digest, "%q %q %d %d\n", name, l[name].ETag, l[name].Size, l[name].Modified)
	}
	return hex.EncodeToString(digest.Sum(nil))
}
