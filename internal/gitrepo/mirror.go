package gitrepo

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
)

// A Mirror is a cache's shallow copy of one ref of a remote. It holds more than
// the tips that it has seen only once a question needed their history.
type Mirror struct {
	Cache  Cache
	Remote Remote
	Ref    string
	// Admit, if set, must accept every commit that is exported, cached or not, before
	// any of its files is written.
	Admit func(context.Context, *Candidate) error
}

// A mirrorError is a failure that damage to the mirror could have caused.
type mirrorError struct{ error }

func (e mirrorError) Unwrap() error { return e.error }

func maybeCorrupt(err error) error {
	if err == nil {
		return nil
	}
	return mirrorError{err}
}

func mirrorName(url URL, ref string) string {
	digest := sha256.Sum256([]byte(url.String() + "\x00" + ref))
	return fmt.Sprintf("%s/%x", mirrorsDir, digest[:12])
}

// Connect asks the remote about the ref, on a new connection. It writes nothing.
func (m Mirror) Connect(ctx context.Context) (*Session, error) {
	remote := m.Remote
	if m.Cache.Dir != "" {
		_, err := os.Lstat(filepath.Join(m.Cache.Dir, mirrorName(remote.URL, m.Ref), spokeV2File))
		remote.SpokeV2 = err == nil
	}
	return remote.Connect(ctx, m.Ref)
}

// withRepair runs work on the mirror's folder and, if that may be damaged, on a new
// one. It gives up the old folder only once the new one has done better.
func (m Mirror) withRepair(ctx context.Context, work func(folder string) error) error {
	folder := mirrorName(m.Remote.URL, m.Ref)
	existed := m.Cache.lastRevision(folder) != ""
	err := work(folder)
	if !existed || !errors.As(err, new(mirrorError)) || ctx.Err() != nil || errors.Is(err, ErrUnreachable) {
		return err
	}
	temp := TempName()
	oldPath, newPath := filepath.Join(m.Cache.Dir, folder), filepath.Join(m.Cache.Dir, temp)
	defer func() { _ = os.RemoveAll(newPath) }() // Trim takes what this leaves
	if err = work(temp); errors.As(err, new(mirrorError)) || m.Cache.lastRevision(temp) == "" {
		return err
	}
	if err := errors.Join(os.RemoveAll(oldPath), os.Rename(newPath, oldPath)); err != nil {
		return fmt.Errorf("cannot replace the damaged cache: %w", err)
	}
	return err
}

// use runs work on the open mirror, which may be empty.
func (m Mirror) use(ctx context.Context, work func(*openMirror) error) error {
	return m.withRepair(ctx, func(folder string) error {
		open, err := m.open(folder, m.Cache.lastRevision(folder) == "")
		if err != nil {
			return err
		}
		defer open.repo.Close()
		return work(open)
	})
}

// lastRevision reads a mirror's HEAD, which is detached at the last tip fetched.
func (c Cache) lastRevision(folder string) string {
	if text := strings.TrimSpace(readOptional(filepath.Join(c.Dir, folder, "HEAD"))); plumbing.IsHash(text) {
		return text
	}
	return ""
}

type openMirror struct {
	Mirror
	repo *Repository
}

// open with fresh first discards whatever is in the folder.
func (m Mirror) open(folder string, fresh bool) (*openMirror, error) {
	path := filepath.Join(m.Cache.Dir, folder)
	if fresh {
		if err := errors.Join(os.RemoveAll(path), os.MkdirAll(path, 0o700)); err != nil {
			return nil, maybeCorrupt(err)
		}
	}
	dir, err := os.OpenRoot(path)
	if err != nil {
		return nil, maybeCorrupt(err)
	}
	defer dir.Close()
	if fresh {
		var settings Config
		settings.Set("core.bare", "true")
		err = Init(dir, &settings)
	}
	if err := errors.Join(err, RemoveLeftovers(dir)); err != nil {
		return nil, maybeCorrupt(err)
	}
	repo, err := Open(dir)
	return &openMirror{Mirror: m, repo: repo}, maybeCorrupt(err)
}

// deepenUntil calls isAnswered, and while that says no, fetches the ref's history
// to each of depths in turn and asks again.
func (m *openMirror) deepenUntil(ctx context.Context, depths []int, isAnswered func() (bool, error)) error {
	for _, depth := range depths {
		if done, err := isAnswered(); done || err != nil {
			return maybeCorrupt(err)
		}
		if err := m.deepen(ctx, depth); err != nil {
			return fmt.Errorf("cannot fetch the history: %w", err)
		}
	}
	_, err := isAnswered()
	return maybeCorrupt(err)
}

func (m *openMirror) deepen(ctx context.Context, depth int) error {
	session, err := m.Connect(ctx)
	if err != nil {
		return err
	}
	defer session.Close()
	target, err := session.Resolve()
	if err != nil {
		return err
	}
	if err := session.bring(ctx, m.repo, target, request{depth: depth, deepen: true}); err != nil {
		return maybeCorrupt(m.Remote.scrub(err))
	}
	if _, head, err := m.repo.Head(); err != nil || !head.IsZero() {
		return maybeCorrupt(err)
	}
	tip, err := m.repo.find(target)
	if err == nil {
		err = m.repo.SetHead("", tip)
	}
	return maybeCorrupt(err)
}
