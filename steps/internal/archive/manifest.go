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

// manifestName is the file that says what a folder was unpacked from. It is in
// the folder, so that one swap changes both, even if the agent is killed. Its first
// line is an origin in JSON. Each further line is a quoted path, and then its fingerprint,
// or displacedWord and a digest.
const manifestName = ".hpt-archive"

const (
	displacedWord   = "displaced"
	maxManifestSize = 512 << 20
)

// An origin is all that decides what gets unpacked.
type origin struct {
	// Dest keeps a copy of the folder from passing for one that the agent made.
	Dest    string     `json:"dest"`
	SHA256  string     `json:"sha256"`
	Strip   int        `json:"strip"`
	Exclude exclusions `json:"exclude,omitempty"`
	// File is the name that a single compressed file was given.
	File string `json:"file,omitempty"`
	UID  *int   `json:"uid,omitempty"`
	GID  *int   `json:"gid,omitempty"`
}

// A manifest is what a folder's manifest file says.
type manifest struct {
	// entries describe what was unpacked, by path from the folder.
	entries map[string]fingerprint
	// displaced holds the digests of the added and edited files that this version took away.
	displaced map[string]string
	// uid, gid and written are the manifest file's own. All that was unpacked had that
	// owner, and was written before that time.
	uid, gid int
	written  time.Time
}

// readOrigin reads only the manifest's first line. Its error wraps fs.ErrNotExist only
// if nothing is at dest.
func readOrigin(host *step.Host, dest string) (origin, error) {
	const advice = "move it away, or choose another dest"
	switch have, err := host.FS.Lstat(dest); {
	case err != nil:
		return origin{}, err
	case have.Type != fs.ModeDir:
		return origin{}, &destError{dest, "it is " + have.What(), advice}
	}
	file, err := openManifest(host, dest)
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
	return origin{}, &destError{dest, "no archive step made this folder, or its " + manifestName + " was removed or changed",
		advice + ". If an earlier step makes it, as a home or a parent, put this step first"}
}

// openManifest takes anything but a regular file for no manifest.
func openManifest(host *step.Host, folder string) (*os.File, error) {
	name := path.Join(folder, manifestName)
	switch info, err := host.FS.Lstat(name); {
	case err != nil:
		return nil, err
	case info.Type != 0:
		return nil, fs.ErrNotExist
	}
	return host.FS.Open(name)
}

// readManifest fails as readOrigin does.
func readManifest(host *step.Host, dest string) (manifest, error) {
	if _, err := readOrigin(host, dest); err != nil {
		return manifest{}, err
	}
	return readManifestIn(host, dest)
}

// readManifestIn reads the manifest of a folder that may have been moved.
func readManifestIn(host *step.Host, folder string) (manifest, error) {
	file, err := openManifest(host, folder)
	if err != nil {
		return manifest{}, err
	}
	defer file.Close()
	stat, err := file.Stat()
	if err != nil {
		return manifest{}, err
	}
	info, err := host.FS.Lstat(file.Name())
	if err != nil {
		return manifest{}, err
	}
	m := manifest{entries: map[string]fingerprint{}, displaced: map[string]string{}, uid: info.UID, gid: info.GID, written: stat.ModTime()}
	lines := bufio.NewScanner(io.LimitReader(file, maxManifestSize))
	for len(m.entries)+len(m.displaced) < 2*maxEntries && lines.Scan() {
		m.parse(lines.Text())
	}
	return m, lines.Err()
}

// parse skips a line that it does not understand. That entry then counts as added.
func (m manifest) parse(line string) {
	quoted, err := strconv.QuotedPrefix(line)
	if err != nil {
		return
	}
	name, _ := strconv.Unquote(quoted) // QuotedPrefix has checked it
	fields := strings.Fields(line[len(quoted):])
	if len(fields) == 2 && fields[0] == displacedWord {
		m.displaced[name] = fields[1]
	} else if s, ok := parseFingerprint(fields); ok {
		m.entries[name] = s
	}
}

// writeManifest writes the manifest. It is private, since it names and digests private files.
func (b *builder) writeManifest(from origin, displaced map[string]string) error {
	file, err := b.root.OpenFile(manifestName, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewWriter(file)
	if err := json.NewEncoder(lines).Encode(from); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(b.entries)) {
		fmt.Fprintf(lines, "%q %s\n", name, b.entries[name])
	}
	for _, name := range slices.Sorted(maps.Keys(displaced)) {
		fmt.Fprintf(lines, "%q %s %s\n", name, displacedWord, displaced[name])
	}
	return errors.Join(lines.Flush(), file.Close(), b.setOwnerAndMode(manifestName, 0o600))
}

// conditionUnder is condition for a folder that is about to be unpacked anew. An edited file
// that is now excluded is no longer the archive's, and so counts as added.
func (m manifest) conditionUnder(exclude exclusions, e hostfs.TreeEntry) condition {
	state := m.condition(e)
	if state == edited && exclude.matches(".", e.Name) {
		return added
	}
	return state
}

// A condition is how an entry of the folder relates to what was unpacked.
type condition int

const (
	unchanged condition = iota
	edited
	added
)

// condition reads all of a file that may be unchanged. A folder is unchanged whatever is in it.
func (m manifest) condition(e hostfs.TreeEntry) condition {
	s, unpacked := m.entries[e.Name]
	switch {
	case e.Name == ".":
		return unchanged
	case !unpacked, s.kind != e.Type:
		return added
	case s.kind == fs.ModeDir, s.matches(e, m.written):
		return unchanged
	}
	return edited
}
