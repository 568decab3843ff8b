package repotest

import (
	"archive/tar"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config"
	"github.com/hpt-agent/hpt-agent/converge/internal/exports"
	"github.com/hpt-agent/hpt-agent/converge/internal/jsonvalue"
	"github.com/hpt-agent/hpt-agent/hieradata"
	"github.com/hpt-agent/hpt-agent/internal/tarfile"
)

// archive streams all that goes into a container's home, owned by root.
func (r *runner) archive(scope hieradata.Scope, test *config.Test) io.ReadCloser {
	reader, writer := io.Pipe()
	go func() { writer.CloseWithError(r.pack(tar.NewWriter(writer), scope, test)) }()
	return reader
}

func (r *runner) pack(archive *tar.Writer, scope hieradata.Scope, test *config.Test) error {
	// The repository is then a source that is tried by hand beside this one, which no ring holds back.
	agentConfig := fmt.Sprintf("source = %q\n", home+"/unused")
	if scope.Host != "" {
		agentConfig += fmt.Sprintf("host = %s\n", jsonvalue.String(scope.Host))
	}
	agentConfig += fmt.Sprintf("[report]\nbucket = %q\n", "file://"+home)
	files := map[string][]byte{
		"agent.toml":        []byte(agentConfig),
		"scope.json":        jsonvalue.Encode(cty.ObjectVal(scope.Vars)),
		"facts.d/test.json": jsonvalue.Encode(scope.Facts),
	}
	for name, values := range test.Exports {
		for host, value := range values {
			files[exports.Key(name, host)] = exports.Object(value)
		}
	}
	for name, text := range files {
		if err := archive.WriteHeader(&tar.Header{Name: path.Join(home[1:], name), Mode: 0o644, Size: int64(len(text))}); err != nil {
			return err
		}
		if _, err := archive.Write(text); err != nil {
			return err
		}
	}
	program, err := os.Executable()
	if err != nil {
		return err
	}
	if err := tarfile.Add(archive, path.Join(home[1:], "hpt-agent"), program); err != nil {
		return err
	}
	err = fs.WalkDir(os.DirFS(r.tree.Dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == ".git" && entry.IsDir():
			return fs.SkipDir
		case entry.Name() == ".git" || name == ".":
			return nil
		}
		return tarfile.Add(archive, path.Join(home[1:], "repo", name), filepath.Join(r.tree.Dir, name))
	})
	if err != nil {
		return err
	}
	return archive.Close()
}
