package gitrepo

import (
	"cmp"
	"errors"
	"io"
	"math"
	"os"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
)

// maxDeltaChain is the longest that git itself makes, and ends a cycle.
const maxDeltaChain = 4095

var (
	errBaseMissing = errors.New("the base of a delta is missing from its pack")
	errCutShort    = errors.New("an object in the pack is shorter than its header says")
)

// A packReader reads objects out of one pack file, in bounded memory.
type packReader struct {
	repo    *Repository
	scanner *packfile.Scanner
	locate  func(plumbing.Hash) (offset int64, found bool)
	key     int64 // added to an offset, names an object in repo.recent
}

func (r *Repository) newPackReader(file *os.File, locate func(plumbing.Hash) (int64, bool)) *packReader {
	const offsetBits = 44
	r.packs++
	return &packReader{repo: r, scanner: packfile.NewScanner(io.NewSectionReader(file, 0, math.MaxInt64)), locate: locate, key: r.packs << offsetBits}
}

// read returns the object at offset, with its deltas applied.
func (p *packReader) read(offset int64) (*spool, error) {
	object, deltas, err := p.findBase(offset)
	if err != nil {
		return nil, err
	}
	for _, at := range slices.Backward(deltas) {
		if object, err = p.patch(object, at); err != nil {
			return nil, err
		}
		p.cacheObject(at, object)
	}
	return object, nil
}

// findBase follows deltas down to an object that is whole or remembered.
func (p *packReader) findBase(offset int64) (base *spool, deltas []int64, err error) {
	for len(deltas) <= maxDeltaChain {
		if saved, ok := p.repo.recent.Get(p.key + offset); ok {
			size := len(saved) - 1
			return &spool{kind: plumbing.ObjectType(saved[size] & 7), size: int64(size), data: saved[:size]}, deltas, nil
		}
		header, err := p.scanner.SeekObjectHeader(offset)
		if err != nil {
			return nil, nil, err
		}
		if !header.Type.IsDelta() {
			base, err := p.inflate(header)
			if err == nil && len(deltas) > 0 {
				p.cacheObject(offset, base)
			}
			return base, deltas, err
		}
		deltas = append(deltas, offset)
		offset = header.OffsetReference
		if header.Type == plumbing.REFDeltaObject {
			var found bool
			if offset, found = p.locate(header.Reference); !found {
				return nil, nil, errBaseMissing
			}
		}
	}
	return nil, nil, errBadDelta
}

// patch applies the delta at offset to base, which it releases.
func (p *packReader) patch(base *spool, offset int64) (*spool, error) {
	defer base.release()
	header, err := p.scanner.SeekObjectHeader(offset)
	if err != nil {
		return nil, err
	}
	delta, err := p.inflate(header)
	if err != nil {
		return nil, err
	}
	defer delta.release()
	return applyDelta(p.repo.scratch, base, delta)
}

func (p *packReader) inflate(header *packfile.ObjectHeader) (*spool, error) {
	object, err := newSpool(p.repo.scratch, header.Type, header.Length)
	if err != nil {
		return nil, err
	}
	if size, _, err := p.scanner.NextObject(object); err != nil || size != header.Length {
		object.release()
		return nil, cmp.Or(err, errCutShort)
	}
	return object, nil
}

// cacheObject caches an object, with its type as one last byte.
func (p *packReader) cacheObject(offset int64, object *spool) {
	if object.file == nil {
		p.repo.recent.Put(p.key+offset, slices.Concat(object.data, []byte{byte(object.kind & 7)}))
	}
}
