package exports

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/rollout"
)

const (
	// withdrawalsLast is how long a reader may be away, and still learn of a withdrawal.
	withdrawalsLast = 30 * 24 * time.Hour
	sweptAtOnce     = 100
)

// ErrUnlisted matches the error of a Forget that could not tell what the host exports.
var ErrUnlisted = errors.New("cannot list the exports")

// Withdraw takes a host out of one name, also if the bucket has lost its object.
func Withdraw(ctx context.Context, bucket Bucket, name, host string, now rollout.Instant) error {
	err := cmp.Or(CheckName(name), CheckHost(host))
	if err == nil {
		err = write(ctx, bucket, name, host, "", now)
	}
	if err != nil {
		return fmt.Errorf("cannot withdraw the export %q: %w", name, err)
	}
	return nil
}

// Forget withdraws all that a host exports, and returns the names. It also deletes old
// withdrawals, which would pile up in a fleet whose hosts come and go.
func Forget(ctx context.Context, bucket Bucket, host string, now rollout.Instant) (names []string, err error) {
	objects, err := bucket.List(ctx, Prefix)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnlisted, err)
	}
	var newest time.Time
	var others []Listed
	for _, object := range objects {
		name, exporter, ok := parseKey(object.Key)
		if object.Modified.After(newest) {
			newest = object.Modified
		}
		if ok && exporter != host {
			others = append(others, object)
		} else if ok {
			if err := Withdraw(ctx, bucket, name, host, now); err != nil {
				return nil, err
			}
			names = append(names, name)
		}
	}
	sweep(ctx, bucket, others, newest.Add(-withdrawalsLast))
	return names, nil
}

// sweep leaves what it cannot delete to the next time. A host that comes back at this very
// moment may lose its object, and writes it again within the hour.
func sweep(ctx context.Context, bucket Bucket, objects []Listed, before time.Time) {
	withdrawal, swept := Object(""), 0
	for _, object := range objects {
		if object.Size != int64(len(withdrawal)) || !object.Modified.Before(before) {
			continue
		}
		found := bucket.Fetch(ctx, object.Key)[0]
		if found.Err == nil && bytes.Equal(found.Data, withdrawal) {
			found.Err, swept = bucket.Delete(ctx, object.Key), swept+1
		}
		if swept == sweptAtOnce || found.Err != nil && !errors.Is(found.Err, fs.ErrNotExist) {
			return
		}
	}
}
