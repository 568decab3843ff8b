// Package bucket reads S3 buckets: it owns endpoints, the search for keys, and
// errors that a person can act on. It keeps no cache, and does not know what
// the objects are for.
package bucket

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/hpt-agent/hpt-agent/internal/secret"
	"github.com/hpt-agent/hpt-agent/internal/transfer"
)

// ErrNotModified is Get's answer when the object still has the given ETag.
var ErrNotModified = errors.New("the object has not changed")

// A Client reads one bucket. Its errors hold no key. A missing object matches
// fs.ErrNotExist, a refusal fs.ErrPermission, and a server that is down
// satisfies transfer.IsOutage.
type Client struct {
	api  minio.Core
	name string
	keys keys
}

// An Object is one entry of a bucket. Its ETag only serves to notice change.
type Object struct {
	Key  string
	ETag string
	Size int64
}

// New finds the bucket's keys and adds them to secrets. It connects to nothing.
func New(c Config, transport *transfer.Transport, getenv func(string) string, secrets *secret.Known) (*Client, error) {
	endpoint, err := c.Endpoint()
	if err != nil {
		return nil, err
	}
	found, err := findKeys(c, endpoint, getenv)
	if err != nil {
		return nil, err
	}
	// Not the access key: it is often a word such as "admin", and masking that
	// would garble every message. This package never prints it.
	secrets.Add(found.secret)
	secrets.Add(found.token)
	api, err := minio.NewCore(endpoint.Host, &minio.Options{
		Creds:      credentials.NewStaticV4(found.access, found.secret, found.token),
		Secure:     endpoint.Scheme == "https",
		Region:     c.Region,
		Transport:  transport,
		MaxRetries: 1, // the transport retries, and knows when not to
	})
	if err != nil {
		return nil, fmt.Errorf("cannot use %s: %w", endpoint, err)
	}
	return &Client{api: *api, name: c.Name, keys: found}, nil
}

// Get streams an object, unless its ETag is still knownETag.
func (c *Client) Get(ctx context.Context, key, knownETag string) (io.ReadCloser, Object, error) {
	var options minio.GetObjectOptions
	if knownETag != "" {
		options.Set("If-None-Match", `"`+knownETag+`"`)
	}
	body, info, _, err := c.api.GetObject(ctx, c.name, key, options)
	if namesRegion(err) {
		body, info, _, err = c.api.GetObject(ctx, c.name, key, options)
	}
	if minio.ToErrorResponse(err).StatusCode == http.StatusNotModified {
		return nil, Object{}, ErrNotModified
	} else if err != nil {
		return nil, Object{}, c.explain(err)
	}
	return body, Object{Key: key, ETag: info.ETag, Size: info.Size}, nil
}

// List returns all objects whose keys start with prefix, or an error: never a
// part. Unless recursive, it leaves out keys that have a further slash. Keys
// that end in a slash only mark folders, and are left out too.
func (c *Client) List(ctx context.Context, prefix string, recursive bool) ([]Object, error) {
	objects, err := c.list(ctx, prefix, recursive)
	if namesRegion(err) {
		objects, err = c.list(ctx, prefix, recursive)
	}
	if err != nil {
		return nil, c.explain(err)
	}
	return objects, nil
}

func (c *Client) list(ctx context.Context, prefix string, recursive bool) ([]Object, error) {
	var objects []Object
	options := minio.ListObjectsOptions{Prefix: prefix, Recursive: recursive, FetchOwner: new(false)}
	for entry := range c.api.ListObjectsIter(ctx, c.name, options) {
		if entry.Err != nil {
			return nil, entry.Err
		}
		if !strings.HasSuffix(entry.Key, "/") {
			objects = append(objects, Object{Key: entry.Key, ETag: entry.ETag, Size: entry.Size})
		}
	}
	// The iterator ends without an error when the context does.
	return objects, ctx.Err()
}

// namesRegion reports whether err is a refusal from which minio-go may have
// learnt the bucket's region, so that a second try can succeed.
func namesRegion(err error) bool {
	response := minio.ToErrorResponse(err)
	return response.Region != "" && (response.StatusCode == http.StatusBadRequest || response.Code == minio.AccessDenied)
}
