package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/disruption"
	"github.com/hpt-agent/hpt-agent/converge/internal/rollout"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/internal/bucket"
	"github.com/hpt-agent/hpt-agent/internal/transfer"
)

const (
	maxLedgerBytes = 1 << 20
	// ledgerTries bounds what one edit asks of a ledger that many hosts write at once.
	ledgerTries = 6
	ledgerPause = 20 * time.Millisecond
)

// ledgers are the groups' ledgers in the report bucket.
type ledgers struct{ bucket *reportBucket }

// Ledgers returns those in the host's report bucket, or nil if it has none. They have time
// of their own in a run, so that asking for a lease cannot cost the host its report.
func Ledgers(env *runenv.Env) disruption.Bucket {
	if env.Settings.Report.Bucket == "" {
		return nil
	}
	return ledgers{&reportBucket{env: env, url: env.Settings.Report.Bucket, budget: bucketBudget}}
}

// Edit implements disruption.Bucket.
func (l ledgers) Edit(ctx context.Context, group string, edit func(disruption.Ledger) (disruption.Ledger, bool, error)) error {
	key := disruption.LedgerKey(group)
	for try := 1; ; try++ {
		again, err := l.editOnce(ctx, key, edit)
		if !again || try == ledgerTries {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(rand.N(ledgerPause << try)):
		}
	}
}

func (l ledgers) editOnce(ctx context.Context, key string, edit func(disruption.Ledger) (disruption.Ledger, bool, error)) (again bool, err error) {
	var old bucket.Version
	readErr := l.bucket.do(ctx, func(ctx context.Context) (err error) {
		old, err = bucket.Read(ctx, l.bucket.store, key, maxLedgerBytes)
		return err
	})
	// A key that may list only some prefixes is refused a missing object. The write tells which it was.
	if readErr != nil && !errors.Is(readErr, fs.ErrPermission) {
		return false, readErr
	}
	ledger, err := parseLedger(key, old)
	if err != nil {
		return true, err // a server that keeps files may cut a read short that meets a write
	}
	ledger, write, err := edit(ledger)
	if err != nil || !write {
		return false, err
	}
	data, err := json.Marshal(ledger.Successor())
	if err != nil {
		return false, err
	}
	err = l.bucket.do(ctx, func(ctx context.Context) error { return l.bucket.store.Swap(ctx, key, old, data) })
	if errors.Is(err, bucket.ErrConflict) {
		return true, cmp.Or[error](readErr, &transfer.Outage{Cause: fmt.Errorf("other hosts keep changing %s", key)})
	}
	return false, err
}

func parseLedger(key string, read bucket.Version) (disruption.Ledger, error) {
	if read.Key == "" {
		return disruption.Ledger{}, nil
	}
	ledger, err := disruption.ParseLedger(read.Data, read.Modified)
	if err != nil {
		return ledger, fmt.Errorf("cannot read %s: %w", key, err)
	}
	return ledger, nil
}

// leases returns all that are out, by group, and a warning for each ledger that cannot be read.
func (r *reportReader) leases(ctx context.Context) (leases []rollout.Lease, warnings []string) {
	objects, err := r.store.List(ctx, disruption.Prefix, false)
	if errors.Is(err, fs.ErrPermission) {
		return nil, nil // a key that may list only the reports, in a fleet that may have no leases
	} else if err != nil {
		return nil, []string{"cannot list the leases: " + err.Error()}
	}
	for _, object := range objects {
		group, ok := disruption.GroupOf(object.Key)
		if !ok {
			continue
		}
		var ledger disruption.Ledger
		read, err := bucket.Read(ctx, r.store, object.Key, maxLedgerBytes)
		if err == nil {
			ledger, err = parseLedger(object.Key, read)
		}
		if err != nil {
			warnings = append(warnings, fmt.Sprintf("the leases of group %q are not known: %v", group, err))
		}
		for _, holder := range ledger.Holders {
			leases = append(leases, rollout.Lease{Group: group, Host: holder.Host, Since: holder.Since})
		}
	}
	return leases, warnings
}

// Release frees a host's leases, and returns the groups that they were of.
func Release(ctx context.Context, env *runenv.Env, query Query, host string) (groups []string, err error) {
	reader, err := query.open(env)
	if err != nil {
		return nil, err
	}
	objects, err := reader.store.List(ctx, disruption.Prefix, false)
	if err != nil {
		return nil, fmt.Errorf("cannot list the leases in %s: %w", reader.url, err)
	}
	var faults []error
	for _, object := range objects {
		group, ok := disruption.GroupOf(object.Key)
		if !ok {
			continue
		}
		found := false
		all := ledgers{reader.bucket(env)}
		err := all.Edit(ctx, group, func(l disruption.Ledger) (disruption.Ledger, bool, error) {
			l, found = l.Without(host)
			return l, found, nil
		})
		if err != nil {
			faults = append(faults, fmt.Errorf("cannot release %s from group %q: %w", host, group, err))
		} else if found {
			groups = append(groups, group)
		}
	}
	if len(groups)+len(faults) == 0 {
		return nil, fmt.Errorf("cannot release %s: it has no lease in %s; \"hpt-agent fleet\" lists the leases", host, reader.url)
	}
	return groups, errors.Join(faults...)
}
