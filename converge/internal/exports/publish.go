package exports

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/rollout"
)

// checkEvery is how often a host makes sure that the bucket still has what it published.
const checkEvery = time.Hour

// Published is what a host has told the bucket, or has yet to.
type Published struct {
	// Host and Destination say who has written where.
	Host        string                 `json:"host,omitempty"`
	Destination string                 `json:"destination,omitempty"`
	Names       map[string]Publication `json:"names,omitempty"`
}

// A Publication is that of one name.
type Publication struct {
	// Value is empty for a withdrawal.
	Value string `json:"value,omitempty"`
	// Owed says that the bucket may lack the object, or the stamp that follows it.
	Owed      bool            `json:"owed,omitempty"`
	CheckedAt rollout.Instant `json:"checked_at,omitzero"`
}

// A Run is what a run says of the host's exports.
type Run struct {
	Host, Destination string
	// Declared has the value of each export that is switched on. It is nil if the run
	// says nothing, as when no revision compiled.
	Declared map[string]string
	// Good says that the host converged, and that its checks pass.
	Good bool
}

// After returns what the host owes after a run. A value waits for a good run, and a
// withdrawal does not, so that a commit can take a broken host out.
func (p Published) After(run Run) Published {
	next := Published{Host: run.Host, Destination: run.Destination, Names: map[string]Publication{}}
	moved := p.Host != run.Host || p.Destination != run.Destination
	for name, last := range p.Names {
		if last.Owed = last.Owed || moved; run.Declared != nil && run.Declared[name] == "" {
			last = Publication{Owed: true}
		}
		next.Names[name] = last
	}
	for name, value := range run.Declared {
		if run.Good && next.Names[name].Value != value {
			next.Names[name] = Publication{Value: value, Owed: true}
		}
	}
	if len(next.Names) == 0 {
		return Published{}
	}
	return next
}

// Publish writes what is owed, and returns what is left. The caller has stored p, so
// whatever a kill cuts short is still owed in the next run. good is as in Run.
func (p Published) Publish(ctx context.Context, bucket Bucket, now rollout.Instant, good bool) (Published, error) {
	if err := CheckHost(p.Host); err != nil && len(p.Names) > 0 {
		return p, err
	}
	p.Names = maps.Clone(p.Names)
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(p.Names)) {
		current, err := p.publish(ctx, bucket, name, now, good)
		if p.Names[name] = current; err != nil {
			errs = append(errs, fmt.Errorf("cannot publish the export %q: %w", name, err))
		} else if current.Value == "" {
			delete(p.Names, name)
		}
	}
	if len(p.Names) == 0 {
		p = Published{}
	}
	return p, errors.Join(errs...)
}

func (p Published) publish(ctx context.Context, bucket Bucket, name string, now rollout.Instant, good bool) (Publication, error) {
	current, key := p.Names[name], Key(name, p.Host)
	if !current.Owed && within(checkEvery, current.CheckedAt, now) {
		return current, nil
	}
	if !current.Owed {
		found := bucket.Fetch(ctx, key)[0]
		if found.Err != nil && !errors.Is(found.Err, fs.ErrNotExist) && !errors.Is(found.Err, fs.ErrPermission) {
			return current, found.Err
		}
		// A host that was forgotten comes back only when it is well.
		if bytes.Equal(found.Data, Object(current.Value)) || !good && bytes.Equal(found.Data, Object("")) {
			return Publication{Value: current.Value, CheckedAt: now}, nil
		}
	}
	if err := write(ctx, bucket, name, p.Host, current.Value, now); err != nil {
		return Publication{Value: current.Value, Owed: true}, err
	}
	return Publication{Value: current.Value, CheckedAt: now}, nil
}

// write ends with a stamp that there has never been.
func write(ctx context.Context, bucket Bucket, name, host, value string, now rollout.Instant) error {
	if err := bucket.Put(ctx, Key(name, host), Object(value)); err != nil {
		return err
	}
	return bucket.Put(ctx, stampKey(name), fmt.Appendf(nil, "%s %d %s\n", now.Boot, now.Uptime, host))
}
