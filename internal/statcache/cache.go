// Package statcache remembers what was learned from files, for as long as their device,
// inode, size and change time stay the same. It is how a run reads only what may have
// changed. It knows nothing of what the values mean, or of where the cache is stored.
//
// A value is stored under the version that Settle has returned before the file was read.
// That is the zero Version, under which nothing is stored, whenever the file could still
// change without getting another.
//
// A nil *Cache or *Sheet remembers nothing. Neither is safe for concurrent use.
package statcache

import (
	"strconv"
	"strings"
	"time"
)

const (
	// maxAge is how long a cache is trusted, and so how long a change that leaves no stamp can hide.
	maxAge = time.Hour
	// maxClockStep is less than settleTime, so that a clock cannot go back to a time in the cache.
	maxClockStep = settleTime / 2
)

// A Cache holds a Sheet for each purpose. Values may be secret, or plain digests of
// secrets, so it must be sealed before it is stored.
type Cache struct {
	began  moment
	sheets map[string]*Sheet
	// unsaved is what it would cost, in bytes read, to learn again what is only in memory.
	// savedSize is 0 for a cache that has never been saved.
	unsaved, savedSize int64
}

// A moment says when a cache began. The zero moment is one that cannot be told.
type moment struct {
	// system names the boot, since a disk may have been changed from elsewhere before it, and
	// the program, since another may mean something else by a value.
	system string
	// clock is the time since 1970. Unless it is set, it goes at the pace of uptime.
	uptime, clock time.Duration
}

// New returns an empty cache.
func New() *Cache { return &Cache{began: readMoment(), sheets: map[string]*Sheet{}} }

// Expired reports whether the cache is not to be trusted any more: it is an hour old, or
// the host has booted, the clock has been set or the program has changed since it began.
func (c *Cache) Expired() bool { return c == nil || c.began.expiredAt(readMoment()) }

func (m moment) expiredAt(now moment) bool {
	age := now.uptime - m.uptime
	return m.system == "" || m.system != now.system || age < 0 || age >= maxAge || (now.clock-m.clock-age).Abs() > maxClockStep
}

// ID is the same until the next full run, for a record that is stored elsewhere and must
// not outlast the cache. It is "" if that cannot be told.
func (c *Cache) ID() string {
	if c == nil || c.began.system == "" {
		return ""
	}
	return strconv.FormatInt(int64(c.began.clock), 36)
}

// Sheet returns the one for a purpose.
func (c *Cache) Sheet(purpose string) *Sheet {
	if c == nil {
		return nil
	}
	if c.sheets[purpose] == nil {
		c.sheets[purpose] = &Sheet{cache: c}
	}
	return c.sheets[purpose]
}

// Settle must come between opening a file and reading it. It returns the version under which
// what is read may be stored.
func (c *Cache) Settle(fd int) Version {
	if c == nil {
		return Version{}
	}
	return settle(fd)
}

// MaySettle reports whether a file is old enough for Settle, and so worth opening for that.
func (c *Cache) MaySettle(version Version) bool { return c != nil && version.isSettled(kernelTime()) }

// SettleAt is Settle for a link or a folder, by its name in an open folder.
func (c *Cache) SettleAt(folder int, name string) Version {
	if c == nil {
		return Version{}
	}
	return settleAt(folder, name)
}

// WorthSaving reports whether saving the cache costs less than not having saved it. So a
// file that changes between any two runs does not have each of them rewrite the cache.
func (c *Cache) WorthSaving() bool {
	return c != nil && c.began.system != "" && c.unsaved >= c.savedSize/2
}

// Part returns the sheets whose purposes have a prefix, as a cache for another process.
func (c *Cache) Part(prefix string) *Cache {
	if c == nil {
		return nil
	}
	part := &Cache{sheets: map[string]*Sheet{}}
	for purpose, sheet := range c.sheets {
		if strings.HasPrefix(purpose, prefix) {
			part.sheets[purpose] = sheet
		}
	}
	return part
}

// HasLearned reports whether anything was stored since the cache was saved or decoded.
func (c *Cache) HasLearned() bool { return c != nil && c.unsaved > 0 }

// Merge takes back the Part for a prefix, to which another process has added. That may have
// had fewer rights, so it gets no say in any other sheet.
func (c *Cache) Merge(prefix string, part *Cache) {
	if c == nil || part == nil {
		return
	}
	for purpose, sheet := range part.Part(prefix).sheets {
		c.sheets[purpose], sheet.cache = sheet, c
		c.unsaved += int64(len(sheet.entries)) * entryCost
	}
}
