package step

import (
	"crypto/sha256"
	"fmt"

	"github.com/hpt-agent/hpt-agent/internal/statcache"
)

// CheckPart spares a step that keeps part of a file from reading it, for as long as the
// file is as it was when check last found nothing to do. question must spell out all else
// that check goes by, which includes what it reads from the memo.
//
// check returns the file as ReadTextFile gave it. One that looks at other files or at
// the file's folders, or that may warn, is not for CheckPart.
func (h *Host) CheckPart(dest string, question []string, check func() (TextFile, Change, error)) (Change, error) {
	sheet := h.FS.StatCache.Sheet("parts")
	digest := sha256.Sum256(fmt.Appendf(nil, "%q%q", dest, question))
	name := string(digest[:])
	if _, known := sheet.Get(name, h.versionOf(dest)); known {
		return Change{}, nil
	}
	file, change, err := check()
	if err == nil && change.Action == "" && change.Record == nil && file.Path == dest {
		sheet.Put(name, file.settled, "")
	}
	return change, err
}

// fileVersions is the host's table of them, so that many parts of a file cost one stat.
type fileVersions map[string]statcache.Version

// versionOf is zero for anything but a regular file, and for one that has a draft.
func (h *Host) versionOf(dest string) statcache.Version {
	if h.draft != nil || h.FS.StatCache == nil {
		return statcache.Version{}
	}
	versions, _ := Table(h, func() (*fileVersions, error) { return &fileVersions{}, nil }) // which cannot fail
	version, known := (*versions)[dest]
	if !known {
		found, _ := h.FS.Find(dest) // the check says what is wrong
		version, (*versions)[dest] = found.Version, found.Version
	}
	return version
}
