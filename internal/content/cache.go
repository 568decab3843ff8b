package content

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/statcache"
	"github.com/hpt-agent/hpt-agent/internal/transfer"
)

const anySize = math.MaxInt64 - 1

// What an entry of the cache is, as the start of its name.
const (
	blobEntry = "blob-" // content, named by its digest
	noteEntry = "note-" // JSON: what a remote last said
	treeEntry = "tree-" // a folder: the gitrepo.Cache of one URL and ref
	tempEntry = "temp-" // not finished
)

var errTooLarge = errors.New("the download is too large")

// A cache is a private folder of entries that appear by rename. Files are not
// synced: each is checked when read, and a damaged one counts as missing.
type cache struct {
	dir       string
	temporary bool
	lock      *os.File
	used      map[string]bool
	// known saves checking a file again that has not changed.
	known *statcache.Cache
}

// openCache uses a temporary folder if dir is empty.
func openCache(dir string, known *statcache.Cache) (*cache, error) {
	c := &cache{dir: dir, temporary: dir == "", used: map[string]bool{}, known: known}
	var err error
	if c.temporary {
		c.dir, err = os.MkdirTemp("", "hpt-agent-content-")
	} else if err = os.MkdirAll(dir, 0o700); err == nil {
		err = c.lockShared()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open the content cache: %w", err)
	}
	return c, nil
}

// use returns an entry's path, and keeps the entry from eviction.
func (c *cache) use(entry string) string {
	file := filepath.Join(c.dir, entry)
	if !c.used[entry] {
		c.used[entry] = true
		// Hourly, so that a run that changes nothing seldom writes.
		if info, err := os.Stat(file); err == nil && time.Since(info.ModTime()).Abs() > time.Hour {
			_ = os.Chtimes(file, time.Time{}, time.Now()) // at worst, an early download
		}
	}
	return file
}

// blob opens the content that has digest, or returns nil if no intact copy is kept.
func (c *cache) blob(ctx context.Context, digest string) *os.File {
	if digest == "" {
		return nil
	}
	file, err := os.Open(c.use(blobEntry + digest))
	if err != nil {
		return nil
	}
	found, err := digestOf(ctx, c.known, file.Name(), file)
	if err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	if err != nil || found != digest {
		_ = file.Close()
		return nil
	}
	return file
}

// addDownload keeps body, if it has at most limit bytes and the digest want (any, if
// that is empty). If only the decoded body has that digest, it keeps that instead. It
// closes body, and returns the copy and its digest.
func (c *cache) addDownload(ctx context.Context, body transfer.Body, want string, limit int64) (file *os.File, digest string, err error) {
	defer body.Close()
	if body.Encoding == "" || want == "" {
		return c.addBlob(ctx, body, want, limit)
	}
	sent := verify(ctx, body, "")
	temp, err := c.stage(sent, limit)
	if err != nil {
		return nil, "", err
	}
	if sent.digest() == want {
		return c.commitBlob(temp, want)
	}
	defer os.Remove(temp)
	encoded, err := os.Open(temp)
	if err != nil {
		return nil, "", err
	}
	defer encoded.Close()
	err = transfer.Decode(encoded, body.Encoding, func(decoded io.Reader) (err error) {
		file, digest, err = c.addBlob(ctx, decoded, want, limit)
		return err
	})
	if err != nil {
		return nil, "", fmt.Errorf("as sent, its sha256 is %s; decoded: %w", sent.digest(), err)
	}
	return file, digest, nil
}

func (c *cache) addBlob(ctx context.Context, content io.Reader, want string, limit int64) (*os.File, string, error) {
	checked := verify(ctx, io.NopCloser(content), want)
	temp, err := c.stage(checked, limit)
	if err != nil {
		return nil, "", err
	}
	return c.commitBlob(temp, checked.digest())
}

func (c *cache) commitBlob(temp, digest string) (*os.File, string, error) {
	if err := c.commit(temp, blobEntry+digest); err != nil {
		return nil, "", err
	}
	file, err := os.Open(c.use(blobEntry + digest))
	return file, digest, err
}

// entryName hashes the parts of an identity, which may be long or private.
func entryName(kind string, parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return kind + hex.EncodeToString(sum[:])
}

// readNote reports whether an intact note is kept.
func readNote[T any](c *cache, entry string) (note T, found bool) {
	data, err := os.ReadFile(c.use(entry))
	if err != nil || json.Unmarshal(data, &note) != nil {
		return *new(T), false
	}
	return note, true
}

// writeNote writes nothing if the note is unchanged.
func writeNote[T any](c *cache, entry string, note T) error {
	data, err := json.Marshal(note)
	if err != nil {
		return err
	}
	if old, err := os.ReadFile(c.use(entry)); err == nil && bytes.Equal(old, data) {
		return nil
	}
	temp, err := c.stage(bytes.NewReader(data), anySize)
	if err != nil {
		return err
	}
	return c.commit(temp, entry)
}

func (c *cache) dropNote(entry string) {
	_ = os.Remove(filepath.Join(c.dir, entry)) // usually there is none
}

// stage copies r to a new file of mode 600, and returns its path.
func (c *cache) stage(r io.Reader, limit int64) (string, error) {
	file, err := os.CreateTemp(c.dir, tempEntry)
	if err != nil {
		return "", err
	}
	size, err := io.Copy(file, io.LimitReader(r, limit+1))
	if size > limit {
		err = errTooLarge
	}
	if err = errors.Join(err, file.Close()); err != nil {
		_ = os.Remove(file.Name())
		return "", err
	}
	return file.Name(), nil
}

func (c *cache) commit(temp, entry string) error {
	err := os.Rename(temp, c.use(entry))
	if err != nil {
		_ = os.RemoveAll(temp)
	}
	return err
}
