package statcache

import (
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

func TestWhenACacheExpires(t *testing.T) {
	began := moment{system: "boot", uptime: time.Hour, clock: 500 * time.Hour}
	after := func(uptime, clock time.Duration) moment {
		return moment{system: began.system, uptime: began.uptime + uptime, clock: began.clock + clock}
	}
	for name, test := range map[string]struct {
		now     moment
		expired bool
	}{
		"within the hour":   {after(59*time.Minute, 59*time.Minute), false},
		"an hour later":     {after(time.Hour, time.Hour), true},
		"clock set back":    {after(time.Minute, 59*time.Second), true},
		"clock set forward": {after(time.Minute, 61*time.Second), true},
		"earlier snapshot":  {after(-time.Minute, -time.Minute), true},
		"another boot":      {moment{system: "other", uptime: began.uptime, clock: began.clock}, true},
	} {
		if got := began.expiredAt(test.now); got != test.expired {
			t.Errorf("%s: expired is %t", name, got)
		}
	}
	if !(moment{}).expiredAt(moment{}) {
		t.Error("a cache whose beginning is unknown is trusted")
	}
}

// Newer kernels stamp each write after a stat anew, so coarse ticks have to be simulated.
func TestNoWriteHidesInATickOrBehindTheClock(t *testing.T) {
	for _, tick := range []time.Duration{4 * time.Millisecond, 10 * time.Millisecond, time.Second} {
		random := rand.New(rand.NewPCG(20, uint64(tick)))
		now := moment{system: "boot", clock: 500 * time.Hour}
		cache := &Cache{began: now, sheets: map[string]*Sheet{}}
		content, version, hits := "", Version{Inode: 1}, 0
		for round := range testhost.Rounds(200_000) {
			switch random.IntN(8) {
			case 0, 1:
				content, version.Changed = strconv.Itoa(round), int64(now.clock.Truncate(tick))
			case 2, 3:
				pause := time.Duration(random.Int64N(int64(tick))) * time.Duration(1+random.IntN(2)*int(2*time.Second/tick))
				now.uptime, now.clock = now.uptime+pause, now.clock+pause
			case 4:
				if random.IntN(10) == 0 {
					now.clock = time.Duration(version.Changed)
				}
			default:
				if cache.began.expiredAt(now) {
					cache = &Cache{began: now, sheets: map[string]*Sheet{}}
				}
				if known, found := cache.Sheet("").Get("file", version); found {
					if hits++; known != content {
						t.Fatalf("with ticks of %s, round %d missed a write", tick, round)
					}
				} else if version.isSettled(time.Unix(0, int64(now.clock))) {
					cache.Sheet("").Put("file", version, content)
				}
			}
		}
		if hits == 0 {
			t.Errorf("with ticks of %s, nothing was ever remembered", tick)
		}
	}
}

func TestOnlyEnoughNewsIsWorthSaving(t *testing.T) {
	cache := &Cache{began: moment{system: "boot"}, sheets: map[string]*Sheet{}}
	for i := range 1000 {
		cache.Sheet("").Put(strconv.Itoa(i), Version{Inode: 1}, "value")
	}
	if !cache.WorthSaving() {
		t.Error("a new cache is not saved")
	}
	cache = Decode(string(cache.Encode()))
	if cache.Sheet("").Put("0", Version{Inode: 2, Size: 100}, "other"); cache.WorthSaving() {
		t.Error("one small file has the cache rewritten")
	}
	if cache.Sheet("").Put("1", Version{Inode: 2, Size: 1 << 20}, "other"); !cache.WorthSaving() {
		t.Error("a large file would be read in every run")
	}
}

func TestAnotherProcessAddsOnlyToItsOwnPart(t *testing.T) {
	cache, version := New(), Version{Inode: 1}
	part := cache.Part("its ")
	part.Sheet("its clone").Put("file", version, "value")
	part.Sheet("accounts").Put("file", version, "value")
	cache.Merge("its ", part)
	_, own := cache.Sheet("its clone").Get("file", version)
	if _, other := cache.Sheet("accounts").Get("file", version); !own || other {
		t.Errorf("its own sheet is taken: %t; another: %t", own, other)
	}
}
