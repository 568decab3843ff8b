package clone

import (
	"bytes"
	"crypto/sha1"
	"errors"
	"io/fs"
	"os"
	"slices"
	"testing"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/index"

	"github.com/hpt-agent/hpt-agent/internal/gitrepo"
	"github.com/hpt-agent/hpt-agent/internal/testing/fuzztest"
)

// checkoutWith returns a checkout that has one more file.
func checkoutWith(t *testing.T, name string, data []byte) *os.Root {
	t.Helper()
	root, err := os.OpenRoot(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = root.Close() })
	if err := errors.Join(root.Mkdir(".git", 0o700), root.WriteFile(name, data, 0o600)); err != nil {
		t.Fatal(err)
	}
	return root
}

func FuzzAttributes(f *testing.F) {
	f.Add([]byte("*.bat text eol=crlf\n\"a b\" -x eol=lf\n/d/**/[a-c]? eol=crlf\n[attr]m eol=crlf\n"), "d/e/a.bat")
	f.Add([]byte("scripts/ eol=lf\n\"a b/\" eol=lf\n"), "scripts/a")
	f.Fuzz(func(t *testing.T, attributes []byte, name string) {
		if !fs.ValidPath(name) {
			return
		}
		if readCRLFRules(checkoutWith(t, ".gitattributes", attributes)).apply(name) && !bytes.Contains(attributes, []byte("eol=crlf")) {
			t.Fatal("it is marked for CRLF")
		}
	})
}

func FuzzIndex(f *testing.F) {
	entries := []gitrepo.Entry{{Path: "a/b", Mode: filemode.Regular}}
	for _, version := range []uint32{2, 4} {
		var file bytes.Buffer
		if err := index.NewEncoder(&file).Encode(&index.Index{Version: version, Entries: []*index.Entry{{Name: "a/b", Mode: filemode.Regular}, {Name: "a/c"}}}); err != nil {
			f.Fatal(err)
		}
		body := file.String()[:file.Len()-sha1.Size]
		f.Add([]byte(body + "TREE\x00\x00\x00\x06\x00-1 0\n"))
		f.Add([]byte(body + "REUC\x00\x00\x00\x08a\x000\x000\x000\x00"))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		sum := sha1.Sum(body)
		repo, err := gitrepo.Open(checkoutWith(t, ".git/index", slices.Concat(body, sum[:])))
		if err != nil {
			t.Fatal(err)
		}
		defer repo.Close()
		fuzztest.Bounded(t, 4<<20, 2000, len(body), func() {
			if len(staged(repo, entries)) == 0 && !bytes.Contains(body, []byte("a/b")) {
				t.Fatal("it passes for the commit's")
			}
		})
	})
}
