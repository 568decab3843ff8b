package hostfs

import (
	"crypto/sha256"
	"io"
	"os"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/hpt-agent/hpt-agent/internal/statcache"
)

// labelSheet holds, by path, the label of the content that a file was found to have.
const labelSheet = "content"

// Found is what is at a path, with the version that says whether it has changed.
type Found struct {
	Info
	Version statcache.Version
}

// Find is Lstat for a caller that may go by the StatCache.
func (f *FS) Find(path string) (Found, error) {
	var st unix.Stat_t
	e, err := f.locate(path)
	if err == nil {
		err = unix.Fstatat(e.dir.fd, e.name, &st, unix.AT_SYMLINK_NOFOLLOW)
	}
	if err != nil {
		return Found{}, pathError("read", path, err)
	}
	found := Found{Info: infoOf(&st)}
	// Whether a hard link may be read depends on its folder, which is no part of its version.
	if found.Type == 0 && (st.Nlink == 1 || !e.distrustsHardLink(found.UID)) {
		found.Version = statcache.VersionOf(&st)
	}
	return found, nil
}

// IsKnownAs reports whether HasContent has found the content with this label in the file,
// which has not changed since. It reads nothing.
func (f *FS) IsKnownAs(path string, have Found, label string) bool {
	known, ok := f.StatCache.Sheet(labelSheet).Get(path, have.Version)
	return ok && known == label
}

// HasContent is Equal for a file that Find has just described, in fewer system calls. If
// they are equal, it remembers that under what label then returns, unless that is "". No
// other content may ever have the same label.
func (f *FS) HasContent(path string, have Found, want io.Reader, label func() string) (bool, error) {
	e, err := f.locate(path)
	if err != nil {
		return false, pathError("read", path, err)
	}
	fd, err := e.open(have.Info)
	if err != nil {
		return false, pathError("read", path, err)
	}
	defer unix.Close(fd)
	settled := f.StatCache.Settle(fd)
	same, err := f.equal(path, &sizedFile{rawFile(fd), have.Size}, want)
	if same && !settled.IsZero() && settled == have.Version {
		if label := label(); label != "" {
			f.StatCache.Sheet(labelSheet).Put(path, settled, label)
		}
	}
	return same, err
}

// HasText reports whether a file that Find has just described holds exactly text. It reads
// the file only if that may have changed.
func (f *FS) HasText(path string, have Found, text string) (bool, error) {
	if have.Size != int64(len(text)) {
		return false, nil
	}
	digest := sha256.Sum256(unsafe.Slice(unsafe.StringData(text), len(text))) //nolint:gosec // it is only read, and copies were a sixth of an idle run's garbage
	label := string(digest[:])
	if f.IsKnownAs(path, have, label) {
		return true, nil
	}
	return f.HasContent(path, have, strings.NewReader(text), func() string { return label })
}

// Derive returns what read makes of the regular file that path leads to. It calls read only
// if the file may have changed since that was last done for this purpose.
func (f *FS) Derive(purpose, path string, read func(*os.File) (string, error)) (string, error) {
	file, err := f.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return f.StatCache.Sheet(purpose).Derive(path, file, func() (string, error) { return read(file) })
}

// ReadSettled is ReadFile for a caller that will store what it makes of the content in the
// StatCache. It also returns the version for that.
func (f *FS) ReadSettled(path string, limit int64) ([]byte, statcache.Version, error) {
	fd, err := f.openFD(path, 0)
	if err != nil {
		return nil, statcache.Version{}, err
	}
	defer unix.Close(fd)
	settled := f.StatCache.Settle(fd)
	data, err := readAtMost(path, rawFile(fd), limit)
	return data, settled, err
}
