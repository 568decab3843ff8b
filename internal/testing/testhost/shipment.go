package testhost

import (
	"archive/tar"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/tarfile"
)

const (
	shippedRoot  = "/repo"
	shippedTest  = shippedRoot + "/bin/package.test"
	shippedAgent = shippedRoot + "/bin/hpt-agent"

	// unpack reads a shipment from standard input. The guest's clock may lag.
	unpack = "tar -x -m -C /"
)

// A shipment maps paths in a host to the files and folders to copy there.
type shipment map[string]string

// pack lists what a test needs, and returns the folder to run it in.
func pack(t testing.TB, asked request) (files shipment, dir string) {
	t.Helper()
	files, dir, err := packRepository(asked.agent)
	if err != nil {
		t.Fatal(err)
	}
	if len(asked.prepare) > 0 {
		extra := t.TempDir()
		for _, prepare := range asked.prepare {
			prepare(extra)
		}
		files[Files(t)] = extra
	}
	return files, dir
}

func packRepository(withAgent bool) (files shipment, dir string, err error) {
	root, err := repositoryRoot()
	if err != nil {
		return nil, "", err
	}
	relative, err := filepath.Rel(root, packageDir)
	if err != nil {
		return nil, "", err
	}
	entries, err := os.ReadDir(packageDir)
	if err != nil {
		return nil, "", err
	}
	names := []string{"go.mod", "testdata", "examples", "docs", "packaging", path.Join(relative, "testdata")}
	for _, entry := range entries {
		if !entry.IsDir() {
			names = append(names, path.Join(relative, entry.Name()))
		}
	}
	files = shipment{}
	for _, name := range names {
		if _, err := os.Lstat(filepath.Join(root, name)); !errors.Is(err, fs.ErrNotExist) {
			files[path.Join(shippedRoot, name)] = filepath.Join(root, name)
		}
	}
	if files[shippedTest], err = testBinary(); err != nil {
		return nil, "", err
	}
	if withAgent {
		if files[shippedAgent], err = agentBinary(); err != nil {
			return nil, "", err
		}
	}
	return files, path.Join(shippedRoot, relative), nil
}

// stream returns the shipment as a tar archive. The caller closes it.
func (s shipment) stream() io.ReadCloser {
	reader, writer := io.Pipe()
	go func() { writer.CloseWithError(s.write(tar.NewWriter(writer))) }()
	return reader
}

func (s shipment) write(archive *tar.Writer) error {
	for _, dest := range slices.Sorted(maps.Keys(s)) {
		err := filepath.WalkDir(s[dest], func(src string, _ fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			return tarfile.Add(archive, dest[1:]+src[len(s[dest]):], src)
		})
		if err != nil {
			return err
		}
	}
	return archive.Close()
}
