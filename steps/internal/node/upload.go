package node

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
)

// findUploads fails if a file provisioner has nothing to copy.
func (n *Node) findUploads(ctx context.Context, host *step.Host) error {
	for i, p := range n.Provisioners {
		if p.Type != "file" {
			continue
		}
		ref, err := resolve(host, &n.Self, p.Source)
		if err == nil {
			_, err = host.Content.Stat(ctx, ref)
		}
		if err != nil {
			return fmt.Errorf("cannot use the source of provisioner %d: %w", i+1, err)
		}
	}
	return nil
}

func (n *Node) upload(ctx context.Context, host *step.Host, p Provisioner, guest driver.Guest) error {
	ref, err := resolve(host, &n.Self, p.Source)
	if err != nil {
		return err
	}
	info, err := host.Content.Stat(ctx, ref)
	if err != nil {
		return err
	}
	destination := path.Clean(p.Destination)
	if strings.HasSuffix(p.Destination, "/") && !info.IsDir {
		destination = path.Join(destination, path.Base(ref.String()))
	}
	if ref.Remote() {
		if info.IsDir {
			return fmt.Errorf("%s is a folder; only one in the repository or on the host can be copied", ref)
		}
		return uploadFile(ctx, host, ref, guest, driver.File{Path: destination, Mode: 0o644, Size: info.Size})
	}
	tree, root := host.Content.Repo, ref.Path
	if ref.Origin == content.Host {
		tree, root = os.DirFS("/"), path.Join(".", ref.Path)
	}
	return fs.WalkDir(tree, root, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() && name == root { // the destination keeps its own mode
			return err
		}
		info, err := fs.Stat(tree, name)
		if err != nil {
			return err
		}
		below := relativeTo(root, name)
		file := driver.File{Path: path.Join(destination, below), Mode: info.Mode()}
		if ref.Origin == content.Repo {
			file.Mode = repositoryMode(info)
		}
		if entry.IsDir() {
			return guest.Write(ctx, file)
		}
		source := ref
		if file.Size = info.Size(); name != root {
			source = content.Ref{Origin: ref.Origin, Path: path.Join(ref.Path, below)}
		}
		return uploadFile(ctx, host, source, guest, file)
	})
}

func uploadFile(ctx context.Context, host *step.Host, ref content.Ref, guest driver.Guest, file driver.File) error {
	source, err := host.Content.Open(ctx, ref)
	if err != nil {
		return err
	}
	defer source.Close()
	file.Content = source
	return guest.Write(ctx, file)
}

func relativeTo(root, name string) string {
	if root == "." {
		return name
	}
	return path.Join(".", strings.TrimPrefix(name, root))
}

// repositoryMode returns 644 or 755, the only modes that git records.
func repositoryMode(info fs.FileInfo) fs.FileMode {
	if info.Mode()&0o100 != 0 {
		return info.Mode().Type() | 0o755
	}
	return info.Mode().Type() | 0o644
}
