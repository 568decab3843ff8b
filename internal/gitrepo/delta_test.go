package gitrepo

import (
	"bytes"
	"io"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
)

// When this fails after an upgrade, see whether go-git can take applyDelta's job.
func TestGoGitMisplacesACopyAfterABackwardOne(t *testing.T) {
	const base, want = "0123456789", "450189"
	delta := []byte{10, 6, 0x91, 4, 2, 0x91, 0, 2, 0x91, 8, 2}
	ours, err := applyDelta(nil, &spool{size: 10, data: []byte(base)}, &spool{size: int64(len(delta)), data: delta})
	if err != nil || string(ours.data) != want {
		t.Fatal(ours, err)
	}
	object := new(plumbing.MemoryObject)
	_, _ = io.WriteString(object, base)
	reader, err := packfile.ReaderFromDelta(object, bytes.NewReader(delta))
	if err != nil {
		t.Fatal(err)
	}
	if got, _ := io.ReadAll(reader); string(got) == want {
		t.Error("go-git now streams a delta correctly")
	}
}
