package input

import (
	"bytes"
	"io"
)

// PlaceholderSize is how much of a file's start PlaceholderOf needs. Git LFS
// requires a pointer to be shorter.
const PlaceholderSize = 1024

// A Placeholder is what git stores for a file whose content a filter is meant
// to supply at checkout. The agent runs no filters, so it must never take one
// for the content. The empty Placeholder is a file that holds its own content.
type Placeholder string

// The placeholders, as messages name them.
const (
	LFSPointer Placeholder = "a Git LFS pointer"
	GitCrypt   Placeholder = "encrypted by git-crypt"
)

// PlaceholderOf classifies a file by its start: at least PlaceholderSize bytes,
// or all of it.
func PlaceholderOf(start []byte) Placeholder {
	switch {
	case bytes.HasPrefix(start, []byte("\x00GITCRYPT\x00")):
		return GitCrypt
	case isLFSPointer(start):
		return LFSPointer
	}
	return ""
}

// ReadPlaceholder classifies a file without moving its offset. One that cannot
// be read counts as content, and the caller's own read reports the fault.
func ReadPlaceholder(file io.ReaderAt) Placeholder {
	var start [PlaceholderSize]byte
	n, _ := file.ReadAt(start[:], 0)
	return PlaceholderOf(start[:n])
}

// Cause says why a file of a source cannot be used, and what to do.
func (p Placeholder) Cause() string {
	if p == GitCrypt {
		return "it is encrypted by git-crypt, which the agent cannot unlock; keep the secret in Hiera as a value from hpt-agent secret encrypt"
	}
	return "it is a Git LFS pointer, and LFS content is not fetched; commit the file itself, or keep it in a bucket"
}

// isLFSPointer also knows the URL of the format's pre-release, which Git LFS still reads.
func isLFSPointer(start []byte) bool {
	if len(start) >= PlaceholderSize {
		return false
	}
	versioned := bytes.HasPrefix(start, []byte("version https://git-lfs.github.com/spec/v1")) ||
		bytes.HasPrefix(start, []byte("version https://hawser.github.com/spec/v1"))
	return versioned && bytes.Contains(start, []byte("\noid sha256:"))
}
