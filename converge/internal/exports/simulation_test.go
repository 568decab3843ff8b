package exports_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/exports"
)

// A fleet has hosts that each export one value, and a load balancer that reads them all. Everyone runs
// once a minute, but a writer's run is only simulated if it has something to do.
type fleet struct {
	*world
	random   *rand.Rand
	writers  []*host
	balancer *host
	// declared is each writer's value, and due the writers that must run in this minute.
	declared map[*host]string
	due      []*host
	minute   int
	// The requests so far, and the most of one reader's run.
	writing, reading requests
	most             int
}

func newFleet(t *testing.T, seed uint64, writers int) *fleet {
	f := &fleet{world: newWorld(t), random: rand.New(rand.NewPCG(seed, 0)), declared: map[*host]string{}}
	for i := range writers {
		h := f.host(fmt.Sprintf("web%05d", i))
		f.now = time.Duration(i) * time.Hour / time.Duration(writers)
		f.writers, f.declared[h] = append(f.writers, h), fmt.Sprintf(`"10.0.%d.%d"`, i/256, i%256)
		h.mustExport(f.declared[h])
	}
	f.balancer = f.host("lb")
	f.tick()
	f.writing, f.reading, f.most = requests{}, requests{}, 0
	return f
}

func (r *requests) add(more requests) {
	r.gets, r.lists, r.puts = r.gets+more.gets, r.lists+more.lists, r.puts+more.puts
}

// change has a writer take a new value, stop exporting or begin again.
func (f *fleet) change() {
	h := f.writers[f.random.IntN(len(f.writers))]
	if f.declared[h] = fmt.Sprint(f.random.Uint32()); f.random.IntN(4) == 0 {
		f.declared[h] = ""
	}
	f.due = append(f.due, h)
}

// tick is one minute. It returns the reader's answer.
func (f *fleet) tick() (answer exports.Values) {
	f.minute++
	f.now += time.Minute
	due := f.due
	f.due = nil
	for i := f.minute % 20; i < len(f.writers); i += 20 {
		due = append(due, f.writers[i]) // its hourly check may be due
	}
	f.writing.add(f.spent(func() {
		for _, h := range due {
			if h.export(f.declared[h]) != nil && !slices.Contains(f.due, h) {
				f.due = append(f.due, h)
			}
		}
	}))
	var err error
	spent := f.spent(func() { answer, err = f.balancer.ask(f.balancer.reader()) })
	if err != nil {
		f.t.Fatal(err)
	}
	f.reading.add(spent)
	f.most = max(f.most, spent.total())
	return answer
}

func (f *fleet) truth() exports.Values {
	values := make(exports.Values, len(f.declared))
	for h, value := range f.declared {
		if value != "" {
			values[h.name] = value
		}
	}
	return values
}

// logDay scales the requests to a day, at $0.0004 for 1,000 GETs and $0.005 for 1,000 others.
func (f *fleet) logDay(minutes int) {
	for _, role := range []struct {
		name  string
		spent requests
		hosts int
	}{{"writer", f.writing, len(f.writers)}, {"reader", f.reading, 1}} {
		scale := 1440 / float64(minutes*role.hosts)
		gets, lists, puts := scale*float64(role.spent.gets), scale*float64(role.spent.lists), scale*float64(role.spent.puts)
		f.t.Logf("%d exporters: a %s makes %.1f GETs, %.0f LISTs and %.2f PUTs a day, for $%.4f per 1,000 such hosts",
			len(f.writers), role.name, gets, lists, puts, 0.0004*gets+0.005*(lists+puts))
	}
}

func TestIdleRequestsDoNotGrowWithTenThousandHosts(t *testing.T) {
	const minutes = 330
	for _, size := range []int{100, 10_000} {
		f := newFleet(t, 1, size)
		for range minutes {
			f.tick()
		}
		f.logDay(minutes)
		if f.reading.gets != minutes || f.reading.lists > minutes/15 || f.reading.puts > 0 {
			t.Errorf("%d hosts: %d runs of the reader took %+v", size, minutes, f.reading)
		}
		if f.writing.gets > 6*size || f.writing.lists+f.writing.puts > 0 {
			t.Errorf("%d hosts: the writers took %+v in under six hours", size, f.writing)
		}
	}
}

func TestTenThousandHostsAreSeenWithinOneRun(t *testing.T) {
	const minutes = 60
	f := newFleet(t, 2, 10_000)
	for range minutes {
		f.change()
		if answer := f.tick(); !maps.Equal(answer, f.truth()) {
			t.Fatalf("minute %d: the reader has %d hosts, and lacks a change", f.minute, len(answer))
		}
	}
	f.logDay(minutes)
	if f.most > 12 {
		t.Errorf("one change cost a reader %d requests, want a stamp, ten pages and the object", f.most)
	}
}

func TestTenThousandHostsThroughOutagesAndAnEmptiedBucket(t *testing.T) {
	f := newFleet(t, 3, 10_000)
	steady := f.truth()
	flaky := func(method, _ string) error {
		if method != "GET" && f.random.IntN(10) == 0 {
			return errDown // for a writer, also a kill between its two requests
		}
		return nil
	}
	for minute := range 110 {
		switch f.fail = flaky; {
		case minute >= 5 && minute < 10:
			f.fail = func(_, _ string) error { return errDown }
		case minute == 15:
			clear(f.objects)
		}
		f.change()
		delete(steady, f.due[len(f.due)-1].name)
		answer := f.tick()
		for host, value := range steady {
			if answer[host] != value {
				t.Fatalf("minute %d: %s never changed, but the reader has %q for it", minute, host, answer[host])
			}
		}
	}
	f.fail = nil
	answer, truth := f.tick(), f.truth()
	// Only a withdrawal that was deleted before the reader saw it is left for the operator.
	reading := f.balancer.memory["backend"].Reading
	maps.DeleteFunc(answer, func(host, _ string) bool { return truth[host] == "" && reading.Hosts[host].Version == "" })
	if !maps.Equal(answer, truth) {
		t.Errorf("the reader ends with %d hosts, want %d", len(answer), len(truth))
	}
}
