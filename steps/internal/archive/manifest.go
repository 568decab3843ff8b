package archive

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// markerName is the file that says what a folder was unpacked from. It is in
// the folder, so that one swap changes both and no kill can part them. Its first
// line is an origin in JSON. Each further line is a quoted path, and then its stamp,
// or displacedWord and a digest.
const markerName = ".hpt-archive"

const (
	displacedWord = "displaced"
	maxMarkerSize = 512 << 20
)

// An origin is all that decides what gets unpacked.
type origin struct {
	// Dest keeps a copy of the folder from passing for one that the agent made.
	Dest   string `json:"dest"`
	SHA256 string `json:"sha256"`
	Strip  int    `json:"strip"`
	UID    *int   `json:"uid,omitempty"`
	GID    *int   `json:"gid,omitempty"`
}

// A marker is what a folder's marker file says.
type marker struct {
	// stamps describe what was unpacked, by path from the folder.
	stamps map[string]stamp
	// displaced holds the digests of the added and edited files that this version took away.
	displaced map[string]string
	// uid, gid and written are the marker file's own. All that was unpacked had that
	// owner, and was written before that time.
	uid, gid int
	written  time.Time
}

// readOrigin reads only the marker's first line. Its error wraps fs.ErrNotExist only
// if nothing is at dest.
func readOrigin(host *step.Host, dest string) (origin, error) {
	const advice = "move it away, or choose another dest"
	switch have, err := host.FS.Lstat(dest); {
	case err != nil:
		return origin{}, err
	case have.Type != fs.ModeDir:
		return origin{}, &destError{dest, "it is " + have.What(), advice}
	}
	file, err := openMarker(host, dest)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return origin{}, err
	}
	var have origin
	if err == nil {
		defer file.Close()
		if lines := bufio.NewScanner(file); lines.Scan() && json.Unmarshal(lines.Bytes(), &have) == nil && have.Dest == dest {
			return have, nil
		}
	}
	return origin{}, &destError{dest, "no archive step made this folder, or its " + markerName + " was removed or changed",
		advice + ". If an earlier step makes it, as a home or a parent, put this step first"}
}

// openMarker takes anything but a regular file for no marker.
func openMarker(host *step.Host, folder string) (*os.File, error) {
	name := path.Join(folder, markerName)
	switch info, err := host.FS.Lstat(name); {
	case err != nil:
		return nil, err
	case info.Type != 0:
		return nil, fs.ErrNotExist
	}
	return host.FS.Open(name)
}

// readMarker fails as readOrigin does.
func readMarker(host *step.Host, dest string) (marker, error) {
	if _, err := readOrigin(host, dest); err != nil {
		return marker{}, err
	}
	return readStamps(host, dest)
}

// readStamps reads the marker of a folder that may have been moved.
func readStamps(host *step.Host, folder string) (marker, error) {
	file, err := openMarker(host, folder)
	if err != nil {
		return marker{}, err
	}
	defer file.Close()
	stat, err := file.Stat()
	if err != nil {
		return marker{}, err
	}
	info, err := host.FS.Lstat(file.Name())
	if err != nil {
		return marker{}, err
	}
	m := marker{stamps: map[string]stamp{}, displaced: map[string]string{}, uid: info.UID, gid: info.GID, written: stat.ModTime()}
	lines := bufio.NewScanner(io.LimitReader(file, maxMarkerSize))
	for len(m.stamps)+len(m.displaced) < 2*maxEntries && lines.Scan() {
		m.parse(lines.Text())
	}
	return m, lines.Err()
}

// parse passes over a line that it does not understand. That entry then counts as added.
func (m marker) parse(line string) {
	quoted, err := strconv.QuotedPrefix(line)
	if err != nil {
		return
	}
	name, _ := strconv.Unquote(quoted) // which QuotedPrefix has vouched for
	fields := strings.Fields(line[len(quoted):])
	if len(fields) == 2 && fields[0] == displacedWord {
		m.displaced[name] = fields[1]
	} else if s, ok := parseStamp(fields); ok {
		m.stamps[name] = s
	}
}

// mark writes the marker. It is private, since it names and digests private files.
func (b *builder) mark(from origin, displaced map[string]string) error {
	file, err := b.root.OpenFile(markerName, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewWriter(file)
	if err := json.NewEncoder(lines).Encode(from); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(b.stamps)) {
		fmt.Fprintf(lines, "%q %s\n", name, b.stamps[name])
	}
	for _, name := range slices.Sorted(maps.Keys(displaced)) {
		fmt.Fprintf(lines, "%q %s %s\n", name, displacedWord, displaced[name])
	}
	return errors.Join(lines.Flush(), file.Close(), b.own(markerName, 0o600))
}

// A condition is how an entry of the folder relates to what was unpacked.
type condition int

const (
	pristine condition = iota
	edited
	added
)

// condition reads all of a file that may be pristine. A folder is pristine whatever is in it.
func (m marker) condition(e hostfs.TreeEntry) condition {
	s, unpacked := m.stamps[e.Name]
	switch {
	case e.Name == ".":
		return pristine
	case !unpacked, s.kind != e.Type:
		return added
	case s.kind == fs.ModeDir, s.matches(e, m.written):
		return pristine
	}
	return edited
}
