package clone

import (
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
)

func TestLineEndsThatGitConvertedAreNoEdit(t *testing.T) {
	s := newSite(t)
	s.repo.Commit(files{".gitattributes": "# eol=crlf\n* text=auto eol=lf\n*.bat text eol=crlf\n", "bin/run.bat": "a\nb\n", "f": "a\n"})
	s.repo.Git("clone", "-q", s.URL, s.Dest)
	s.holds(files{"bin/run.bat": "a\r\nb\r\n"})
	s.converges("")
	commit := s.repo.Commit(files{"g": "new"})
	s.converges(step.Update)
	s.isHealthyAt(commit)
	gittest.Write(t, s.Dest, files{"bin/run.bat": "a\r\nc\r\n", "f": "a\r\n"})
	s.fails("local edits to bin/run.bat, f;")
}
