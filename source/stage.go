package source

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/bucket"
	"github.com/hpt-agent/hpt-agent/internal/gitrepo"
	"github.com/hpt-agent/hpt-agent/internal/transfer"
)

const (
	parallelDownloads = 8
	// An object that the server throttles is tried objectTries times, with a delay that doubles.
	objectTries      = 4
	firstObjectDelay = 200 * time.Millisecond
	// partialDir keeps the downloads of a pull that an outage cut short, and partialNote lists them.
	partialDir  = "partial"
	partialNote = "partial.json"
)

// A stage gathers the objects of a prefix. It downloads only those that neither
// the last snapshot nor an earlier try has, in this run or the one before.
type stage struct {
	*Source
	client *bucket.Client
	dir    *os.Root
	temp   string

	last        *gitrepo.Tree // nil if there is none
	lastListing listing

	mu     sync.Mutex
	staged listing
	// unpacked counts the bytes that objects have beyond their listed size.
	unpacked atomic.Int64
}

func (s *Source) newStage(client *bucket.Client) (*stage, error) {
	dir, err := s.cache.OpenDir()
	if err != nil {
		return nil, err
	}
	st := &stage{Source: s, client: client, dir: dir, temp: gitrepo.TempName(), staged: listing{}}
	if err := errors.Join(gitrepo.RemoveLeftovers(dir), st.resume()); err != nil {
		return nil, errors.Join(err, dir.Close())
	}
	revision, _ := gitrepo.ReadMetadata[string](s.cache, prefixMetadata)
	if st.last, err = s.cache.Open(revision); err == nil {
		st.lastListing, _ = gitrepo.ReadMetadata[listing](s.cache, gitrepo.MetadataName(revision, listingMetadata))
	}
	return st, nil
}

// resume takes over what suspend has kept, or else starts with an empty folder.
func (st *stage) resume() error {
	kept, _ := gitrepo.ReadMetadata[listing](st.cache, partialDir+"/"+partialNote)
	if err := st.dir.Rename(partialDir, st.temp); errors.Is(err, fs.ErrNotExist) {
		return st.dir.Mkdir(st.temp, 0o700)
	} else if err != nil {
		return err
	}
	for name, found := range kept {
		if _, err := st.dir.Stat(st.file(name)); err == nil {
			st.staged[name] = found
		}
	}
	return nil
}

// suspend keeps the downloads for the next pull. Without it, a server that allows fewer
// requests at a time than the prefix has objects could never be read to the end.
func (st *stage) suspend() error {
	if len(st.staged) == 0 {
		return nil
	}
	for name := range st.staged {
		file, err := st.dir.Open(st.file(name))
		if err != nil {
			return err
		}
		if err := errors.Join(file.Sync(), file.Close()); err != nil {
			return err
		}
	}
	if err := gitrepo.WriteMetadata(st.cache, st.temp+"/"+partialNote, st.staged); err != nil {
		return err
	}
	return st.dir.Rename(st.temp, partialDir)
}

func (st *stage) close() {
	if st.last != nil {
		_ = st.last.Close()
	}
	_ = st.dir.RemoveAll(st.temp) // Trim takes what this leaves
	_ = st.dir.Close()
}

// file is where a download lies. Names are flat, since what was a file at one
// try may be a folder at the next.
func (st *stage) file(name string) string {
	return fmt.Sprintf("%s/%x", st.temp, sha256.Sum256([]byte(name)))
}

func (l listing) has(name string, wanted version) bool {
	found, ok := l[name]
	return ok && found == wanted
}

// fetch downloads what is missing, several objects at a time.
func (st *stage) fetch(ctx context.Context, objects listing) error {
	missing := make(chan string, len(objects))
	for name, wanted := range objects {
		if !st.staged.has(name, wanted) && !st.lastHas(name, wanted) {
			missing <- name
		}
	}
	close(missing)
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var workers sync.WaitGroup
	for range parallelDownloads {
		workers.Go(func() {
			for name := range missing {
				if err := st.downloadPatiently(ctx, name, objects[name]); err != nil {
					fail(err)
					return
				}
			}
		})
	}
	workers.Wait()
	return context.Cause(ctx)
}

