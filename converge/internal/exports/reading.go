package exports

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/rollout"
)

const (
	// relistEvery is for changes that came without a stamp. It counts once for each page of
	// the listing, so that an idle reader's requests do not grow with the fleet.
	relistEvery = 15 * time.Minute
	pageSize    = 1000
	// lossWindow is how long a lost host counts towards a hold, since emptying a bucket takes time.
	lossWindow = time.Hour
	// maxNameBytes limits the objects of one name together.
	maxNameBytes = 6 << 20
)

// A Reading is what a host has last seen of one name in the bucket.
type Reading struct {
	// Answered says that it has been read whole at some time.
	Answered bool `json:"answered,omitempty"`
	// Stamp is as it was before the last listing.
	Stamp    string           `json:"stamp,omitempty"`
	ListedAt rollout.Instant  `json:"listed_at,omitzero"`
	Hosts    map[string]Entry `json:"hosts,omitempty"`
	// Held says that most hosts were lost. Each then stays until it is back or withdrawn.
	Held bool `json:"held,omitempty"`
}

// An Entry is one host's object.
type Entry struct {
	Version string `json:"version,omitempty"`
	// Value is the last that could be read. It is empty after a withdrawal.
	Value string `json:"value,omitempty"`
	// Fault says why the object as it is now cannot be.
	Fault string `json:"fault,omitempty"`
	// Lost is when it vanished without a withdrawal.
	Lost rollout.Instant `json:"lost,omitzero"`
}

func (e Entry) isLost() bool { return e.Lost != rollout.Instant{} }

func (r *Reading) values() Values {
	values := make(Values, len(r.Hosts))
	for host, entry := range r.Hosts {
		if entry.Value != "" && (r.Held || !entry.isLost()) {
			values[host] = entry.Value
		}
	}
	return values
}

func (r *Reading) hostsThat(are func(Entry) bool) (hosts []string) {
	for host, entry := range r.Hosts {
		if are(entry) {
			hosts = append(hosts, host)
		}
	}
	slices.Sort(hosts)
	return hosts
}

// refresh takes one request if nothing has changed, and otherwise a listing and the objects
// that have. It leaves out the asker's own. After an error, what it has read is kept, and
// the next call goes on from there.
func (r *Reading) refresh(ctx context.Context, bucket Bucket, asker, name string, now rollout.Instant) error {
	stamp := bucket.Fetch(ctx, stampKey(name))[0]
	// A key that may list only some prefixes is refused a missing object.
	if stamp.Err != nil && !errors.Is(stamp.Err, fs.ErrNotExist) && !errors.Is(stamp.Err, fs.ErrPermission) {
		return stamp.Err
	}
	stampText := fmt.Sprintf("%.400q", stamp.Data)
	if stampText == r.Stamp && within(relistEvery*time.Duration(1+len(r.Hosts)/pageSize), r.ListedAt, now) {
		return nil
	}
	listed, err := listHosts(ctx, bucket, asker, name)
	if err != nil {
		return err
	}
	// An object that was written since may be that of a host which is refilling an emptied bucket.
	survivors := 0
	for host, object := range listed {
		if entry := r.Hosts[host]; entry.Value != "" && entry.Version == object.version() {
			survivors++
		}
	}
	if err := r.fetchChanged(ctx, bucket, listed); err != nil {
		return err
	}
	r.noteLosses(listed, survivors, now)
	r.Answered, r.Stamp, r.ListedAt = true, stampText, now
	return nil
}

func listHosts(ctx context.Context, bucket Bucket, asker, name string) (map[string]Listed, error) {
	objects, err := bucket.List(ctx, hostsPrefix(name))
	if err != nil {
		return nil, err
	}
	listed, total := make(map[string]Listed, len(objects)), int64(0)
	for _, object := range objects {
		if _, host, ok := parseKey(object.Key); ok && host != asker {
			listed[host] = object
			if object.Size <= MaxObjectBytes {
				total += object.Size
			}
		}
	}
	if total > maxNameBytes {
		return nil, fmt.Errorf("its %d hosts export more than %d MiB together", len(listed), maxNameBytes>>20)
	}
	return listed, nil
}

// fetchChanged takes an object that has gone since the listing out of listed.
func (r *Reading) fetchChanged(ctx context.Context, bucket Bucket, listed map[string]Listed) error {
	if r.Hosts == nil {
		r.Hosts = map[string]Entry{}
	}
	var hosts, keys []string
	for _, host := range slices.Sorted(maps.Keys(listed)) {
		switch object := listed[host]; {
		case r.Hosts[host].Version == object.version() && object.ETag != "":
		case object.Size > MaxObjectBytes:
			r.take(host, object.version(), "", errTooLarge)
		default:
			hosts, keys = append(hosts, host), append(keys, object.Key)
		}
	}
	var failure, refusal error
	refused := 0
	for i, fetched := range bucket.Fetch(ctx, keys...) {
		switch host := hosts[i]; {
		case errors.Is(fetched.Err, fs.ErrNotExist):
			delete(listed, host)
		case errors.Is(fetched.Err, fs.ErrPermission):
			// A writer can encrypt its own object with a key that readers lack.
			refusal, refused = fetched.Err, refused+1
			r.take(host, "", "", errors.New("this host may not read it"))
		case fetched.Err != nil:
			failure = cmp.Or(failure, fetched.Err)
		default:
			value, err := parseObject(fetched.Data)
			r.take(host, listed[host].version(), value, err)
		}
	}
	if 2*refused > len(listed) {
		return refusal
	}
	return failure
}

// take keeps the host's last value if there is a fault.
func (r *Reading) take(host, version, value string, fault error) {
	entry := Entry{Version: version, Value: value}
	if fault != nil {
		entry.Fault = fault.Error()
		if last := r.Hosts[host]; r.Held || !last.isLost() {
			entry.Value = last.Value
		}
	}
	r.Hosts[host] = entry
}

// noteLosses drops the hosts that have vanished, unless they outnumber the survivors.
func (r *Reading) noteLosses(listed map[string]Listed, survivors int, now rollout.Instant) {
	lost := 0
	for host, entry := range r.Hosts {
		_, isListed := listed[host]
		switch {
		case isListed:
		case entry.Value == "" || entry.isLost() && !r.Held && !within(lossWindow, entry.Lost, now):
			delete(r.Hosts, host)
		default:
			r.Hosts[host] = Entry{Value: entry.Value, Lost: cmp.Or(entry.Lost, now)}
			lost++
		}
	}
	r.Held = lost > 0 && (r.Held || lost > survivors)
}

// release is the operator's word that the lost hosts are gone.
func (r *Reading) release() {
	maps.DeleteFunc(r.Hosts, func(_ string, entry Entry) bool { return entry.isLost() })
	r.Held = false
}
