package bucket

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"path"

	"github.com/minio/minio-go/v7"
)

// Put writes a small object, in one request.
func (c *Client) Put(ctx context.Context, key string, data []byte) error {
	return c.explain(c.put(ctx, key, data, minio.PutObjectOptions{}))
}

// putIf is Put for an object that still has this ETag or, with none, is missing.
func (c *Client) putIf(ctx context.Context, key string, data []byte, etag string) error {
	var options minio.PutObjectOptions
	if etag == "" {
		options.SetMatchETagExcept("*")
	} else {
		options.SetMatchETag(etag)
	}
	err := c.put(ctx, key, data, options)
	switch response := minio.ToErrorResponse(err); {
	// Amazon answers 409 to the loser of two writes that overlap.
	case response.StatusCode == http.StatusPreconditionFailed, response.StatusCode == http.StatusConflict, response.Code == minio.NoSuchKey:
		return ErrConflict
	case response.StatusCode == http.StatusNotImplemented:
		return fmt.Errorf("%w: %s does not implement them", ErrUnconditional, c.endpoint.Host)
	}
	return c.explain(err)
}

func (c *Client) put(ctx context.Context, key string, data []byte, options minio.PutObjectOptions) error {
	digest := sha256.Sum256(data)
	// The digest is signed in place of chunks, which not every server takes.
	options.DisableContentSha256 = true
	if path.Ext(key) == ".json" {
		options.ContentType = "application/json"
	}
	return c.inRegion(func(api *minio.Core) error {
		_, err := api.PutObject(ctx, c.name, key, bytes.NewReader(data), int64(len(data)), "", hex.EncodeToString(digest[:]), options)
		return err
	})
}

// Delete removes an object. One that is not there is no error.
func (c *Client) Delete(ctx context.Context, key string) error {
	err := c.explain(c.inRegion(func(api *minio.Core) error { return api.RemoveObject(ctx, c.name, key, minio.RemoveObjectOptions{}) }))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
