package content

import (
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/s3test"
)

func TestPlaceholdersAreRefusedFromEveryOrigin(t *testing.T) {
	files := map[string]string{
		"plain":   "content",
		"pointer": "version https://git-lfs.github.com/spec/v1\noid sha256:" + sum("big") + "\nsize 3\n",
		"locked":  "\x00GITCRYPT\x00" + strings.Repeat("\x9c", 40),
	}
	server, repo := s3test.Start(t, "acme"), gittest.New(t)
	repo.Commit(files)
	for name, text := range files {
		server.Put("acme", name, text)
	}
	r := newRun(t, repo.Work, t.TempDir())
	must(t, r.DeclareBucket("b", acme(server)))
	must(t, r.DeclareGit("g", Git{URL: repo.Bare}))

	for _, origin := range []string{"repo://", repo.Work + "/", "b://", "g://"} {
		r.wantContent(origin+"plain", "content")
		for name, want := range map[string]string{"pointer": "Git LFS pointer", "locked": "git-crypt"} {
			for _, text := range []string{origin + name, origin + name + "?sha256=" + sum(files[name])} {
				_, openErr := r.read(text)
				_, textErr := r.ReadText(t.Context(), r.ref(text))
				for _, err := range []error{openErr, textErr} {
					if err == nil || !strings.Contains(err.Error(), want) {
						t.Errorf("%s: got the error %v, want one with %q", text, err, want)
					}
				}
			}
		}
	}
}
