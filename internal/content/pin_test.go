package content

import (
	"errors"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/s3test"
)

func TestMustPinReadsNothingThatCouldChange(t *testing.T) {
	server, repo := s3test.Start(t, "acme"), gittest.New(t)
	server.Put("acme", "dir/motd", "one")
	commit := repo.Commit(map[string]string{"motd": "two"})
	r := bucketRun(t, server, t.TempDir())
	must(t, r.DeclareGit("branch", Git{URL: repo.Bare}))
	must(t, r.DeclareGit("short", Git{URL: repo.Bare, Ref: commit[:12]})) // a branch could have that name
	r.MustPin = true
	for ref, want := range map[Ref]error{
		{Origin: "b", Path: "dir/motd"}: errUnpinnedObject, {Origin: "b", Path: "dir"}: errUnpinnedObject,
		{Origin: "branch", Path: "motd"}: errUnpinnedGit, {Origin: "short", Path: "motd"}: errUnpinnedGit,
	} {
		_, readErr := r.ReadText(t.Context(), ref)
		_, statErr := r.Stat(t.Context(), ref)
		_, globErr := r.Glob(t.Context(), ref)
		for _, err := range []error{r.Validate(ref), readErr, statErr, globErr} {
			if !errors.Is(err, want) {
				t.Errorf("%s gave %v, want %v", ref, err, want)
			}
		}
	}
	wantRequests(t, server, 0)
	must(t, r.DeclareGit("pinned", Git{URL: repo.Bare, Ref: commit}))
	r.wantContent("pinned://motd", "two")
	r.wantContent("b://dir/motd?sha256="+sum("one"), "one")
}
