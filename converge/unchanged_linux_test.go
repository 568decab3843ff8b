package converge

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hpt-agent/hpt-agent/internal/statcache"
	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

// A cachedHost has several copies of one step of each kind that goes by the stat cache.
type cachedHost struct {
	*testing.T
	dir string
	// files are those that the steps read.
	files []string
}

const cachedSteps = `
[[file]]
dest = "HOST/text"
content = "the text"
LENIENT
[[file]]
dest = "HOST/copy"
src = "SRC/plain"
LENIENT
[[directory]]
dest = "HOST/mirror"
src = "SRC/tree"
purge = true
LENIENT
[[archive]]
dest = "HOST/unpacked"
src = "SRC/one.gz"
LENIENT
[[clone]]
dest = "HOST/clone"
url = "ORIGIN"
force = true
LENIENT
[[line]]
dest = "HOST/lines"
line = "one = 1"
create = true
LENIENT
[[line]]
dest = "HOST/lines"
line = "two = 2"
match = "^two"
LENIENT
[[block]]
dest = "HOST/blocks"
name = "HOST"
content = "some lines"
create = true
LENIENT
[[setting]]
dest = "HOST/app.ini"
key = "port"
value = 8080
create = true
LENIENT`

func newCachedHost(t *testing.T, copies int) *cachedHost {
	h := &cachedHost{T: t, dir: t.TempDir()}
	origin := gittest.New(t)
	origin.Commit(map[string]string{"top": "tracked", "deep/er/file": "also tracked"})
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err := packer.Write([]byte("packed"))
	h.must(errors.Join(err, packer.Close()))
	var site string
	for i := range copies {
		host, src := fmt.Sprintf("%s/host/%d", h.dir, i), fmt.Sprintf("%s/src/%d", h.dir, i)
		gittest.Write(t, src, map[string]string{"plain": "a source", "tree/a": "first", "tree/sub/b": "second", "one.gz": packed.String()})
		site += strings.NewReplacer("HOST", host, "SRC", src, "ORIGIN", origin.Bare, "LENIENT", "on_failure = 'continue'\n").Replace(cachedSteps)
		for _, name := range strings.Fields("text copy mirror/a mirror/sub/b clone/top clone/deep/er/file clone/.git/index lines blocks app.ini") {
			h.files = append(h.files, host+"/"+name)
		}
		h.files = append(h.files, src+"/plain", src+"/tree/a", src+"/one.gz")
	}
	gittest.Write(t, h.dir, map[string]string{"config/site.toml": site})
	if report := h.apply(); report.Failed > 0 || report.Error != "" {
		t.Fatalf("%+v", report)
	}
	h.settle()
	probe, err := os.Open(h.files[0])
	h.must(err)
	defer probe.Close()
	if statcache.New().Settle(int(probe.Fd())).IsZero() {
		testhost.Skip(t, "nothing is cached on the file system of "+h.dir)
	}
	h.apply()
	return h
}

func (h *cachedHost) must(err error) {
	h.Helper()
	if err != nil {
		h.Fatal(err)
	}
}

func (h *cachedHost) agent(full bool) *Agent {
	return &Agent{StateDir: h.dir + "/state", Source: h.dir + "/config", Full: full}
}

func (h *cachedHost) apply() *Report {
	return h.agent(false).Apply(h.Context(), h.dir+"/config/site.toml")
}

// plan describes each step that is not converged.
func (h *cachedHost) plan(full bool) (steps []string) {
	report := h.agent(full).Plan(h.Context(), h.dir+"/config/site.toml")
	for _, s := range report.Steps {
		if s.Result != "ok" {
			steps = append(steps, fmt.Sprintln(s.Address, s.Result, s.Action, s.Changes, s.Error))
		}
	}
	return steps
}

// settle waits until every file is old enough to be remembered.
func (h *cachedHost) settle() {
	cache := statcache.New()
	for _, name := range h.files {
		for info, err := os.Lstat(name); err == nil && !cache.MaySettle(statcache.VersionOfInfo(info)); {
			time.Sleep(20 * time.Millisecond)
		}
	}
}

