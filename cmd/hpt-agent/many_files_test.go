package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

// manyFiles is a host whose config has a step for each of many files, 50 to a folder.
type manyFiles struct {
	dir   string
	files int
	repo  *gittest.Repo
	run   []string
}

func newManyFiles(t testing.TB, files int) manyFiles {
	dir, repo := t.TempDir(), gittest.New(t)
	return manyFiles{dir, files, repo, []string{"run", "--once", "--state-dir", dir + "/state", "--source", gittest.HTTP(t, repo).URL}}
}

func (m manyFiles) path(i int) string { return fmt.Sprintf("%s/managed/%d/%d", m.dir, i/50, i) }

// commit gives each file a word, and each step more attributes.
func (m manyFiles) commit(word, attributes string) {
	var config strings.Builder
	for i := range m.files {
		fmt.Fprintf(&config, "[[file]]\ndest = %q\ncontent = %q\n%s\n", m.path(i), strings.Repeat(word+"\n", 200), attributes)
	}
	fmt.Fprintf(&config, "[[exec]]\nname = 'reload'\ncmd = 'echo reload >>%s/log'\nrefresh_only = true\n", m.dir)
	m.repo.Commit(map[string]string{"site.toml": config.String()})
}

func (m manyFiles) command(t testing.TB) string {
	return testhost.Binary(t) + " " + strings.Join(m.run, " ")
}

// count returns how many of the files hold a word.
func (m manyFiles) count(t testing.TB, word string) string {
	return shell(t, "grep -rlx "+word+" "+m.dir+"/managed | wc -l")
}

// syncs makes a run, and returns how many it takes apart from the pull.
func (m manyFiles) syncs(t *testing.T) int {
	const trace = "strace -f -qq -y --seccomp-bpf -e signal=none -e status=successful -e trace=fsync,fdatasync,syncfs,sync -o /tmp/syncs "
	count := int(shellNumber(t, trace+m.command(t)+" >/dev/null; grep -vc /state/source /tmp/syncs"))
	t.Logf("%d syncs for %d files", count, m.files)
	return count
}

func TestAnUpdateOfManyFilesSharesItsSyncs(t *testing.T) {
	if !testhost.Enter(t, testhost.Container, testhost.WithAgent) {
		return
	}
	const files, mostSyncs = 256, 80
	t.Run("file steps", func(t *testing.T) {
		site := newManyFiles(t, files)
		site.commit("old", "")
		succeed(t, site.run...)
		site.commit("new", "notify = 'exec.reload'")
		if site.syncs(t) > mostSyncs {
			t.Errorf("want at most %d", mostSyncs)
		}
		wantOutput(t, "grep -rlx old "+site.dir+"/state/backups | wc -l; cat "+site.dir+"/log", fmt.Sprint(files, "\nreload"))
		if got := site.count(t, "new"); got != fmt.Sprint(files) {
			t.Errorf("%s files are new", got)
		}
	})
	t.Run("a mirror", func(t *testing.T) {
		site := newManyFiles(t, files)
		commit := func(word, more string) {
			tree := map[string]string{"site.toml": fmt.Sprintf("[[directory]]\ndest = '%s/managed'\nsrc = 'tree'\n%s", site.dir, more)}
			for i := range files {
				tree[fmt.Sprintf("tree/%d/%d", i/50, i)] = word
			}
			site.repo.Commit(tree)
		}
		commit("old", "")
		succeed(t, site.run...)
		commit("new", "")
		if site.syncs(t) > mostSyncs {
			t.Errorf("want at most %d", mostSyncs)
		}
		commit("bad", "[[check]]\ncmd = 'false'\nwithin = '0s'")
		if r := agent(t, site.run...); r.Status != "rolled_back" || site.count(t, "new") != fmt.Sprint(files) {
			t.Errorf("want every file back:\n%s", r.stdout)
		}
	})
	t.Run("a failure leaves the later files alone, and the earlier are rolled back", func(t *testing.T) {
		site := newManyFiles(t, 40)
		site.commit("old", "")
		succeed(t, site.run...)
		// Only the write finds out that the name of its hidden copy is taken.
		shell(t, fmt.Sprintf("mkdir -p %s/managed/0/.hpt-$(printf 30 | sha256sum | cut -c-16).tmp/x; chmod -R 777 %[1]s/managed/0/.hpt-*", site.dir))
		later := "stat -c '%i %z' " + site.path(30) + " " + site.path(31) + " " + site.path(39)
		before := shell(t, later)
		site.commit("new", "")
		r := agent(t, site.run...)
		if r.Status != "rolled_back" || len(r.Rollback.Undone) != 30 || site.count(t, "old") != "40" {
			t.Errorf("want 30 files changed and put back:\n%s", r.stdout)
		}
		wantOutput(t, later, before)
	})
}
