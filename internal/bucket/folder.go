package bucket

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"syscall"
	"unicode"

	"github.com/hpt-agent/hpt-agent/internal/transfer"
)

const (
	folderScheme = "file://"
	// ownPrefix starts the names of all that is no object.
	ownPrefix = ".hpt-"
	// maxFileBytes is where reading a file stops. No reader takes an object of that size.
	maxFileBytes = 64 << 20
)

// A folder is a Store with a file for each object, under this path. It is never created,
// so that a share which is not mounted is an outage, and not an empty bucket. Whatever
// links others put in it, nothing outside it is read or written.
type folder string

var _ Store = folder("")

func isFolderURL(text string) bool {
	return len(text) >= len(folderScheme) && strings.EqualFold(text[:len(folderScheme)], folderScheme)
}

// ParseFolderURL returns the path in file:///FOLDER, which is taken as written.
func ParseFolderURL(text string) (string, error) {
	if !isFolderURL(text) || !path.IsAbs(text[len(folderScheme):]) || strings.ContainsFunc(text, unicode.IsControl) {
		return "", errors.New("a folder's URL must have the form file:///FOLDER, with three slashes")
	}
	return path.Clean(text[len(folderScheme):]), nil
}

func (f folder) Close() {}

func (f folder) Get(ctx context.Context, key, knownETag string) (io.ReadCloser, Object, error) {
	var found Version
	err := f.onKey(ctx, key, func(root *os.Root) (err error) {
		found, err = readFile(root, key)
		return err
	})
	if err != nil {
		return nil, Object{}, err
	}
	if found.ETag == knownETag {
		return nil, Object{}, ErrNotModified
	}
	return io.NopCloser(bytes.NewReader(found.Data)), found.Object, nil
}

// readFile goes by the content for the ETag. Inodes are reused, and times are coarse.
func readFile(root *os.Root, key string) (Version, error) {
	file, err := root.OpenFile(key, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return Version{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return Version{}, err
	}
	if !info.Mode().IsRegular() {
		return Version{}, fmt.Errorf("%s is not a file: %w", key, fs.ErrNotExist)
	}
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes))
	digest := sha256.Sum256(data)
	return Version{Object{Key: key, ETag: hex.EncodeToString(digest[:16]), Size: info.Size(), Modified: info.ModTime()}, data}, err
}

func (f folder) List(ctx context.Context, prefix string, recursive bool) ([]Object, error) {
	var objects []Object
	err := f.use(ctx, func(root *os.Root) error {
		start := path.Dir(prefix + "x")
		return fs.WalkDir(root.FS(), start, func(key string, entry fs.DirEntry, err error) error {
			switch {
			case errors.Is(err, fs.ErrNotExist):
				return nil
			case err != nil:
				return err
			case ctx.Err() != nil || key == start:
				return ctx.Err()
			}
			wanted := strings.HasPrefix(key, prefix) && !strings.HasPrefix(entry.Name(), ownPrefix)
			if entry.IsDir() && (!wanted || !recursive) {
				return fs.SkipDir
			}
			if !wanted || !entry.Type().IsRegular() {
				return nil
			}
			found, err := readFile(root, key)
			if errors.Is(err, fs.ErrNotExist) {
				return nil // deleted meanwhile
			}
			if objects = append(objects, found.Object); len(objects) > maxListing {
				return fmt.Errorf("there are more than %d files under %q", maxListing, prefix)
			}
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(objects, func(a, b Object) int { return strings.Compare(a.Key, b.Key) })
	return objects, nil
}

func (f folder) onKey(ctx context.Context, key string, work func(*os.Root) error) error {
	if !fs.ValidPath(key) || strings.Contains("/"+key, "/"+ownPrefix) {
		return fmt.Errorf("%q cannot name a file in %s", key, f)
	}
	return f.use(ctx, work)
}

// hung holds, for a folder, a channel that is closed when its last abandoned call returns.
var hung sync.Map

// use gives up when ctx ends, since no call on a dead NFS mount does. Later calls wait for
// the abandoned one, so that a daemon does not lose a thread in every run.
func (f folder) use(ctx context.Context, work func(*os.Root) error) error {
	silence := &transfer.Outage{Cause: fmt.Errorf("the folder %s does not answer", f)}
	if earlier, ok := hung.Load(f); ok {
		select {
		case <-earlier.(chan struct{}):
		case <-ctx.Done():
			return silence
		}
	}
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		err = f.inRoot(work)
	}()
	select {
	case <-done:
		return err
	case <-ctx.Done():
		hung.Store(f, done)
		return silence
	}
}

func (f folder) inRoot(work func(*os.Root) error) error {
	root, err := os.OpenRoot(string(f))
	if errors.Is(err, fs.ErrNotExist) {
		return &transfer.Outage{Cause: fmt.Errorf("the folder %s does not exist; create or mount it", f)}
	} else if err != nil {
		return err
	}
	defer root.Close()
	// On NFS, a file that another host replaces while it is being read goes stale.
	for try := 0; ; try++ {
		if err = work(root); !errors.Is(err, syscall.ESTALE) || try == 3 {
			break
		}
	}
	if err == nil || errors.Is(err, ErrConflict) {
		return err
	}
	return fmt.Errorf("in %s: %w", f, err)
}
