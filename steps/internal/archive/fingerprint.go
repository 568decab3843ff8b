package archive

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"strconv"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
)

// A fingerprint describes an entry as it was unpacked, so that a later change can be detected.
type fingerprint struct {
	kind  fs.FileMode
	perms fs.FileMode
	// digest is that of a file's content or a link's target, and noDigest for a folder.
	digest string

	// legacy marks the manifest's first format, which folders unpacked by earlier releases
	// still have. It has no mode or digest, only a file's size and its time in seconds.
	legacy         bool
	size, modified int64
}

const noDigest = "-"

var kindOfLetter = map[string]fs.FileMode{"-": 0, "d": fs.ModeDir, "L": fs.ModeSymlink}

func (s fingerprint) String() string {
	return fmt.Sprintf("%s %o %s", s.kind.String()[:1], uint32(s.perms), s.digest)
}

func parseFingerprint(fields []string) (fingerprint, bool) {
	if len(fields) == 0 {
		return fingerprint{}, false
	}
	kind, known := kindOfLetter[fields[0]]
	switch len(fields) {
	case 1:
		return fingerprint{kind: kind, legacy: true}, known
	case 2:
		size, sizeErr := strconv.ParseInt(fields[0], 10, 64)
		modified, timeErr := strconv.ParseInt(fields[1], 10, 64)
		return fingerprint{legacy: true, size: size, modified: modified}, sizeErr == nil && timeErr == nil
	}
	perms, err := strconv.ParseUint(fields[1], 8, 12)
	return fingerprint{kind: kind, perms: fs.FileMode(perms), digest: fields[2]}, known && err == nil
}

// matches reports whether a file or link still has the content that was unpacked at a time.
func (s fingerprint) matches(e hostfs.TreeEntry, unpacked time.Time) bool {
	if !s.legacy {
		return digestOf(e) == s.digest
	}
	// An archive may date a file in the future, so its time alone shows no write.
	writtenSince := e.ModTime.After(unpacked) && e.ChangeTime.After(unpacked)
	return !writtenSince && (s.kind != 0 || s.size == e.Size && s.modified == e.Modified)
}

// digestOf returns "" for what cannot be read, which matches no fingerprint.
func digestOf(e hostfs.TreeEntry) string {
	content, err := e.Content()
	if err != nil {
		return ""
	}
	defer content.Close()
	sum := sha256.New()
	if _, err := io.Copy(sum, content); err != nil {
		return ""
	}
	return shortHex(sum)
}

// shortHex keeps the manifest of a large archive small.
func shortHex(sum hash.Hash) string { return hex.EncodeToString(sum.Sum(nil)[:16]) }
