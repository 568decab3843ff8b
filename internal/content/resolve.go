package content

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// Resolve reads text as a reference written in the file from. It fetches nothing.
//
// A relative path stays in the origin of from. In a file of another git
// repository, repo:// is that repository's root, so that a shared role works
// wherever it is imported; anywhere else it is the root of Store.Repo.
func (s *Store) Resolve(from Ref, text string) (Ref, error) {
	text, digest, pinned := cutDigest(text)
	ref, err := s.locate(from, text)
	if err != nil {
		return ref, err
	}
	ref = s.asStored(ref)
	if ref.Origin == Host && !path.IsAbs(text) {
		if s.namedRelatively == nil {
			s.namedRelatively = map[string]bool{}
		}
		s.namedRelatively[ref.Path] = true
	}
	if !pinned {
		return ref, nil
	}
	return ref.pin(digest)
}

// asStored finds a local file whose name has decomposed accents, as macOS writes them. A
// config cannot spell that name, since its strings are always composed.
func (s *Store) asStored(ref Ref) Ref {
	decomposed := Ref{Origin: ref.Origin, Path: norm.NFD.String(ref.Path)}
	s.unrepeatable = s.unrepeatable || decomposed.Path != ref.Path && ref.Origin == Host
	if decomposed != ref && !s.existsLocally(ref) && s.existsLocally(decomposed) {
		return decomposed
	}
	return ref
}

func (s *Store) existsLocally(ref Ref) bool {
	err := fs.ErrNotExist
	switch {
	case ref.Origin == Repo && s.Repo != nil:
		_, err = fs.Lstat(s.Repo, ref.Path)
	case ref.Origin == Host && s.Host != nil:
		_, err = s.Host.Lstat(ref.Path)
	}
	return err == nil
}

// cutDigest splits off a last parameter called sha256.
func cutDigest(text string) (rest, digest string, found bool) {
	const name = "sha256="
	at := strings.LastIndex(text, name)
	if at < 1 || strings.Contains(text[at:], "&") {
		return text, "", false
	}
	rest, digest = text[:at-1], text[at+len(name):]
	if text[at-1] == '?' || text[at-1] == '&' && strings.Contains(rest, "?") {
		return rest, digest, true
	}
	return text, "", false
}

func (s *Store) locate(from Ref, text string) (Ref, error) {
	scheme, rest, hasScheme := strings.Cut(text, "://")
	switch {
	case text == "":
		return Ref{}, errors.New("the reference is empty")
	case strings.ContainsAny(text, "\x00\r\n"):
		return Ref{}, errors.New("the reference holds a line break or a zero byte; it must be one path or URL")
	case path.IsAbs(text):
		return Ref{Origin: Host, Path: path.Clean(text)}, nil
	case !hasScheme || strings.Contains(scheme, "/"):
		return beside(from, text)
	case strings.EqualFold(scheme, "http"), strings.EqualFold(scheme, "https"):
		return atURL(text)
	case scheme == Repo && s.isGit(from.Origin):
		return inside(from.Origin, path.Join(".", rest), text)
	case scheme == Repo, s.resolvers[scheme] != nil:
		return inside(scheme, path.Join(".", rest), text)
	}
	return Ref{}, s.unknownResolver(scheme)
}

func beside(from Ref, text string) (Ref, error) {
	switch from.Origin {
	case Host:
		return Ref{Origin: Host, Path: path.Join(path.Dir(from.Path), text)}, nil
	case HTTP:
		base, err := url.Parse(from.Path)
		if err != nil {
			return Ref{}, fmt.Errorf("%s is not a valid URL", from)
		}
		target, err := base.Parse("./" + text)
		if err != nil {
			return Ref{}, fmt.Errorf("a path beside %s is part of a URL; write %% as %%25", from)
		}
		return atURL(target.String())
	}
	return inside(from.Origin, path.Join(path.Dir(from.Path), text), text)
}

func inside(origin, name, written string) (Ref, error) {
	switch {
	case name != ".." && !strings.HasPrefix(name, "../"):
		return Ref{Origin: origin, Path: name}, nil
	case origin == Repo:
		return Ref{}, fmt.Errorf("%q leaves the repository", written)
	}
	return Ref{}, fmt.Errorf("%q leaves %s://", written, origin)
}

func atURL(text string) (Ref, error) {
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" {
		// The text is not shown: where a password ends in a malformed URL is unknown.
		return Ref{}, errors.New("the URL is not valid; write it as https://HOST/PATH, with special characters percent-encoded")
	}
	u.Fragment = ""
	return Ref{Origin: HTTP, Path: u.String()}, nil
}

func (s *Store) unknownResolver(name string) error {
	declared := "none is declared"
	if len(s.resolvers) > 0 {
		declared = "declared: " + strings.Join(slices.Sorted(maps.Keys(s.resolvers)), ", ")
	}
	if name == "file" || name == Host {
		return fmt.Errorf("unknown resolver %q (%s); write a file on the host as an absolute path", name, declared)
	}
	return fmt.Errorf("unknown resolver %q (%s); declare it as [bucket.%s] or [git.%[3]s]", name, declared, name)
}