// readBy returns those of the files, apart from the archives, whose content work reads. The
// start of an archive is read to tell it from a placeholder.
func (h *cachedHost) readBy(work func()) (read []string) {
	events, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	h.must(err)
	defer unix.Close(events)
	watched := map[int32]string{}
	for _, name := range h.files {
		watch, err := unix.InotifyAddWatch(events, name, unix.IN_ACCESS|unix.IN_ONESHOT)
		h.must(err)
		watched[int32(watch)] = name
	}
	work()
	for event := make([]byte, unix.SizeofInotifyEvent); ; {
		if _, err := unix.Read(events, event); err != nil {
			return slices.Compact(slices.DeleteFunc(read, func(name string) bool { return strings.HasSuffix(name, ".gz") }))
		}
		read = append(read, watched[int32(event[0])])
	}
}

func (h *cachedHost) cacheVersion() statcache.Version {
	info, err := os.Stat(h.dir + "/state/stat-cache")
	h.must(err)
	return statcache.VersionOfInfo(info)
}

// spoil changes a file in one of the ways that are hard to notice.
func (h *cachedHost) spoil(random *rand.Rand, name string) {
	before, err := os.Lstat(name)
	if err != nil || !before.Mode().IsRegular() || before.Size() == 0 {
		h.must(os.RemoveAll(name))
		return
	}
	data, err := os.ReadFile(name)
	h.must(err)
	at := random.IntN(len(data))
	data[at] ^= 1
	switch random.IntN(7) {
	case 0, 1:
		h.must(os.WriteFile(name, data, 0))
	case 2:
		h.must(errors.Join(os.WriteFile(name+".new", data, before.Mode()), os.Rename(name+".new", name)))
	case 3:
		file, err := os.OpenFile(name, os.O_RDWR, 0)
		h.must(err)
		memory, err := unix.Mmap(int(file.Fd()), 0, len(data), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
		h.must(errors.Join(err, file.Close()))
		memory[at] = data[at]
		h.must(unix.Munmap(memory))
	case 4:
		h.must(os.Chmod(name, before.Mode()^0o100))
	case 5:
		h.must(os.Remove(name))
		return
	}
	h.must(os.Chtimes(name, time.Time{}, before.ModTime()))
}

func TestARunWithTheStatCacheDoesWhatAFullOneWould(t *testing.T) {
	t.Parallel()
	h, random, found := newCachedHost(t, 6), rand.New(rand.NewPCG(20, 2)), 0
	for round := range testhost.Rounds(12) {
		for range 8 {
			h.spoil(random, h.files[random.IntN(len(h.files))])
		}
		cached, full := h.plan(false), h.plan(true)
		if found += len(full); !slices.Equal(cached, full) {
			t.Fatalf("round %d: with the cache:\n%s\nwithout:\n%s", round, cached, full)
		}
		// The other rounds change files again that have just been written and checked.
		if h.apply(); round%4 == 3 {
			h.settle()
			h.apply()
		}
	}
	if found == 0 {
		t.Error("no change was ever found")
	}
}

func TestAnIdleRunReadsNoFileAndAFullOneAll(t *testing.T) {
	t.Parallel()
	h := newCachedHost(t, 1)
	saved := h.cacheVersion()
	if read := h.readBy(func() { h.apply() }); len(read) > 0 || h.cacheVersion() != saved {
		t.Errorf("an idle run rewrote the cache, or read %q", read)
	}
	if read := h.readBy(func() { h.plan(true) }); len(read) != len(h.files)-1 {
		t.Errorf("a full run read only %q", read)
	}

	sealed, err := os.ReadFile(h.dir + "/state/stat-cache")
	h.must(err)
	sealed[len(sealed)/2] ^= 1
	h.must(os.WriteFile(h.dir+"/state/stat-cache", sealed, 0))
	var report *Report
	if read := h.readBy(func() { report = h.apply() }); len(read) != len(h.files)-1 || report.Changed+report.Failed+len(report.Warnings) > 0 {
		t.Errorf("with a damaged cache, a run read %q, and said %+v", read, report)
	}
	if read := h.readBy(func() { h.apply() }); len(read) > 0 {
		t.Errorf("the cache has not healed: a run read %q", read)
	}

	digest := sha256.Sum256([]byte("the text"))
	h.must(filepath.WalkDir(h.dir+"/state", func(name string, _ fs.DirEntry, err error) error {
		if data, _ := os.ReadFile(name); bytes.Contains(data, digest[:]) || bytes.Contains(data, []byte(hex.EncodeToString(digest[:]))) {
			t.Errorf("%s has the plain digest of a file", name)
		}
		return err
	}))
}
