package state

import (
	"encoding/binary"
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// The layout of a bbolt page: a header, and on a branch page one element for each child.
const (
	pageFlagsAt, pageCountAt, pageHeaderSize = 8, 10, 16
	elementChildAt, elementSize              = 8, 16
	branchPage, leafPage                     = 0x01, 0x02
)

var errPages = errors.New("its pages make no sense")

// pages is the database's file, mapped into memory.
type pages struct {
	data []byte
	size int
}

func mapPages(file *os.File, pageSize int) (pages, error) {
	info, err := file.Stat()
	if err != nil {
		return pages{}, err
	}
	data, err := unix.Mmap(int(file.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_SHARED)
	return pages{data, pageSize}, err
}

func (p pages) unmap() { _ = unix.Munmap(p.data) }

// checkTree refuses a bucket in which a page is reached twice. bbolt would follow such a
// loop until it ran out of memory or stack, which nothing can recover from. A root of 0
// is that of a bucket so small that it has no page of its own.
func (p pages) checkTree(root uint64) error {
	if root == 0 {
		return nil
	}
	seen := make([]bool, len(p.data)/p.size)
	for waiting := []uint64{root}; len(waiting) > 0; waiting = waiting[1:] {
		id := waiting[0]
		if id >= uint64(len(seen)) || seen[id] {
			return errPages
		}
		seen[id] = true
		page := p.data[int(id)*p.size:]
		flags, count := binary.NativeEndian.Uint16(page[pageFlagsAt:]), int(binary.NativeEndian.Uint16(page[pageCountAt:]))
		if flags == leafPage {
			continue
		}
		if flags != branchPage || count == 0 || pageHeaderSize+count*elementSize > len(page) {
			return errPages
		}
		for i := range count {
			waiting = append(waiting, binary.NativeEndian.Uint64(page[pageHeaderSize+i*elementSize+elementChildAt:]))
		}
	}
	return nil
}
