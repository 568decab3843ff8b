package rollout

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"
)

var errDown = errors.New("the bucket is down")

// requests counts by what S3 charges for.
type requests struct{ gets, lists, puts, deletes int }

func (r requests) total() int { return r.gets + r.lists + r.puts + r.deletes }

// A memoryBucket is a Bucket in memory, for fleets too large for a real one.
type memoryBucket struct {
	now time.Time
	// fault, if set, is asked before a request is carried out, and for a write after it too.
	fault func() bool

	objects map[string]map[string]time.Time // by RingPrefix
	stamps  map[string]string
	reports map[string][]byte
	parsed  map[string]Marks
	requests
	longestListing int
}

func newMemoryBucket() *memoryBucket {
	return &memoryBucket{
		now: time.Unix(1e9, 0), objects: map[string]map[string]time.Time{},
		stamps: map[string]string{}, reports: map[string][]byte{}, parsed: map[string]Marks{},
	}
}

func (b *memoryBucket) err() error {
	if b.fault != nil && b.fault() {
		return errDown
	}
	return nil
}

func (b *memoryBucket) Marks(_ context.Context, ring string) (Marks, error) {
	b.lists++
	if err := b.err(); err != nil {
		return nil, err
	}
	prefix := RingPrefix(ring)
	if b.parsed[prefix] == nil {
		var entries []Entry
		for _, key := range slices.Sorted(maps.Keys(b.objects[prefix])) {
			entries = append(entries, Entry{key, b.objects[prefix][key]})
		}
		b.parsed[prefix], b.longestListing = ParseMarks(ring, entries), max(b.longestListing, len(entries))
	}
	return b.parsed[prefix], nil
}

func (b *memoryBucket) Version(_ context.Context, key string) (string, error) {
	b.gets++
	if err := b.err(); err != nil {
		return "", err
	}
	return b.stamps[key], nil
}

func (b *memoryBucket) Put(_ context.Context, key string, data []byte) error {
	b.puts++
	if err := b.err(); err != nil {
		return err
	}
	if strings.HasPrefix(key, HostsPrefix) {
		b.reports[key] = data
		return b.err()
	}
	if key == haltName {
		b.stamps[key] = string(data)
		return b.err()
	}
	if b.ringOf(key)[key] = b.now; len(data) > 0 {
		b.stamps[key] = string(data)
	}
	return b.err()
}

func (b *memoryBucket) Delete(_ context.Context, key string) error {
	b.deletes++
	if err := b.err(); err != nil {
		return err
	}
	if delete(b.stamps, key); key != haltName {
		delete(b.ringOf(key), key)
	}
	return b.err()
}

// ringOf returns the objects of the ring that key is in, to be changed.
func (b *memoryBucket) ringOf(key string) map[string]time.Time {
	prefix := RingPrefix(strings.Split(key, "/")[1])
	if delete(b.parsed, prefix); b.objects[prefix] == nil {
		b.objects[prefix] = map[string]time.Time{}
	}
	return b.objects[prefix]
}
