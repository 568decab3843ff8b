package gitrepo

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
)

// pathsFile lists what a tree should hold. It is read only if the fingerprint differs.
const pathsFile = "paths"

// A manifest is what is stored beside a tree.
type manifest struct {
	// Fingerprint notices a script that wrote into the tree, which modes cannot keep
	// root from doing. It is no defence against someone who means to.
	Fingerprint string `json:"seal"`
	// Absent says, by path, why what is there is not the real content.
	Absent map[string]string `json:"absent"`
	// Folder is the Cache.Folder that a commit was written for.
	Folder string `json:"folder,omitempty"`
	// Partial says that nothing in Folder names HPT_REPO, so the rest was left out.
	Partial bool `json:"partial,omitempty"`
}

type stamp struct {
	path string
	info fs.FileInfo
}

func stampTree(root *os.Root) ([]stamp, error) {
	var stamps []stamp
	var visit func(prefix string) error
	visit = func(prefix string) error {
		dir, err := root.Open(prefix + ".")
		if err != nil {
			return err
		}
		infos, err := dir.Readdir(-1)
		if err := errors.Join(err, dir.Close()); err != nil {
			return err
		}
		slices.SortFunc(infos, func(a, b fs.FileInfo) int { return strings.Compare(a.Name(), b.Name()) })
		for _, info := range infos {
			stamps = append(stamps, stamp{path: prefix + info.Name(), info: info})
			if info.IsDir() {
				if err := visit(prefix + info.Name() + "/"); err != nil {
					return err
				}
			}
		}
		return nil
	}
	err := visit("")
	return stamps, err
}

func fingerprint(stamps []stamp) string {
	hasher := sha256.New()
	var line []byte
	for _, stamp := range stamps {
		line = append(append(line[:0], stamp.path...), 0)
		line = strconv.AppendUint(line, uint64(stamp.info.Mode()), 8)
		if !stamp.info.IsDir() {
			line = strconv.AppendInt(append(line, ' '), stamp.info.Size(), 10)
			line = strconv.AppendInt(append(line, ' '), stamp.info.ModTime().UnixNano(), 10)
		}
		line = append(line, 0)
		hasher.Write(line)
	}
	return hex.EncodeToString(hasher.Sum(nil))
}

func joinPaths(stamps []stamp) []byte {
	var joined []byte
	for _, stamp := range stamps {
		joined = append(append(joined, stamp.path...), 0)
	}
	return joined
}

// checkFingerprint proves a tree unchanged, after removing whatever was added to it.
func checkFingerprint(root *os.Root, want, pathsPath string) error {
	stamps, err := stampTree(root)
	if err != nil || fingerprint(stamps) == want {
		return err
	}
	expected := map[string]bool{}
	for path := range strings.SplitSeq(readOptional(pathsPath), "\x00") {
		expected[path] = true
	}
	original := slices.DeleteFunc(slices.Clone(stamps), func(s stamp) bool { return !expected[s.path] })
	if fingerprint(original) != want {
		return errors.New("its files were changed after it was stored; steps must not write into HPT_REPO")
	}
	for _, stamp := range stamps {
		if !expected[stamp.path] {
			err = errors.Join(err, root.RemoveAll(stamp.path))
		}
	}
	return err
}
