package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/rollout"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/internal/bucket"
	"github.com/hpt-agent/hpt-agent/internal/transfer"
)

const (
	// bucketPatience is the longest that a run waits for one request to the report
	// bucket, and bucketBudget for all of them.
	bucketPatience = 5 * time.Second
	bucketBudget   = 15 * time.Second
)

// A reportBucket is the report bucket as one run sees it: once it has been found
// down, it stays so, and costs no more time.
type reportBucket struct {
	env    *runenv.Env
	url    string
	budget time.Duration
	// patience, if set, replaces bucketPatience.
	patience time.Duration

	store bucket.Store
	down  error
}

func (b *reportBucket) do(ctx context.Context, request func(context.Context) error) error {
	if b.store == nil && b.down == nil {
		b.store, b.down = openBucket(b.env, b.url)
	}
	if b.down != nil {
		return b.down
	}
	limited, cancel := context.WithTimeout(ctx, min(cmp.Or(b.patience, bucketPatience), b.budget))
	defer cancel()
	started := time.Now()
	err := request(limited)
	b.budget -= time.Since(started)
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		err = &transfer.Outage{Cause: fmt.Errorf("%s did not answer in time", b.url)}
	}
	if transfer.IsOutage(err) {
		b.down = err
	}
	return err
}

// Marks implements rollout.Bucket.
func (b *reportBucket) Marks(ctx context.Context, ring string) (marks rollout.Marks, err error) {
	err = b.do(ctx, func(ctx context.Context) error {
		objects, err := b.store.List(ctx, rollout.RingPrefix(ring), true)
		if err != nil {
			return err
		}
		entries := make([]rollout.Entry, len(objects))
		for i, object := range objects {
			entries[i] = rollout.Entry{Key: object.Key, Modified: object.Modified}
		}
		marks = rollout.ParseMarks(ring, entries)
		return nil
	})
	return marks, err
}

// Version implements rollout.Bucket.
func (b *reportBucket) Version(ctx context.Context, key string) (version string, err error) {
	err = b.do(ctx, func(ctx context.Context) error {
		body, _, err := b.store.Get(ctx, key, "")
		// A key that may list only some prefixes is refused a missing object. If it
		// may not read at all, each refusal stands until the marks are listed anew.
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
			return nil
		} else if err != nil {
			return err
		}
		defer body.Close()
		text, err := io.ReadAll(io.LimitReader(body, 1024))
		version = string(text)
		return err
	})
	return version, err
}

// Put implements rollout.Bucket.
func (b *reportBucket) Put(ctx context.Context, key string, data []byte) error {
	return b.do(ctx, func(ctx context.Context) error { return b.store.Put(ctx, key, data) })
}

// Delete implements rollout.Bucket.
func (b *reportBucket) Delete(ctx context.Context, key string) error {
	return b.do(ctx, func(ctx context.Context) error { return b.store.Delete(ctx, key) })
}

// openBucket opens s3://BUCKET/PREFIX or file:///FOLDER until env is closed. It connects to nothing.
func openBucket(env *runenv.Env, url string) (bucket.Store, error) {
	s3 := env.Settings.S3
	store, err := bucket.Access{
		Endpoint: s3.Endpoint, Region: s3.Region, InstanceRole: s3.InstanceRole,
		CAFile: env.Settings.Auth.CAFile, Getenv: env.Settings.Getenv, Secrets: env.Secrets,
	}.OpenStore(url)
	if err != nil {
		return nil, err
	}
	env.OnClose(store.Close)
	return store, nil
}
