// Package content finds the bytes that a config refers to: in the repository,
// on the host, or behind a resolver. It knows nothing of steps or expressions.
package content

import (
	"errors"
	"fmt"
	"path"
	"strings"
)

// Origins that need no declaration. Any other origin is a resolver's name.
const (
	Repo = "repo"
	Host = "host"
	HTTP = "http"
)

// A Ref says where some content is. Equal Refs name the same content.
type Ref struct {
	Origin string
	// Path is absolute for Host, the whole URL for HTTP, and otherwise clean
	// and relative to the origin's root.
	Path string
	// SHA256, in lower-case hex, is the digest that the content must have.
	SHA256 string
}

// String returns the reference as a config in the repository's root would
// write it, less the digest.
func (r Ref) String() string {
	switch r.Origin {
	case Repo, Host, HTTP:
		return r.Path
	}
	return r.Origin + "://" + r.Path
}

// Remote reports whether reading r may need the network.
func (r Ref) Remote() bool {
	return r.Origin != Repo && r.Origin != Host
}

// Resolve reads text as a reference written in the file from. It reads nothing.
func (s *Store) Resolve(from Ref, text string) (Ref, error) {
	scheme, rest, hasScheme := strings.Cut(text, "://")
	switch {
	case text == "":
		return Ref{}, errors.New("the reference is empty")
	case path.IsAbs(text):
		return Ref{Origin: Host, Path: path.Clean(text)}, nil
	case !hasScheme && from.Origin == Host:
		return Ref{Origin: Host, Path: path.Join(path.Dir(from.Path), text)}, nil
	case !hasScheme:
		return inside(from.Origin, path.Join(path.Dir(from.Path), text), text)
	case scheme == Repo:
		return inside(Repo, path.Join(".", rest), text)
	}
	return Ref{}, fmt.Errorf("unknown resolver %q in %q", scheme, text)
}

func inside(origin, name, written string) (Ref, error) {
	if name == ".." || strings.HasPrefix(name, "../") {
		return Ref{}, fmt.Errorf("%q leaves the repository", written)
	}
	return Ref{Origin: origin, Path: name}, nil
}
