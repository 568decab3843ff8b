package archive

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strconv"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// markerName is the file that says what a folder was unpacked from. It is in
// the folder, so that one swap changes both and no kill can part them. Its first
// line is an origin in JSON, and each further line is an entry's stamp.
const markerName = ".hpt-archive"

// An origin is all that decides what gets unpacked.
type origin struct {
	// Dest keeps a copy of the folder from passing for one that we made.
	Dest   string `json:"dest"`
	SHA256 string `json:"sha256"`
	Strip  int    `json:"strip"`
	UID    *int   `json:"uid,omitempty"`
	GID    *int   `json:"gid,omitempty"`
}

// stamp is a line that changes when someone changes the entry.
func stamp(name string, kind fs.FileMode, size, modified int64) string {
	if kind != 0 {
		return strconv.Quote(name) + " " + kind.String()[:1]
	}
	return fmt.Sprintf("%q %d %d", name, size, modified)
}

// A keptError says why a folder is neither replaced nor removed.
type keptError struct{ dest, cause, advice string }

func (e *keptError) Error() string {
	return fmt.Sprintf("cannot manage %s as an archive: %s; %s", e.dest, e.cause, e.advice)
}

// readOrigin wraps fs.ErrNotExist only if nothing is at dest.
func readOrigin(host *step.Host, dest string) (origin, error) { return readMarker(host, dest, nil) }

// readMarker adds the stamps to stamps, unless that is nil.
func readMarker(host *step.Host, dest string, stamps map[string]bool) (origin, error) {
	const advice = "move it away, or choose another dest"
	switch have, err := host.FS.Lstat(dest); {
	case err != nil:
		return origin{}, err
	case have.Type != fs.ModeDir:
		return origin{}, &keptError{dest, "it is " + have.What(), advice}
	}
	foreign := &keptError{dest, "no archive step made this folder, or its " + markerName + " was removed or changed",
		advice + ". If an earlier step makes it, as a home or a parent, put this step first"}
	name := path.Join(dest, markerName)
	switch info, err := host.FS.Lstat(name); {
	case errors.Is(err, fs.ErrNotExist), err == nil && info.Type != 0:
		return origin{}, foreign
	case err != nil:
		return origin{}, err
	}
	marker, err := host.FS.Open(name)
	if err != nil {
		return origin{}, err
	}
	defer marker.Close()
	const maxMarkerSize = 256 << 20
	lines := bufio.NewScanner(io.LimitReader(marker, maxMarkerSize))
	var have origin
	if !lines.Scan() || json.Unmarshal(lines.Bytes(), &have) != nil || have.Dest != dest {
		return origin{}, foreign
	}
	for stamps != nil && len(stamps) < maxEntries && lines.Scan() {
		stamps[lines.Text()] = true
	}
	return have, lines.Err()
}

// refusePlanted doubts the marker where anyone could have made the folder.
func refusePlanted(host *step.Host, want origin) error {
	const othersWrite = 0o002
	parent, err := host.FS.Stat(path.Dir(want.Dest))
	if err != nil || parent.Perms&othersWrite == 0 {
		return err
	}
	have, err := host.FS.Lstat(want.Dest)
	if err != nil || have.UID == 0 || have.UID == os.Geteuid() || want.UID != nil && have.UID == *want.UID {
		return err
	}
	return &keptError{want.Dest, fmt.Sprintf("anyone can make a folder there, and this one belongs to uid %d", have.UID), "move it away, or choose another dest"}
}

// replaceable fails unless dest is missing, or is ours and holds no mount.
func replaceable(host *step.Host, dest string) error {
	if _, err := readOrigin(host, dest); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return walk(host, dest, ".", func(string, hostfs.Info) error { return nil })
}

// walk visits name and all below it, by their paths from dest. A mount stops it.
func walk(host *step.Host, dest, name string, visit func(string, hostfs.Info) error) error {
	full := path.Join(dest, name)
	info, err := host.FS.Lstat(full)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // a running program's file
	}
	if err != nil {
		return err
	}
	switch mounted, err := host.FS.IsMount(full); {
	case err != nil:
		return err
	case mounted:
		return &keptError{dest, full + " is a mount point", "unmount it first"}
	}
	if err := visit(name, info); err != nil || info.Type != fs.ModeDir {
		return err
	}
	names, err := host.FS.ReadDir(full)
	for _, base := range names {
		if err == nil {
			err = walk(host, dest, path.Join(name, base), visit)
		}
	}
	return err
}