func (st *stage) lastHas(name string, wanted version) bool {
	if !st.lastListing.has(name, wanted) {
		return false
	}
	file, err := st.last.Open(name)
	return err == nil && file.Close() == nil
}

// downloadPatiently tries again while the server answers that it is busy.
func (st *stage) downloadPatiently(ctx context.Context, name string, wanted version) error {
	for try := 1; ; try++ {
		err := st.download(ctx, name, wanted)
		if try == objectTries || !transfer.IsOutage(err) || errors.Is(err, transfer.ErrSilence) {
			return err
		}
		if err := transfer.Sleep(ctx, firstObjectDelay<<(try-1)); err != nil {
			return err
		}
	}
}

// download takes an object of another size than was listed, since some servers unpack
// what is stored compressed. It must then have that size twice, or it may have been cut.
func (st *stage) download(ctx context.Context, name string, wanted version) error {
	st.record(func() { delete(st.staged, name) })
	size, err := st.save(ctx, name, wanted)
	if err != nil {
		return err
	}
	if size != wanted.Size {
		if st.unpacked.Add(max(size-wanted.Size, 0)) > maxSize {
			return errTooLarge
		}
		if again, err := st.save(ctx, name, wanted); err != nil {
			return err
		} else if again != size {
			return errPrefixChanged
		}
	}
	st.record(func() { st.staged[name] = wanted })
	return nil
}

// save writes an object to its file, and returns its size.
func (st *stage) save(ctx context.Context, name string, wanted version) (int64, error) {
	body, object, err := st.client.Get(ctx, st.location.Prefix()+name, "")
	if errors.Is(err, fs.ErrNotExist) {
		return 0, errPrefixChanged
	} else if err != nil {
		return 0, fmt.Errorf("cannot read %q: %w", name, err)
	}
	defer body.Close()
	// A server that unpacks an object may send no ETag. The next listing then shows a change.
	if wanted.ETag != "" && object.ETag != "" && object.ETag != wanted.ETag {
		return 0, errPrefixChanged
	}
	file, err := st.dir.OpenFile(st.file(name), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return 0, err
	}
	size, err := io.Copy(file, io.LimitReader(body, maxSize+1))
	if err := errors.Join(err, file.Close()); err != nil {
		return 0, fmt.Errorf("cannot read %q: %w", name, err)
	}
	if size > maxSize {
		return 0, errTooLarge
	}
	return size, nil
}

func (st *stage) record(change func()) {
	st.mu.Lock()
	defer st.mu.Unlock()
	change()
}

func (st *stage) build(ctx context.Context, revision string, objects listing) (*gitrepo.Tree, error) {
	tree, err := st.cache.Build(revision, func(draft *gitrepo.Draft) error {
		for _, name := range slices.Sorted(maps.Keys(objects)) {
			if err := errors.Join(ctx.Err(), st.add(draft, name, objects[name])); err != nil {
				return fmt.Errorf("cannot store %q: %w", name, err)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	// Without these, the next revision is merely downloaded in full.
	_ = gitrepo.WriteMetadata(st.cache, gitrepo.MetadataName(revision, listingMetadata), objects)
	_ = gitrepo.WriteMetadata(st.cache, prefixMetadata, revision)
	return tree, nil
}

func (st *stage) add(draft *gitrepo.Draft, name string, wanted version) (err error) {
	var content fs.File
	if st.staged.has(name, wanted) {
		content, err = st.dir.Open(st.file(name))
	} else {
		content, err = st.last.Open(name)
	}
	if err != nil {
		return err
	}
	defer content.Close()
	return draft.AddFile(name, false, content)
}
