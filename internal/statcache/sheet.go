package statcache

import "os"

// What it costs to learn something again, as the number of bytes that take as long to read.
const (
	// openCost is that of opening a file, and entryCost that of putting it in the sheet of a tree.
	openCost  = 4 << 10
	entryCost = 256
)

// A Sheet holds one value for each of some files, by a name of the caller's choice.
type Sheet struct {
	cache   *Cache
	entries []entry
	// positions is made when first needed.
	positions map[string]int
	// verdict is what holds of a tree while none of the entries has changed.
	verdict string
}

type entry struct {
	name, value string
	version     Version
}

// Get returns the value that was stored for this version of a file.
func (s *Sheet) Get(name string, version Version) (value string, found bool) {
	if s == nil {
		return "", false
	}
	if i, ok := s.position(name); ok && s.entries[i].version == version {
		return s.entries[i].value, true
	}
	return "", false
}

// Put stores what was read from a file, under the version that Settle had returned for it.
func (s *Sheet) Put(name string, settled Version, value string) {
	if s == nil || settled.IsZero() {
		return
	}
	added := entry{name: name, value: value, version: settled}
	switch i, ok := s.position(name); {
	case !ok:
		s.positions[name], s.entries = len(s.entries), append(s.entries, added)
	case s.entries[i] != added:
		s.entries[i] = added
	default:
		return
	}
	s.verdict = ""
	s.cache.unsaved += openCost + settled.Size
}

func (s *Sheet) position(name string) (int, bool) {
	if s.positions == nil {
		s.positions = make(map[string]int, len(s.entries))
		for i, e := range s.entries {
			s.positions[e.name] = i
		}
	}
	i, ok := s.positions[name]
	return i, ok
}

// Derive returns what read makes of an open file. It calls read only if the file may have
// changed since it last did.
func (s *Sheet) Derive(name string, file *os.File, read func() (string, error)) (string, error) {
	if s == nil {
		return read()
	}
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	if value, found := s.Get(name, VersionOfInfo(info)); found {
		return value, nil
	}
	settled := s.cache.Settle(int(file.Fd()))
	value, err := read()
	if err == nil {
		s.Put(name, settled, value)
	}
	return value, err
}
