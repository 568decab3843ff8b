package exports

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/rollout"
)

// ErrNoBucket is why a host without a report bucket neither reads nor publishes.
var ErrNoBucket = errors.New("this host has no report bucket; set bucket under [report] in its agent config")

// Memory is what a host keeps of the names that it reads, by name.
type Memory map[string]*Remembered

// Remembered is that of one name.
type Remembered struct {
	Reading
	Trial
}

// A Reader answers exports() for one run. It asks the bucket once for each name, so all
// compiles of the run agree. It is safe for concurrent use.
type Reader struct {
	// Bucket is nil if the host has none.
	Bucket Bucket
	Now    rollout.Instant
	// Load returns what the last run saved. It is called at most once.
	Load func() Memory
	// Confirmed is the operator's word that lost hosts are gone, and Retry their wish to try
	// the refused changes again.
	Confirmed, Retry bool

	mu     sync.Mutex
	memory Memory
	view   View
	// asked has the names of this run, each with the reason why it could not be refreshed, if any.
	asked map[string]error
}

// Values returns what the hosts other than asker export under name. While the bucket cannot
// be read, that is the last answer. If there has never been one, it is an error.
func (r *Reader) Values(ctx context.Context, asker, name string) (Values, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.load()
	if _, asked := r.asked[name]; !asked {
		err := r.refresh(ctx, asker, name)
		if ctx.Err() != nil {
			return nil, context.Cause(ctx) // it says nothing of the bucket
		}
		r.asked[name] = err
	}
	if !r.memory[name].Answered {
		return nil, fmt.Errorf("cannot read the export %q, and this host has no earlier answer: %w", name, r.asked[name])
	}
	return r.valuesIn(r.view, name), nil
}

func (r *Reader) load() {
	if r.memory == nil {
		r.asked, r.memory = map[string]error{}, Memory{}
		maps.Copy(r.memory, r.Load())
	}
}

func (r *Reader) refresh(ctx context.Context, asker, name string) error {
	if r.memory[name] == nil {
		r.memory[name] = &Remembered{}
	}
	known := r.memory[name]
	if r.Retry {
		known.Refused = nil
	}
	if r.Bucket == nil {
		return ErrNoBucket
	}
	if r.Confirmed {
		known.ListedAt = rollout.Instant{} // a host may be back that wrote no stamp
	}
	err := known.refresh(ctx, r.Bucket, asker, name, r.Now)
	if err == nil && r.Confirmed {
		known.release()
	}
	return err
}

func (r *Reader) valuesIn(view View, name string) Values {
	known := r.memory[name]
	return known.Trial.values(view, known.Reading.values(), r.Now)
}

// answered returns the names of this run that have an answer.
func (r *Reader) answered() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.asked)), func(name string) bool { return !r.memory[name].Answered })
}

// View returns the one that Values gives. It starts as Usual.
func (r *Reader) View() View {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.view
}

// Differs reports whether a view would change an answer of this run.
func (r *Reader) Differs(view View) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return view != r.view && slices.ContainsFunc(r.answered(), func(name string) bool {
		return !maps.Equal(r.valuesIn(view, name), r.valuesIn(r.view, name))
	})
}

// OnlyLacks reports whether the present view differs from an earlier one only by hosts that have left.
func (r *Reader) OnlyLacks(earlier View) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return !slices.ContainsFunc(r.answered(), func(name string) bool {
		present := r.valuesIn(r.view, name)
		return slices.ContainsFunc(present.differing(r.valuesIn(earlier, name)), func(host string) bool { return present[host] != "" })
	})
}

// Switch has Values give another view from now on.
func (r *Reader) Switch(view View) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.view = view
}

// Blame records that the host failed with one view, and works with the present one. The
// changes between them are held for at least wait.
func (r *Reader) Blame(failing View, reason string, wait time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	wait = max(wait, time.Nanosecond) // until the next run
	for _, name := range r.answered() {
		known := r.memory[name]
		known.refuse(r.valuesIn(failing, name), r.valuesIn(r.view, name), reason, wait, r.Now)
		known.Excused = known.Excused || r.view == Before
	}
}

// Accept records that a whole run has ended with the present view of some names.
func (r *Reader) Accept(names []string, revision Standing) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, name := range names {
		if known := r.memory[name]; known != nil {
			known.accept(r.valuesIn(r.view, name), known.Reading.values(), revision)
		}
	}
}

// Unanswered reports whether a compile has asked for a name that has never had an answer.
func (r *Reader) Unanswered() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.answered()) < len(r.asked)
}

// Notices returns what the operator must know of some names. A failure lasts until someone
// acts or the fleet mends itself.
func (r *Reader) Notices(names []string) (warnings, failures []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, name := range names {
		known := r.memory[name]
		if known == nil {
			continue
		}
		if err := r.asked[name]; err != nil {
			warnings = append(warnings, fmt.Sprintf("cannot read the export %q, so the last answer stands: %v", name, err))
		}
		if hosts := known.hostsThat(func(e Entry) bool { return e.Fault != "" }); hosts != nil {
			warnings = append(warnings, fmt.Sprintf("cannot read the export %q of %s, so any earlier value stands: %s", name, some(hosts), known.Hosts[hosts[0]].Fault))
		}
		if known.Held {
			failures = append(failures, fmt.Sprintf("the export %q is held: most of its hosts vanished from the bucket without being withdrawn, so the last value stays for %s. "+
				"A host that still runs is back within an hour; for one that is gone, run \"hpt-agent fleet forget HOST --export %[1]s\", "+
				"or confirm the loss of all with \"hpt-agent run --once --prune\"", name, some(known.hostsThat(Entry.isLost))))
		}
		if hosts := slices.Sorted(maps.Keys(known.Refused)); hosts != nil {
			failures = append(failures, fmt.Sprintf("the change to the export %q by %s is held, since this host fails with it and works without: %s. "+
				"It is tried again later, or by \"hpt-agent run --once --retry\"", name, some(hosts), known.Refused[hosts[0]].Reason))
		}
	}
	return warnings, failures
}

func some(hosts []string) string {
	const most = 5
	if len(hosts) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(hosts[:most], ", "), len(hosts)-most)
	}
	return strings.Join(hosts, ", ")
}

// ForgetUnasked drops the names that no compile of this run has read.
func (r *Reader) ForgetUnasked() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.load()
	maps.DeleteFunc(r.memory, func(name string, _ *Remembered) bool {
		_, asked := r.asked[name]
		return !asked
	})
}

// Save hands store what the next run is to load, unless nothing was loaded.
func (r *Reader) Save(store func(Memory) error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.memory == nil {
		return nil
	}
	return store(r.memory)
}

// Last returns the values that a host has last had under name, or nil if there are none.
func (m Memory) Last(name string) Values {
	if known := m[name]; known != nil && known.Answered {
		return known.Trial.values(Used, known.Reading.values(), rollout.Instant{})
	}
	return nil
}
