// Package exports decides how hosts share values through the report bucket: what a host
// writes, what it asks for, and which values its config gets. It is pure. It reads no
// clock and no file, and reaches the bucket only through Bucket.
//
// Each name has an object for each host, and a stamp that changes after any of them has:
//
//	exports/NAME/hosts/HOST.json
//	exports/NAME/stamp
//
// A host that stops exporting leaves a withdrawal in its object. So a reader can tell
// a host that was taken out from one whose object was lost.
package exports

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/rollout"
)

// Prefix starts every key of this package.
const Prefix = "exports/"

// A Bucket is the report bucket. A missing object is an error that matches fs.ErrNotExist,
// and a refusal one that matches fs.ErrPermission.
type Bucket interface {
	// Fetch gives one result for each key. It may cut an object off after MaxObjectBytes + 1.
	Fetch(ctx context.Context, keys ...string) []Fetched
	// List returns all objects under a prefix, at any depth, or an error: never a part.
	List(ctx context.Context, prefix string) ([]Listed, error)
	Put(ctx context.Context, key string, data []byte) error
	Delete(ctx context.Context, key string) error
}

// Fetched is an object's content, or why it cannot be had.
type Fetched struct {
	Data []byte
	Err  error
}

// Listed is one object in a listing.
type Listed struct {
	Key, ETag string
	Size      int64
	// Modified is by the bucket's clock.
	Modified time.Time
}

// version has the time too, since a value that comes back has its old ETag again.
func (l Listed) version() string { return fmt.Sprintf("%s %d", l.ETag, l.Modified.Unix()) }

var (
	namePattern = regexp.MustCompile(`^[A-Za-z0-9_][\w-]*$`)
	hostPattern = regexp.MustCompile(`^[A-Za-z0-9_][\w.-]*$`)
)

// CheckName keeps to what is safe in the key of an object.
func CheckName(name string) error {
	if !namePattern.MatchString(name) || len(name) > 64 {
		return fmt.Errorf("%q cannot name an export; use up to 64 letters, digits, dashes and underscores", name)
	}
	return nil
}

// CheckHost keeps to names that are safe in a path, and in another program's config.
func CheckHost(host string) error {
	if !hostPattern.MatchString(host) || len(host) > 250 {
		return fmt.Errorf("a host called %q cannot export; its name may have only letters, digits, dots, dashes and underscores", host)
	}
	return nil
}

func hostsPrefix(name string) string { return Prefix + name + "/hosts/" }

// Key returns that of a host's object.
func Key(name, host string) string { return hostsPrefix(name) + host + ".json" }

func stampKey(name string) string { return Prefix + name + "/stamp" }

// parseKey is the inverse of Key.
func parseKey(key string) (name, host string, ok bool) {
	name, rest, _ := strings.Cut(strings.TrimPrefix(key, Prefix), "/")
	host = strings.TrimSuffix(strings.TrimPrefix(rest, "hosts/"), ".json")
	return name, host, CheckName(name) == nil && CheckHost(host) == nil && Key(name, host) == key
}

// within reports whether less than limit has passed. After a reboot that cannot be told.
func within(limit time.Duration, then, now rollout.Instant) bool {
	return then.Boot != "" && then.Boot == now.Boot && then.Uptime <= now.Uptime && now.Uptime-then.Uptime < limit
}
