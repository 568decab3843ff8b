package pkg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// stagingDir has a fixed name, so that the next transaction clears what a
// killed agent left.
const stagingDir = "/var/cache/hpt-agent-packages"

// srcVersion returns the version of the package in Src. A pinned file that has
// been seen before is not even fetched.
func (p *Package) srcVersion(ctx context.Context, s *system) (string, error) {
	digest := cmp.Or(p.Src.SHA256, s.digests[*p.Src])
	if digest == "" {
		var err error
		if digest, err = s.host.Content.Digest(ctx, *p.Src); err != nil {
			return "", p.srcError(err)
		}
		s.digests[*p.Src] = digest
	}
	return s.cached("src/"+p.name(), digest, func() (string, error) {
		file, err := p.openSrc(ctx, s)
		if err != nil {
			return "", err
		}
		defer file.Close()
		identity, err := s.identify(ctx, file)
		if err != nil {
			return "", fmt.Errorf("cannot read %s as a %s file: %w", p.Src, s.fileSuffix(), err)
		}
		fields := strings.Fields(identity)
		if len(fields) != 3 {
			return "", fmt.Errorf("cannot read %s: it has no name, architecture or version", p.Src)
		}
		if name := qualify(fields[0], fields[1]); name != p.name() {
			return "", fmt.Errorf("%s holds the package %s, not %s; correct name or src", p.Src, name, p.name())
		}
		return strings.TrimPrefix(fields[2], "0:"), nil
	})
}

// stage copies Src to where the manager can read it, and returns the path.
func (p *Package) stage(ctx context.Context, s *system) (string, error) {
	if _, err := p.srcVersion(ctx, s); err != nil {
		return "", err
	}
	if err := os.MkdirAll(stagingDir, 0o700); err != nil {
		return "", err
	}
	file, err := os.Create(filepath.Join(stagingDir, strings.ReplaceAll(p.name(), ":", "_")+s.fileSuffix()))
	if err != nil {
		return "", err
	}
	return file.Name(), errors.Join(p.copySrc(ctx, s, file), file.Close())
}

func (p *Package) copySrc(ctx context.Context, s *system, to io.Writer) error {
	file, err := p.openSrc(ctx, s)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := io.Copy(to, file); err != nil {
		return fmt.Errorf("cannot copy %s: %w", p.Src, err)
	}
	return nil
}

func (p *Package) openSrc(ctx context.Context, s *system) (io.ReadCloser, error) {
	file, err := s.host.Content.Open(ctx, *p.Src)
	return file, p.srcError(err)
}

// srcError allows for a file on the host that an earlier step will make.
func (p *Package) srcError(err error) error {
	if p.Src.Origin == content.Host && errors.Is(err, fs.ErrNotExist) {
		return step.Missing("src "+p.Src.String(), "create it in an earlier step")
	}
	return err
}
