package gittest

import (
	"fmt"
	"strings"
)

// Grow adds count commits to main, each of which changes one of many small
// files, far faster than Commit could. It pushes, and returns the last.
func (r *Repo) Grow(count int) string {
	r.t.Helper()
	var stream strings.Builder
	parent := r.Git("for-each-ref", "--format=%(objectname)", "refs/heads/main")
	for i := range count {
		content := strings.Repeat(fmt.Sprintf("commit %d after %s\n", i, parent), 20)
		fmt.Fprintf(&stream, "commit refs/heads/main\ncommitter test <test@example.com> %d +0000\ndata 5\nGrow\n", 1_700_000_000+i)
		if i == 0 && parent != "" {
			fmt.Fprintf(&stream, "from %s\n", parent)
		}
		fmt.Fprintf(&stream, "M 644 inline files/%d/%d\ndata %d\n%s\n", i%25, i%1000, len(content), content)
	}
	GitWithInput(r.t, r.Work, stream.String(), "fast-import", "--quiet")
	r.Git("reset", "-q", "--hard")
	r.Push()
	return r.Git("rev-parse", "HEAD")
}
