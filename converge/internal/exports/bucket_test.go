package exports_test

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/exports"
	"github.com/hpt-agent/hpt-agent/converge/internal/rollout"
)

var errDown = errors.New("the bucket is down")

type requests struct{ gets, lists, puts int }

func (r requests) total() int { return r.gets + r.lists + r.puts }

type object struct {
	exports.Listed
	data []byte
}

// A world is a bucket in memory, which counts requests as S3 bills them, and a clock.
type world struct {
	t       *testing.T
	now     time.Duration
	objects map[string]object
	count   requests
	// fail, if set, may answer a request in the bucket's place.
	fail func(method, key string) error
}

func newWorld(t *testing.T) *world { return &world{t: t, objects: map[string]object{}} }

func (w *world) instant() rollout.Instant { return rollout.Instant{Boot: "boot", Uptime: w.now} }

func (w *world) fault(method, key string) error {
	if w.fail == nil {
		return nil
	}
	return w.fail(method, key)
}

func (w *world) Fetch(_ context.Context, keys ...string) []exports.Fetched {
	fetched := make([]exports.Fetched, len(keys))
	for i, key := range keys {
		w.count.gets++
		found, ok := w.objects[key]
		if fetched[i].Err = w.fault("GET", key); fetched[i].Err == nil && !ok {
			fetched[i].Err = fs.ErrNotExist
		} else if fetched[i].Err == nil {
			fetched[i].Data = found.data
		}
	}
	return fetched
}

func (w *world) List(_ context.Context, prefix string) (listed []exports.Listed, err error) {
	w.count.lists++
	if err := w.fault("LIST", prefix); err != nil {
		return nil, err
	}
	for key, found := range w.objects {
		if strings.HasPrefix(key, prefix) {
			listed = append(listed, found.Listed)
		}
	}
	w.count.lists += max(len(listed)-1, 0) / 1000
	return listed, nil
}

func (w *world) Put(_ context.Context, key string, data []byte) error {
	w.count.puts++
	if err := w.fault("PUT", key); err != nil {
		return err
	}
	listed := exports.Listed{Key: key, ETag: fmt.Sprintf("%.8x", sha256.Sum256(data)), Size: int64(len(data)), Modified: time.Unix(0, 0).Add(w.now)}
	w.objects[key] = object{listed, data}
	return nil
}

func (w *world) Delete(_ context.Context, key string) error {
	delete(w.objects, key)
	return nil
}

// A host keeps what its state would.
type host struct {
	*world
	name      string
	published exports.Published
	memory    exports.Memory
}

func (w *world) host(name string) *host { return &host{world: w, name: name} }

// exporters returns hosts web1, web2 and so on, each of which has published its number as "backend".
func (w *world) exporters(count int) (hosts []*host) {
	for i := 1; i <= count; i++ {
		hosts = append(hosts, w.host(fmt.Sprint("web", i)))
		hosts[i-1].mustExport(fmt.Sprint(i))
	}
	return hosts
}

// export ends a good run in which "backend" has a value or, if that is empty, is not declared.
func (h *host) export(value string) error {
	declared := map[string]string{}
	if value != "" {
		declared["backend"] = value
	}
	return h.finish(exports.Run{Declared: declared, Good: true})
}

func (h *host) mustExport(value string) {
	h.t.Helper()
	if err := h.export(value); err != nil {
		h.t.Fatal(err)
	}
}

func (h *host) finish(run exports.Run) (err error) {
	h.now++
	run.Host = h.name
	h.published, err = h.published.After(run).Publish(h.t.Context(), h.world, h.instant(), run.Good)
	return err
}

// begin starts a run a minute after the last, from memory that has been through the state.
func (h *host) begin() *exports.Reader {
	h.now += time.Minute
	text, err := json.Marshal(h.memory)
	if h.memory = nil; err != nil || json.Unmarshal(text, &h.memory) != nil {
		h.t.Fatal("the memory does not survive JSON")
	}
	return h.reader()
}

func (h *host) reader() *exports.Reader {
	return &exports.Reader{Bucket: h.world, Now: h.instant(), Load: func() exports.Memory { return h.memory }}
}

func (h *host) ask(r *exports.Reader) (exports.Values, error) {
	values, err := r.Values(h.t.Context(), h.name, "backend")
	_ = r.Save(func(memory exports.Memory) error { h.memory = memory; return nil })
	return values, err
}

// want makes a run, and wants its answer, and a text in its notices or else none.
func (h *host) want(answer, notice string) {
	h.t.Helper()
	h.wantOf(h.begin(), answer, notice)
}

func (h *host) wantOf(r *exports.Reader, answer, notice string) {
	h.t.Helper()
	values, err := h.ask(r)
	warnings, failures := r.Notices([]string{"backend"})
	notices := strings.Join(slices.Concat(warnings, failures), "\n")
	if err != nil || show(values) != answer || !strings.Contains(notices, notice) || notice == "" && notices != "" {
		h.t.Fatalf("got %q, %q and %v, want %q and %q", show(values), notices, err, answer, notice)
	}
}

func show(values exports.Values) string {
	var words []string
	for _, host := range slices.Sorted(maps.Keys(values)) {
		words = append(words, host+"="+values[host])
	}
	return strings.Join(words, " ")
}

// spent returns the requests that work makes.
func (w *world) spent(work func()) requests {
	before := w.count
	work()
	return requests{w.count.gets - before.gets, w.count.lists - before.lists, w.count.puts - before.puts}
}
