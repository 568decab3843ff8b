package statcache

import (
	"encoding/binary"
	"time"
)

// Encode returns the cache as bytes, and takes them to be saved. Only the program that
// wrote them trusts them, so the format is free to change.
func (c *Cache) Encode() []byte {
	data := make([]byte, 0, c.savedSize)
	text := func(text string) { data = append(binary.AppendUvarint(data, uint64(len(text))), text...) }
	text(c.began.system)
	data = binary.LittleEndian.AppendUint64(data, uint64(c.began.uptime))
	data = binary.LittleEndian.AppendUint64(data, uint64(c.began.clock))
	for purpose, sheet := range c.sheets {
		text(purpose)
		text(sheet.verdict)
		data = binary.AppendUvarint(data, uint64(len(sheet.entries)))
		for _, e := range sheet.entries {
			text(e.name)
			text(e.value)
			data = e.version.appendTo(data)
		}
	}
	c.unsaved, c.savedSize = 0, int64(len(data))
	return data
}

// Decode returns nil for what Encode cannot have written.
func Decode(data string) *Cache {
	r := reader{rest: data}
	c := &Cache{sheets: map[string]*Sheet{}, savedSize: int64(len(data))}
	c.began = moment{system: r.text(), uptime: time.Duration(r.number()), clock: time.Duration(r.number())}
	for r.rest != "" {
		sheet := c.Sheet(r.text())
		sheet.verdict = r.text()
		sheet.entries = make([]entry, r.count(versionSize))
		for i := range sheet.entries {
			sheet.entries[i] = entry{name: r.text(), value: r.text(), version: r.version()}
		}
	}
	if r.failed {
		return nil
	}
	return c
}

// A reader yields zero values once it has failed. Texts share the memory of the whole.
type reader struct {
	rest   string
	failed bool
}

func (r *reader) take(size int) string {
	if size > len(r.rest) {
		*r = reader{failed: true}
		return ""
	}
	taken := r.rest[:size]
	r.rest = r.rest[size:]
	return taken
}

// count reads how many items of at least size bytes follow.
func (r *reader) count(size int) int {
	count, width := binary.Uvarint([]byte(r.rest[:min(len(r.rest), binary.MaxVarintLen64)]))
	if width <= 0 || count > uint64(len(r.rest)/size) {
		*r = reader{failed: true}
		return 0
	}
	r.take(width)
	return int(count)
}

func (r *reader) text() string { return r.take(r.count(1)) }

func (r *reader) number() uint64 {
	var field [8]byte
	copy(field[:], r.take(len(field)))
	return binary.LittleEndian.Uint64(field[:])
}

func (r *reader) version() Version {
	return Version{Device: r.number(), Inode: r.number(), Size: int64(r.number()), Modified: int64(r.number()), Changed: int64(r.number())}
}
