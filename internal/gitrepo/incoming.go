package gitrepo

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"context"
	"crypto/sha1"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
)

const packHeaderSize = 12

// An incomingPack is a pack that its repository cannot see until publish.
type incomingPack struct {
	repo                 *Repository
	shallows, unshallows []plumbing.Hash

	name string
	// stored is its name in the objects folder, once it is published.
	stored     string
	file       *os.File
	end        int64 // of the last object
	count      uint32
	offsets    map[plumbing.Hash]int64
	index      idxfile.Writer
	buffer     *bufio.Writer
	compressor *zlib.Writer
}

func (r *Repository) newIncomingPack() (*incomingPack, error) {
	name := TempName()
	file, err := r.common.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o444)
	if err != nil {
		return nil, err
	}
	return &incomingPack{
		repo: r, name: name, file: file, end: packHeaderSize, offsets: map[plumbing.Hash]int64{},
		buffer: bufio.NewWriterSize(nil, 64<<10), compressor: zlib.NewWriter(nil),
	}, nil
}

// discard removes the pack, unless it was published.
func (p *incomingPack) discard() {
	_ = p.file.Close()
	_ = p.repo.common.Remove(p.name)
}

func (p *incomingPack) locate(hash plumbing.Hash) (int64, bool) {
	offset, found := p.offsets[hash]
	return offset, found
}

func (p *incomingPack) has(hash plumbing.Hash) bool {
	_, found := p.offsets[hash]
	return found
}

func (p *incomingPack) note(hash plumbing.Hash, offset int64, crc uint32) {
	p.count++
	p.offsets[hash] = offset
	p.index.Add(hash, uint64(offset), crc)
}

type pendingDelta struct {
	offset int64
	crc    uint32
	base   plumbing.Hash // zero if the base is given by offset
}

// receive stores a pack from the network and names each of its objects.
func (p *incomingPack) receive(ctx context.Context, from io.Reader) error {
	size, err := io.Copy(p.file, from)
	if err != nil {
		return fmt.Errorf("cannot fetch: %w", err)
	}
	p.end = size - sha1.Size
	deltas, err := p.scan(ctx, size)
	if err == nil {
		err = p.resolve(ctx, deltas)
	}
	if err != nil {
		return fmt.Errorf("cannot use what the server sent: %w", err)
	}
	return nil
}

// scan names the whole objects, and returns the deltas.
func (p *incomingPack) scan(ctx context.Context, size int64) ([]pendingDelta, error) {
	scanner := packfile.NewScanner(io.NewSectionReader(p.file, 0, size))
	_, count, err := scanner.Header()
	if err != nil {
		return nil, err
	}
	var deltas []pendingDelta
	for range count {
		header, err := scanner.NextObjectHeader()
		if err := errors.Join(err, ctx.Err()); err != nil {
			return nil, err
		}
		hasher := plumbing.NewHasher(header.Type, header.Length)
		size, crc, err := scanner.NextObject(hasher)
		switch {
		case err != nil:
			return nil, err
		case size != header.Length:
			return nil, errCutShort
		case header.Type.IsDelta():
			deltas = append(deltas, pendingDelta{offset: header.Offset, crc: crc, base: header.Reference})
		default:
			p.note(hasher.Sum(), header.Offset, crc)
		}
	}
	_, err = scanner.Checksum()
	return deltas, err
}

// resolve names the deltas. A thin pack leaves out bases that we have; they are
// added, since a stored pack must stand alone.
func (p *incomingPack) resolve(ctx context.Context, deltas []pendingDelta) error {
	for len(deltas) > 0 {
		reader := p.repo.newPackReader(p.file, p.locate)
		var waiting []pendingDelta
		for _, delta := range deltas {
			err := errors.Join(ctx.Err(), p.resolveOne(reader, delta))
			if errors.Is(err, errBaseMissing) {
				waiting = append(waiting, delta)
			} else if err != nil {
				return err
			}
		}
		if len(waiting) == len(deltas) {
			return errBaseMissing
		}
		deltas = waiting
	}
	return nil
}

func (p *incomingPack) resolveOne(reader *packReader, delta pendingDelta) error {
	if !delta.base.IsZero() && !p.has(delta.base) && p.repo.Has(delta.base) {
		if err := p.copyFrom(p.repo, delta.base); err != nil {
			return err
		}
	}
	object, err := reader.read(delta.offset)
	if err != nil {
		return err
	}
	defer object.release()
	hasher := plumbing.NewHasher(object.kind, object.size)
	if err := object.copyTo(hasher); err != nil {
		return err
	}
	p.note(hasher.Sum(), delta.offset, delta.crc)
	return nil
}

// copyFrom appends one object, whole.
func (p *incomingPack) copyFrom(repo *Repository, hash plumbing.Hash) error {
	object, err := repo.read(hash)
	if err != nil {
		return err
	}
	defer object.release()
	crc, tail := crc32.NewIEEE(), io.NewOffsetWriter(p.file, p.end)
	p.buffer.Reset(io.MultiWriter(tail, crc))
	p.compressor.Reset(p.buffer)
	header := []byte{byte(object.kind&7)<<4 | byte(object.size&0x0f)}
	if rest := object.size >> 4; rest > 0 {
		header[0] |= 0x80
		header = binary.AppendUvarint(header, uint64(rest))
	}
	_, err = p.buffer.Write(header)
	err = errors.Join(err, object.copyTo(p.compressor), p.compressor.Close(), p.buffer.Flush())
	written, seekErr := tail.Seek(0, io.SeekCurrent)
	p.note(hash, p.end, crc.Sum32())
	p.end += written
	return errors.Join(err, seekErr)
}

// publish adds the pack to the repository. The shallow edge grows before and
// shrinks after, so that no commit ever seems to have a parent that is missing.
func (p *incomingPack) publish() error {
	if p.count == 0 {
		return p.repo.changeShallows(nil, p.unshallows)
	}
	checksum, err := p.finish()
	if err != nil {
		return err
	}
	if err := p.index.OnFooter(checksum); err != nil {
		return err
	}
	index, err := p.index.Index()
	if err != nil {
		return err
	}
	var encoded bytes.Buffer
	if _, err := idxfile.NewEncoder(&encoded).Encode(index); err != nil {
		return err
	}
	edge := slices.DeleteFunc(slices.Clone(p.shallows), func(commit plumbing.Hash) bool { return !p.has(commit) })
	if err := p.repo.changeShallows(edge, nil); err != nil {
		return err
	}
	// A pack counts from the moment that it has an index.
	p.stored = "pack/pack-" + checksum.String()
	name := "objects/" + p.stored
	if err := moveIntoPlace(p.repo.common, p.name, name+".pack"); err != nil {
		return err
	}
	if err := ReplaceFile(p.repo.common, name+".idx", encoded.Bytes()); err != nil {
		return err
	}
	p.repo.closeStores()
	return p.repo.changeShallows(nil, p.unshallows)
}

// finish writes the header and checksum for the objects that the pack now has.
func (p *incomingPack) finish() (plumbing.Hash, error) {
	header := binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), p.count)
	if _, err := p.file.WriteAt(header, 0); err != nil {
		return plumbing.ZeroHash, err
	}
	hasher := sha1.New()
	if _, err := io.Copy(hasher, io.NewSectionReader(p.file, 0, p.end)); err != nil {
		return plumbing.ZeroHash, err
	}
	checksum := hasher.Sum(nil)
	_, err := p.file.WriteAt(checksum, p.end)
	return plumbing.Hash(checksum), err
}
