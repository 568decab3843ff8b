package step

import (
	"bytes"
	"testing"
	"unicode/utf8"

	"github.com/hpt-agent/hpt-agent/internal/testing/fuzztest"
)

func FuzzDiff(f *testing.F) {
	f.Add([]byte("a\nb\r\nc"), []byte("a\né\nc\n"))
	f.Fuzz(func(t *testing.T, before, after []byte) {
		var patch string
		fuzztest.Bounded(t, 8<<20, 2000, len(before)+len(after), func() { patch = UnifiedDiff(TextFile{Path: "f", Data: before}, after) })
		if !utf8.ValidString(patch) || patch == "" && !bytes.Equal(before, after) {
			t.Fatalf("the patch is %q", patch)
		}
	})
}
