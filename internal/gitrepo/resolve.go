package gitrepo

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
)

// Where refs of each sort live.
const (
	BranchPrefix = "refs/heads/"
	TagPrefix    = "refs/tags/"
)

const (
	hashDigits    = 40
	minHashDigits = 7
)

var errEmpty = errors.New("the repository is empty; push a commit to it")

// A listing is what a remote has of the refs that were asked for.
type listing struct {
	refs       map[string]plumbing.Hash // with HEAD, if that leads anywhere
	headBranch string
	// peel returns the commit behind a ref, which may be an annotated tag.
	peel func(name string) (plumbing.Hash, error)
	// anyCommit says that the remote may be asked for commits that it does not list.
	anyCommit bool
	// hasTips says that no branch or tag was left out.
	hasTips bool
}

func (l *listing) has(name string) bool {
	_, ok := l.refs[name]
	return ok
}

// namesFor returns the full names that ref may stand for.
func namesFor(ref string) []string {
	switch {
	case plumbing.IsHash(ref):
		return nil
	case ref == "" || ref == "HEAD":
		return []string{"HEAD"}
	case strings.HasPrefix(ref, "refs/"):
		return []string{ref, BranchPrefix + ref, TagPrefix + ref}
	}
	return []string{BranchPrefix + ref, TagPrefix + ref}
}

// A Target is what a ref meant when it was resolved.
type Target struct {
	// Ref is the full name, or "" for a bare commit.
	Ref string
	// Commit is zero for an abbreviated commit, which only a fetch can expand.
	Commit plumbing.Hash

	abbreviation string
}

// Pinned returns the commit that ref spells out in full, if it does.
func Pinned(ref string) (plumbing.Hash, bool) {
	return plumbing.NewHash(ref), plumbing.IsHash(ref)
}

// MayAbbreviate reports whether ref looks like the start of a commit's name.
func MayAbbreviate(ref string) bool {
	return len(ref) >= minHashDigits && len(ref) < hashDigits && strings.Trim(ref, "0123456789abcdefABCDEF") == ""
}

// CheckRef refuses text that can name no branch, tag or commit.
func CheckRef(ref string) error {
	if ref != "" && plumbing.ReferenceName("refs/any/"+ref).Validate() != nil {
		return fmt.Errorf("%q is not the name of a branch, a tag or a commit", ref)
	}
	return nil
}

// Resolve returns what the session's ref means.
func (s *Session) Resolve() (Target, error) {
	ref := s.ref
	if commit, ok := Pinned(ref); ok {
		return Target{Commit: commit}, nil
	}
	if s.listing.hasTips && len(s.listing.refs) == 0 {
		return Target{}, errEmpty
	}
	if ref == "" || ref == "HEAD" {
		return s.listing.head()
	}
	var found []Target
	for _, name := range namesFor(ref) {
		if !s.listing.has(name) {
			continue
		}
		commit, err := s.listing.peel(name)
		if err != nil {
			return Target{}, err
		}
		found = append(found, Target{Ref: name, Commit: commit})
	}
	switch {
	case len(found) > 1 && found[0].Commit != found[1].Commit:
		return Target{}, fmt.Errorf("%q is ambiguous; set ref to %s or %s", ref, found[0].Ref, found[1].Ref)
	case len(found) > 0:
		return found[0], nil
	case MayAbbreviate(ref):
		return Target{abbreviation: strings.ToLower(ref)}, nil
	}
	return Target{}, fmt.Errorf("the repository has no branch or tag %q; push it, or change ref", ref)
}

func (l *listing) head() (Target, error) {
	commit, ok := l.refs["HEAD"]
	if !ok {
		return Target{}, errors.New("the repository's HEAD names a branch that does not exist; set ref, or change its default branch")
	}
	if _, ok := l.refs[l.headBranch]; !ok || CheckRef(l.headBranch) != nil {
		return Target{Commit: commit}, nil
	}
	return Target{Ref: l.headBranch, Commit: commit}, nil
}

// Tags returns the remote's tags, by full name. One that Resolve has seen is as it was then.
func (s *Session) Tags(ctx context.Context) (map[string]plumbing.Hash, error) {
	all := s.listing
	if !all.hasTips {
		var err error
		if all, err = s.peer.list(ctx, []string{TagPrefix}); err != nil {
			return nil, s.remote.scrub(err)
		}
		maps.Copy(all.refs, s.listing.refs)
	}
	tags := map[string]plumbing.Hash{}
	for name, hash := range all.refs {
		if strings.HasPrefix(name, TagPrefix) && CheckRef(name) == nil {
			tags[name] = hash
		}
	}
	return tags, nil
}
