package gitrepo

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/go-git/go-git/v5/plumbing/format/objfile"
)

// maxStores ends a cycle of repositories that borrow each other's objects.
const maxStores = 16

// An objectStore is one objects folder: the repository's, or one it borrows.
type objectStore struct {
	dir   *os.Root
	packs []*storedPack
}

type storedPack struct {
	name   string
	index  *idxfile.MemoryIndex
	file   *os.File
	reader *packReader
}

func (p *storedPack) locate(hash plumbing.Hash) (int64, bool) {
	offset, err := p.index.FindOffset(hash)
	return offset, err == nil
}

// openStores reads the pack indexes, which a mere look at refs never needs.
func (r *Repository) openStores() error {
	if r.stores != nil {
		return nil
	}
	dir, err := r.common.OpenRoot("objects")
	if err == nil {
		err = r.addStore(dir)
	}
	if err != nil {
		r.closeStores()
		return fmt.Errorf("cannot read the repository's objects: %w", err)
	}
	return nil
}

func (r *Repository) addStore(dir *os.Root) error {
	store := &objectStore{dir: dir}
	r.stores = append(r.stores, store)
	indexes, err := fs.Glob(dir.FS(), "pack/*.idx")
	if err != nil {
		return err
	}
	for _, name := range indexes {
		if err := store.addPack(strings.TrimSuffix(name, ".idx")); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	alternates, err := readIfPresent(dir, "info/alternates")
	for line := range strings.Lines(string(alternates)) {
		if strings.TrimSpace(line) == "" || line[0] == '#' || len(r.stores) >= maxStores {
			continue
		}
		borrowed, err := openBeside(dir, line)
		if err == nil {
			err = r.addStore(borrowed)
		}
		if err != nil {
			return err
		}
	}
	return err
}

func (s *objectStore) addPack(name string) error {
	if _, err := s.dir.Stat(name + ".pack"); err != nil {
		return err
	}
	file, err := s.dir.Open(name + ".idx")
	if err != nil {
		return err
	}
	defer file.Close()
	index := idxfile.NewMemoryIndex()
	if err := idxfile.NewDecoder(file).Decode(index); err != nil {
		return err
	}
	s.packs = append(s.packs, &storedPack{name: name + ".pack", index: index})
	return nil
}

func (r *Repository) closeStores() {
	for _, store := range r.stores {
		for _, pack := range store.packs {
			if pack.file != nil {
				_ = pack.file.Close() // only read
			}
		}
		_ = store.dir.Close()
	}
	r.stores = nil
}

func looseName(hash plumbing.Hash) string {
	text := hash.String()
	return text[:2] + "/" + text[2:]
}

// Has reports whether the object is there.
func (r *Repository) Has(hash plumbing.Hash) bool {
	if r.openStores() != nil {
		return false
	}
	for _, store := range r.stores {
		for _, pack := range store.packs {
			if _, found := pack.locate(hash); found {
				return true
			}
		}
		if exists(store.dir, looseName(hash)) {
			return true
		}
	}
	return false
}

// read returns an object whose content is proved to match its name.
func (r *Repository) read(hash plumbing.Hash) (*spool, error) {
	if err := r.openStores(); err != nil {
		return nil, err
	}
	object, err := r.readUnchecked(hash)
	if err != nil {
		return nil, fmt.Errorf("cannot read object %s: %w", hash, err)
	}
	hasher := NewHasher(object.kind, object.size)
	if err := object.copyTo(hasher); err != nil || plumbing.Hash(hasher.Sum(nil)) != hash {
		object.release()
		return nil, errors.Join(fmt.Errorf("object %s is damaged", hash), err)
	}
	return object, nil
}

func (r *Repository) readUnchecked(hash plumbing.Hash) (*spool, error) {
	for _, store := range r.stores {
		for _, pack := range store.packs {
			offset, found := pack.locate(hash)
			if !found {
				continue
			}
			if pack.file == nil {
				file, err := store.dir.Open(pack.name)
				if err != nil {
					return nil, err
				}
				pack.file, pack.reader = file, r.newPackReader(file, pack.locate)
			}
			return pack.reader.read(offset)
		}
		if object, err := r.readLoose(store, hash); !errors.Is(err, fs.ErrNotExist) {
			return object, err
		}
	}
	return nil, errors.New("it is missing, so the repository is damaged or a partial clone")
}

func (r *Repository) readLoose(store *objectStore, hash plumbing.Hash) (*spool, error) {
	file, err := store.dir.Open(looseName(hash))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	reader, err := objfile.NewReader(file)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	kind, size, err := reader.Header()
	if err != nil {
		return nil, err
	}
	object, err := newSpool(r.scratch, kind, size)
	if err != nil {
		return nil, err
	}
	if _, err := io.CopyN(object, reader, size); err != nil {
		object.release()
		return nil, err
	}
	return object, nil
}

// withPrefix returns the objects whose names start with two or more digits.
func (s *objectStore) withPrefix(prefix string) ([]plumbing.Hash, error) {
	loose, err := fs.Glob(s.dir.FS(), prefix[:2]+"/"+prefix[2:]+"*")
	var found []plumbing.Hash
	for _, name := range loose {
		found = append(found, plumbing.NewHash(name[:2]+name[3:]))
	}
	first := plumbing.NewHash(prefix[:2])[0]
	for _, pack := range s.packs {
		bucket := pack.index.FanoutMapping[first]
		if bucket < 0 {
			continue
		}
		for names := pack.index.Names[bucket]; len(names) > 0; names = names[hashDigits/2:] {
			if hash := plumbing.Hash(names); strings.HasPrefix(hash.String(), prefix) {
				found = append(found, hash)
			}
		}
	}
	return found, err
}
