package crashtest

import (
	"archive/tar"
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
)

// A view describes each path in the managed folder. An archive's folder counts as one.
type view map[string]string

func (v view) with(more view) view {
	both := maps.Clone(v)
	maps.Copy(both, more)
	return both
}

const folder = "755/"

var (
	untouched = view{"real": folder, "real/file": "644 must stay", "conf.d": folder, "conf.d/local": "644 must stay", "tree": folder}
	bareHost  = untouched.with(view{
		"hosts": "644 first\naddress = 1\nlast\n", "tree/stray": folder, "tree/stray/file": "644 purged", "tree/link": "-> ../real",
	})
	oldHost = bareHost.with(view{
		"conf": "644 old", "conf.d/retired": "644 old", "retired": folder, "retired/file": "644 old", "current": "-> real", "app": folder + "oldold",
	})
	leanHost = untouched.with(view{
		"conf": "600 new", "hosts": "644 first\naddress = 2\nlast\n", "tree/link": folder, "tree/link/file": "644 new",
		"current": "-> elsewhere", "app": folder + "newnew",
	})
	newHost = leanHost.with(view{"conf.d/added": "644 new", "added": folder, "added/file": "644 new"})
)

// revisions names the parts of testdata/revisions.txtar that each is made of.
var revisions = map[string][]string{
	"old":  {"always", "old"},
	"new":  {"always", "new", "added"},
	"lean": {"always", "new"},
	"bad":  {"always", "new", "added", "unhealthy"},
	"late": {"always", "new", "added", "latent"},

	"many-old": {"always", "many-old", "old"},
	"many-new": {"always", "many-new", "old"},
	"many-bad": {"always", "many-new", "old", "unhealthy"},
}

// A story is a run that is stopped, and what is to come of it.
type story struct {
	name string
	// The host has converged to the revision before, if any. The source has during for
	// the run that is stopped, and after from then on.
	before, during, after string
	// That run takes the host from one view toward another, and it ends as the last.
	from, toward, end view
	// status and log are those at the end.
	status, log string
}

var (
	firstRun  = story{"first run", "", "old", "old", bareHost, oldHost, oldHost, "converged", "setup\n"}
	update    = story{"update", "old", "new", "new", oldHost, newHost, newHost, "converged", "setup\nmigrate\n"}
	overtaken = story{"overtaken", "old", "new", "lean", oldHost, newHost, leanHost, "converged", "setup\nmigrate\n"}
	rollback  = story{"rollback", "old", "bad", "bad", oldHost, newHost, oldHost, "rolled_back", "setup\nmigrate\n"}
	// In these two, the revision converges and fails in its probation. The run that is
	// stopped is the one before the failure, or the one after.
	onProbation  = story{"on probation", "old", "late", "late", oldHost, newHost, oldHost, "rolled_back", "setup\nmigrate\n"}
	lateRollback = story{"late rollback", "old", "late", "late", newHost, oldHost, oldHost, "rolled_back", "setup\nmigrate\n"}
)

// In these two, so many neighbouring files change that they are written as a group.
var (
	manyOld, manyNew = withMany("old", hostfs.MinGroup-1), withMany("new", hostfs.MinGroup)

	groupUpdate   = story{"group update", "many-old", "many-new", "many-new", manyOld, manyNew, manyNew, "converged", "setup\n"}
	groupRollback = story{"group rollback", "many-old", "many-bad", "many-bad", manyOld, manyNew, manyOld, "rolled_back", "setup\n"}
)

func withMany(content string, count int) view {
	many := view{"many": folder}
	for i := range count {
		many[fmt.Sprint("many/", i)] = "644 " + content
	}
	return oldHost.with(many)
}

// manySteps returns the part that declares the files of withMany.
func manySteps(content string, count int) txtar.File {
	part := txtar.File{Name: "many-" + content}
	for i := range count {
		part.Data = fmt.Appendf(part.Data, "[[file]]\ndest = 'HOST/many/%d'\ncontent = %q\n", i, content)
		if i == count-1 {
			part.Data = append(part.Data, "notify = 'exec.many'\n"...)
		}
	}
	part.Data = append(part.Data, "[[exec]]\nname = 'many'\ncmd = 'cat HOST/many/* >OUT/many; SYNC'\nrefresh_only = true\n"...)
	return part
}

// publish returns a repository with a tag for each of the story's revisions. edit
// rewrites their configs.
func (s story) publish(t *testing.T, edit *strings.Replacer) *gittest.Repo {
	parts, err := txtar.ParseFile("testdata/revisions.txtar")
	must(t, err)
	parts.Files = slices.Insert(parts.Files, 1, manySteps("old", hostfs.MinGroup-1), manySteps("new", hostfs.MinGroup))
	repo := gittest.New(t)
	for _, revision := range slices.Compact([]string{s.before, s.during, s.after}) {
		if revision == "" {
			continue
		}
		var config []byte
		for _, part := range parts.Files {
			if slices.Contains(revisions[revision], part.Name) {
				config = append(config, part.Data...)
			}
		}
		repo.Git("tag", revision, repo.Commit(map[string]string{
			"site.toml": edit.Replace(string(config)), "tree/link/file": "new", "old.tar": tarOf(t, "old"), "new.tar": tarOf(t, "new"),
		}))
	}
	repo.Push()
	return repo
}

func tarOf(t *testing.T, content string) string {
	var packed bytes.Buffer
	file, archive := &fstest.MapFile{Data: []byte(content), Mode: 0o644}, tar.NewWriter(&packed)
	must(t, archive.AddFS(fstest.MapFS{"a": file, "b": file}))
	must(t, archive.Close())
	return packed.String()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
