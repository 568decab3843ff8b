package bucket

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
)

// ErrNotModified is Get's answer when the object still has the given ETag.
var ErrNotModified = errors.New("the object has not changed")

// maxListing keeps a mistaken prefix from filling the memory.
const maxListing = 250_000

// An Object is one entry of a bucket. Its ETag only serves to notice change.
type Object struct {
	Key  string
	ETag string
	Size int64
	// Modified is by the server's clock.
	Modified time.Time
	// Encoding is the Content-Encoding of the body that Get returns.
	Encoding string `json:"-"`
}

// Get streams an object, unless its ETag is still knownETag.
func (c *Client) Get(ctx context.Context, key, knownETag string) (io.ReadCloser, Object, error) {
	var options minio.GetObjectOptions
	if knownETag != "" {
		options.Set("If-None-Match", `"`+knownETag+`"`)
	}
	var body io.ReadCloser
	var info minio.ObjectInfo
	var header http.Header
	err := c.inRegion(func(api *minio.Core) (err error) {
		body, info, header, err = api.GetObject(ctx, c.name, key, options)
		return err
	})
	if minio.ToErrorResponse(err).StatusCode == http.StatusNotModified {
		return nil, Object{}, ErrNotModified
	} else if err != nil {
		return nil, Object{}, c.explain(err)
	}
	return body, Object{Key: key, ETag: info.ETag, Size: info.Size, Modified: info.LastModified, Encoding: header.Get("Content-Encoding")}, nil
}

// Touch asks for the first byte of an object, to learn whether it can be read.
// The answer to a HEAD request would not say why not.
func (c *Client) Touch(ctx context.Context, key string) error {
	var options minio.GetObjectOptions
	options.Set("Range", "bytes=0-0")
	return c.explain(c.inRegion(func(api *minio.Core) error {
		body, _, _, err := api.GetObject(ctx, c.name, key, options)
		if err != nil {
			return err
		}
		return body.Close()
	}))
}

// List returns all objects whose keys start with prefix, or an error: never a
// part. Unless recursive, it leaves out keys that have a further slash. Keys
// that end in a slash only mark folders, and are left out too.
func (c *Client) List(ctx context.Context, prefix string, recursive bool) ([]Object, error) {
	objects, err := c.list(ctx, minio.ListObjectsOptions{Prefix: prefix, Recursive: recursive}, maxListing+1)
	if len(objects) > maxListing {
		return nil, fmt.Errorf("bucket %q has more than %d objects under %q; name a narrower prefix", c.name, maxListing, prefix)
	}
	return objects, err
}

// HasAny reports whether List would find an object, at any depth.
func (c *Client) HasAny(ctx context.Context, prefix string) (bool, error) {
	const page = 16 // room for a few keys that only mark folders
	objects, err := c.list(ctx, minio.ListObjectsOptions{Prefix: prefix, Recursive: true, MaxKeys: page}, 1)
	return len(objects) > 0, err
}

func (c *Client) list(ctx context.Context, options minio.ListObjectsOptions, limit int) ([]Object, error) {
	var objects []Object
	options.FetchOwner = new(false)
	err := c.inRegion(func(api *minio.Core) error {
		objects = nil
		for entry := range api.ListObjectsIter(ctx, c.name, options) {
			if entry.Err != nil {
				return entry.Err
			}
			if !strings.HasSuffix(entry.Key, "/") {
				objects = append(objects, Object{Key: entry.Key, ETag: entry.ETag, Size: entry.Size, Modified: entry.LastModified})
			}
			if len(objects) == limit {
				break
			}
		}
		// The iterator ends without an error when the context does.
		return ctx.Err()
	})
	if err != nil {
		return nil, c.explain(err)
	}
	return objects, nil
}
