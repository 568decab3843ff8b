// Package content finds the bytes that a config refers to: in the repository,
// on the host, at a URL, or behind a resolver. It owns the download cache, and
// knows nothing of steps or expressions.
package content

import (
	"crypto/sha256"
	"encoding/hex"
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

var errNoDigest = errors.New("a URL needs a digest; set sha256, or end the URL in ?sha256=HEX")

// A Ref says where some content is. Equal Refs name the same content.
type Ref struct {
	Origin string
	// Path is absolute for Host, the whole URL for HTTP, and otherwise clean
	// and relative to the origin's root.
	Path string
	// SHA256, in lower-case hex, is the digest that the content must have.
	SHA256 string
	// Headers are sent with the request for a URL, one "Name: value" a line. They may be secret.
	Headers string `json:"-"`
}

// String returns the reference as a config in the repository's root would
// write it, less the digest and the parts of a URL that may be credentials.
func (r Ref) String() string {
	switch r.Origin {
	case Repo, Host:
		return r.Path
	case HTTP:
		return publicURL(r.Path)
	}
	return r.Origin + "://" + r.Path
}

// Remote reports whether reading r may need the network.
func (r Ref) Remote() bool {
	return r.Origin != Repo && r.Origin != Host
}

// Join returns the entry called name, or the pattern name, in the folder r.
func (r Ref) Join(name string) (Ref, error) {
	switch r.Origin {
	case HTTP:
		return Ref{}, fmt.Errorf("%s is a URL, not a folder", r)
	case Host:
		return Ref{Origin: Host, Path: path.Join(r.Path, name)}, nil
	}
	return inside(r.Origin, path.Join(r.Path, name), name)
}

// WithSHA256 returns r pinned to a digest written in hex, such as a step's
// sha256 attribute. An empty digest changes nothing.
func (r Ref) WithSHA256(digest string) (Ref, error) {
	if digest == "" {
		return r, nil
	}
	return r.pin(digest)
}

func (r Ref) pin(digest string) (Ref, error) {
	sum, err := hex.DecodeString(strings.TrimSpace(digest))
	if err != nil || len(sum) != sha256.Size {
		return Ref{}, fmt.Errorf("the sha256 of %s must be 64 hexadecimal digits, as sha256sum prints them", r)
	}
	digest = hex.EncodeToString(sum)
	if r.SHA256 != "" && r.SHA256 != digest {
		return Ref{}, fmt.Errorf("%s is given two different sha256 digests; keep one", r)
	}
	r.SHA256 = digest
	return r, nil
}

// Validate refuses a URL that has no digest. Call it once WithSHA256 has had
// its turn; Open refuses such a reference too.
func (r Ref) Validate() error {
	if r.Origin == HTTP && r.SHA256 == "" {
		return fmt.Errorf("cannot use %s: %w", r, errNoDigest)
	}
	return nil
}

// publicURL drops the user, password and query, where tokens usually are. It
// does not parse, so that it also serves for a malformed URL.
func publicURL(text string) string {
	scheme, rest, _ := strings.Cut(text, "://")
	authority, _, _ := strings.Cut(rest, "/")
	rest = rest[strings.LastIndex(authority, "@")+1:]
	rest, _, _ = strings.Cut(rest, "?")
	return scheme + "://" + rest
}
