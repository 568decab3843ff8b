package clone

import (
	"os"
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/statcache"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

func TestAUsersCloneIsReadOnlyWhereItMayHaveChanged(t *testing.T) {
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	s, cache := newSite(t), statcache.New()
	s.repo.Commit(files{"d/f": "1", "g": "2"})
	shell(t, "useradd -m app; mkdir /tmp/site")
	s.User, s.Dest, s.host.FS.StatCache = "app", "/tmp/site/app/clone", cache // a volume, since Docker may keep the rest on FUSE
	s.converges(step.Create)
	index, err := os.Stat(s.Dest + "/.git/index")
	must(t, err)
	for !cache.MaySettle(statcache.VersionOfInfo(index)) {
		time.Sleep(20 * time.Millisecond)
	}
	s.converges("")
	c := &checkout{job: &job{Dest: s.Dest, known: cache}}
	for _, name := range []string{"d/f", "g"} {
		info, err := os.Lstat(s.Dest + "/" + name)
		must(t, err)
		if _, known := c.sheet().Get(name, statcache.VersionOfInfo(info)); !known {
			t.Errorf("the child has not handed back what it learned of %s", name)
		}
	}
	cache.Encode()
	if s.converges(""); cache.HasLearned() {
		t.Error("the child has read the files again")
	}
	shell(t, "cd "+s.Dest+"; cp -p g /tmp/g; printf 3 >g; touch -r /tmp/g g")
	s.fails("local edits to g")
}

func TestClonesOfOneRefShareAPoll(t *testing.T) {
	s := newSite(t)
	s.repo.Commit(files{"f": "1"})
	server := gittest.HTTP(t, s.repo)
	clones := []*Clone{{URL: server.URL, Dest: t.TempDir()}, {URL: server.URL, Dest: t.TempDir()}}
	for _, c := range clones {
		_, err := run(t.Context(), c, s.host)
		must(t, err)
	}
	s.repo.Commit(files{"f": "2"})
	s.host.InvalidateCache()
	for i, c := range clones {
		before := server.Requests()
		change, err := c.Check(t.Context(), s.host, step.Turn{Memo: memo{}})
		if asked := server.Requests() > before; err != nil || change.Action != step.Update || asked != (i == 0) {
			t.Errorf("clone %d: got %q and %v, and asked is %t", i, change.Action, err, asked)
		}
	}
}
