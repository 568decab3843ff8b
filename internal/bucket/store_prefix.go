package bucket

import (
	"cmp"
	"context"
	"crypto/md5"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"path"
	"sync/atomic"
)

// The probe is an object beside those that are swapped, on which the server's
// conditions are tried. Its content never changes.
const (
	probeName = ".probe"
	probeText = "hpt-agent tries conditional writes on this object.\n"
)

// A prefixStore is a Store under a prefix of an S3 bucket.
type prefixStore struct {
	client *Client
	// prefix is empty, or ends in a slash.
	prefix string
	probed atomic.Bool
}

var _ Store = (*prefixStore)(nil)

func (s *prefixStore) Get(ctx context.Context, key, knownETag string) (io.ReadCloser, Object, error) {
	body, object, err := s.client.Get(ctx, s.prefix+key, knownETag)
	if err == nil {
		object.Key = key
	}
	return body, object, err
}

func (s *prefixStore) List(ctx context.Context, prefix string, recursive bool) ([]Object, error) {
	objects, err := s.client.List(ctx, s.prefix+prefix, recursive)
	for i := range objects {
		objects[i].Key = objects[i].Key[min(len(s.prefix), len(objects[i].Key)):]
	}
	return objects, err
}

func (s *prefixStore) Put(ctx context.Context, key string, data []byte) error {
	return s.client.Put(ctx, s.prefix+key, data)
}

func (s *prefixStore) Delete(ctx context.Context, key string) error {
	return s.client.Delete(ctx, s.prefix+key)
}

func (s *prefixStore) Close() { s.client.Close() }

func (s *prefixStore) Swap(ctx context.Context, key string, old Version, data []byte) error {
	probe := path.Join(path.Dir(key), probeName)
	if err := s.proveConditions(ctx, probe); err != nil {
		return err
	}
	// A server that keeps files may send an old body under the ETag of a write that is under
	// way, and swapping that would undo the write. The probe shows whether ETags are digests here.
	if old.ETag != "" && !old.hasDigestETag() {
		if digests, err := s.makesDigestETags(ctx, probe); err != nil || digests {
			return cmp.Or(err, ErrConflict)
		}
	}
	return s.client.putIf(ctx, s.prefix+key, data, old.ETag)
}

// makesDigestETags writes the probe anew before it says yes. An old one may be from before the
// bucket was encrypted with KMS, under which ETags are no digests.
func (s *prefixStore) makesDigestETags(ctx context.Context, probe string) (bool, error) {
	known, err := Read(ctx, s, probe, int64(len(probeText)))
	if err != nil || !known.hasDigestETag() {
		return false, err
	}
	if err := s.Put(ctx, probe, []byte(probeText)); err != nil {
		return false, err
	}
	known, err = Read(ctx, s, probe, int64(len(probeText)))
	return known.hasDigestETag(), err
}

// proveConditions makes two writes that the server must refuse. One that does not know a
// condition makes the write and says nothing.
func (s *prefixStore) proveConditions(ctx context.Context, probe string) error {
	if s.probed.Load() {
		return nil
	}
	write := func(etag string) error { return s.client.putIf(ctx, s.prefix+probe, []byte(probeText), etag) }
	header, err := "If-None-Match", write("")
	if err == nil {
		err = write("") // the first has created the probe
	}
	if errors.Is(err, ErrConflict) {
		header, err = "If-Match", write("00000000000000000000000000000000")
	}
	switch {
	case err == nil:
		return fmt.Errorf("%w: %s ignores %s", ErrUnconditional, s.client.endpoint.Host, header)
	case !errors.Is(err, ErrConflict):
		return err
	}
	s.probed.Store(true)
	return nil
}

func (v Version) hasDigestETag() bool {
	digest := md5.Sum(v.Data)
	return v.ETag == hex.EncodeToString(digest[:])
}
