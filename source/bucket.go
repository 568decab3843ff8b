package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/bucket"
	"github.com/hpt-agent/hpt-agent/internal/gitrepo"
	"github.com/hpt-agent/hpt-agent/internal/transfer"
)

const regionMetadata = "region.json"

// What a prefix or an unpacked archive may hold.
const (
	maxEntries = 100_000
	maxSize    = 1 << 30
	maxDepth   = 200
	maxPath    = 4096
)

var (
	errTooMany  = fmt.Errorf("it holds more than %d files", maxEntries)
	errTooLarge = fmt.Errorf("it holds more than %d GiB; keep large files outside the source, and refer to them", maxSize>>30)
)

// A cachedRegion saves each poll the request that asks where the bucket is.
type cachedRegion struct {
	Endpoint, Bucket, Region string
}

func (s *Source) isBucket() bool { return s.location.Bucket != "" }

func (s *Source) isArchive() bool {
	return strings.HasSuffix(s.location.Key, ".tar.gz") || strings.HasSuffix(s.location.Key, ".tgz")
}

func (s *Source) access() bucket.Access {
	s3 := s.options.S3
	return bucket.Access{Endpoint: s3.Endpoint, Region: s3.Region, InstanceRole: s3.InstanceRole, CAFile: s.options.Auth.CAFile, Getenv: s.options.Getenv}
}

func (s *Source) pullBucket(ctx context.Context) (*gitrepo.Tree, error) {
	if s.verifies() && !s.isArchive() {
		return nil, errors.New("[verify] is set, but a prefix cannot be signed; upload one .tar.gz with its .sig")
	}
	access := s.access()
	noted, _ := gitrepo.ReadMetadata[cachedRegion](s.cache, regionMetadata)
	if access.Region != "" || noted.Endpoint != access.Endpoint || noted.Bucket != s.location.Bucket {
		return s.pullFrom(ctx, access)
	}
	access.Region = noted.Region
	tree, err := s.pullFrom(ctx, access)
	// Some servers answer the wrong region as they do a wrong key.
	if errors.Is(err, bucket.ErrRegion) || errors.Is(err, fs.ErrPermission) {
		return s.pullFrom(ctx, s.access())
	}
	return tree, err
}

func (s *Source) pullFrom(ctx context.Context, access bucket.Access) (*gitrepo.Tree, error) {
	client, err := access.Open(s.location.Bucket)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	if access.Region == "" {
		region, err := client.Region(ctx)
		if err != nil {
			return nil, explainOutage(client, err)
		}
		defer func() {
			// Asked again, without a request, as a refusal may have corrected it.
			if latest, err := client.Region(ctx); err == nil {
				region = latest
			}
			_ = gitrepo.WriteMetadata(s.cache, regionMetadata, cachedRegion{access.Endpoint, s.location.Bucket, region}) // it only saves a request
		}()
	}
	pull := s.pullPrefix
	if s.isArchive() {
		pull = s.pullArchive
	}
	tree, err := pull(ctx, client)
	return tree, explainOutage(client, err)
}

func explainOutage(client *bucket.Client, err error) error {
	if transfer.IsOutage(err) {
		return fmt.Errorf("%s is unavailable: %w", client.Server(), err)
	}
	return err
}

// checkPath checks the name of an object or an archive's entry. What lies in a
// .git folder is left out, as it is from a plain folder.
func checkPath(name string) (wanted bool, err error) {
	parts := strings.Split(name, "/")
	if !fs.ValidPath(name) || name == "." || strings.ContainsRune(name, 0) || len(parts) > maxDepth || len(name) > maxPath {
		return false, fmt.Errorf("it holds the forbidden path %.200q", name)
	}
	for _, part := range parts {
		if strings.EqualFold(part, ".git") {
			return false, nil
		}
	}
	return true, nil
}
