package fleet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"sync"

	"github.com/hpt-agent/hpt-agent/converge/internal/exports"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/internal/bucket"
	"github.com/hpt-agent/hpt-agent/internal/transfer"
)

// ReadExports has the compiles of the member's command answer exports() from the bucket and
// from what ledger remembers. It connects to nothing.
func (m *Member) ReadExports(ledger state.Ledger) *exports.Reader {
	flags := m.env.Options
	reader := &exports.Reader{Bucket: m.exportBucket(), Now: Now(), Load: ledger.ExportsRead, Confirmed: flags.Prune, Retry: flags.Retry}
	m.env.Exports = reader.Values
	return reader
}

// Excuse keeps the ring from hearing that the revision on offer does not compile.
func (m *Member) Excuse() { m.offered = "" }

// PublishExports tells the bucket what a run has changed in the host's exports. save must
// store its argument for good. It fails only for a host that exports and has no bucket.
func (m *Member) PublishExports(ctx context.Context, last exports.Published, run exports.Run, save func(exports.Published) error) error {
	shared := m.exportBucket()
	if shared == nil && len(run.Declared) > 0 {
		return fmt.Errorf("cannot publish the exports: %w", exports.ErrNoBucket)
	} else if shared == nil {
		return nil
	}
	run.Host, run.Destination = m.host.Name, m.host.Destination
	owed := last.After(run)
	// An object of which the host has no record would never be withdrawn.
	if err := save(owed); err != nil {
		m.env.Warn("cannot publish the exports: " + err.Error())
		return nil
	}
	left, err := owed.Publish(ctx, shared, Now(), run.Good)
	if err := errors.Join(err, save(left)); err != nil {
		m.env.Warn("the report bucket: " + err.Error() + "; a later run makes up for it")
	}
	return nil
}

// exportBucket returns nil if the host has no bucket.
func (m *Member) exportBucket() exports.Bucket {
	b, ok := m.host.Bucket.(*reportBucket)
	if !ok {
		return nil
	}
	return exportBucket(func(ctx context.Context, request storeRequest) error {
		return b.do(ctx, func(ctx context.Context) error { return request(ctx, b.store) })
	})
}

// forgetExports withdraws all that a host exports, and reports whether there was anything.
func forgetExports(ctx context.Context, env *runenv.Env, store bucket.Store, host string) (found bool, err error) {
	names, err := exports.Forget(ctx, unhurried(store), host, Now())
	if errors.Is(err, exports.ErrUnlisted) && errors.Is(err, fs.ErrPermission) {
		// A fleet without exports has no need of that permission.
		env.Options.Notify(fmt.Sprintf("If %s has exports, they stay: %v", host, err))
		return false, nil
	}
	return len(names) > 0, err
}

// WithdrawExport takes a host out of one name, whether or not the bucket still has its value.
func WithdrawExport(ctx context.Context, env *runenv.Env, query Query, host, name string) error {
	reader, err := query.open(env)
	if err != nil {
		return err
	}
	return exports.Withdraw(ctx, unhurried(reader.store), name, host, Now())
}

func unhurried(store bucket.Store) exportBucket {
	return func(ctx context.Context, request storeRequest) error { return request(ctx, store) }
}

type storeRequest func(context.Context, bucket.Store) error

// An exportBucket makes a request, within whatever limits its user has.
type exportBucket func(context.Context, storeRequest) error

var _ exports.Bucket = exportBucket(nil)

// Fetch counts the objects that it reads at once as one request.
func (do exportBucket) Fetch(ctx context.Context, keys ...string) []exports.Fetched {
	all := make([]exports.Fetched, 0, len(keys))
	for batch := range slices.Chunk(keys, reportReaders) {
		var fetched []exports.Fetched
		err := do(ctx, func(ctx context.Context, store bucket.Store) error {
			fetched = fetchAtOnce(ctx, store, batch)
			for _, one := range fetched {
				if transfer.IsOutage(one.Err) || one.Err != nil && ctx.Err() != nil {
					return one.Err
				}
			}
			return nil
		})
		if fetched == nil {
			// It did not open, which must not pass for objects that are missing or closed.
			fetched = slices.Repeat([]exports.Fetched{{Err: errors.New(err.Error())}}, len(batch))
		}
		all = append(all, fetched...)
	}
	return all
}

func fetchAtOnce(ctx context.Context, store bucket.Store, keys []string) []exports.Fetched {
	fetched := make([]exports.Fetched, len(keys))
	var readers sync.WaitGroup
	for i, key := range keys {
		readers.Go(func() {
			body, _, err := store.Get(ctx, key, "")
			if err == nil {
				defer body.Close()
				fetched[i].Data, err = io.ReadAll(io.LimitReader(body, exports.MaxObjectBytes+1))
			}
			fetched[i].Err = err
		})
	}
	readers.Wait()
	return fetched
}

func (do exportBucket) List(ctx context.Context, prefix string) (listed []exports.Listed, err error) {
	err = do(ctx, func(ctx context.Context, store bucket.Store) error {
		objects, err := store.List(ctx, prefix, true)
		for _, object := range objects {
			listed = append(listed, exports.Listed{Key: object.Key, ETag: object.ETag, Size: object.Size, Modified: object.Modified})
		}
		return err
	})
	return listed, err
}

func (do exportBucket) Put(ctx context.Context, key string, data []byte) error {
	return do(ctx, func(ctx context.Context, store bucket.Store) error { return store.Put(ctx, key, data) })
}

func (do exportBucket) Delete(ctx context.Context, key string) error {
	return do(ctx, func(ctx context.Context, store bucket.Store) error { return store.Delete(ctx, key) })
}
