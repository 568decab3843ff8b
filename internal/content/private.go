package content

import (
	"slices"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
)

const worldRead = 0o004

// StatReachable describes a path on the host with only the rights that the folders above
// it leave. For what comes with the configs, the folders that hold those do not count:
// configs in /root are no more secret than configs in /srv.
func (s *Store) StatReachable(name string) (hostfs.Info, error) {
	realPath, err := s.Host.RealPath(name)
	if err != nil {
		return hostfs.Info{}, err
	}
	return s.Host.StatReachable(name, func(folder string) bool {
		return slices.ContainsFunc(s.ConfigDirs, func(dir string) bool {
			dir, err := s.Host.RealPath(dir)
			return err == nil && hostfs.Within(dir, folder) && (hostfs.Within(realPath, dir) || s.isNamedRelatively(name))
		})
	})
}

// isNamedRelatively reports whether a local file has referred to name, or to a folder
// above it, by a relative path.
func (s *Store) isNamedRelatively(name string) bool {
	for named := range s.namedRelatively {
		if hostfs.Within(name, named) {
			return true
		}
	}
	return false
}

// IsPrivate reports whether ref is on the host, and not everyone can read it.
func (s *Store) IsPrivate(ref Ref) bool {
	if ref.Origin != Host {
		return false
	}
	info, err := s.StatReachable(ref.Path)
	return err != nil || info.Perms&worldRead == 0
}
