package gitrepo

import (
	"cmp"
	"context"
	"fmt"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
)

const rewindMetadata = "rewind.json"

// A Candidate is a commit that has been fetched, and waits to be admitted.
type Candidate struct {
	mirror *openMirror
	commit plumbing.Hash
	// tag is what the ref names, if that is an annotated tag.
	tag     plumbing.Hash
	tagName string
}

// Revision returns the commit.
func (c *Candidate) Revision() string { return c.commit.String() }

// Objects returns what may carry the candidate's signature: the commit, and the annotated
// tag that the ref names, if any.
func (c *Candidate) Objects() ([]Signed, error) {
	repo := c.mirror.repo
	raw, err := repo.raw(c.commit)
	if err != nil {
		return nil, maybeCorrupt(err)
	}
	objects := []Signed{splitCommit(raw)}
	if c.tag.IsZero() {
		return objects, nil
	}
	var tag object.Tag
	target, peelErr := repo.peel(c.tag)
	raw, err = repo.raw(c.tag)
	if err := cmp.Or(peelErr, err, repo.decode(c.tag, &tag)); err != nil {
		return nil, maybeCorrupt(err)
	}
	signed := splitTag(raw)
	// A tag's name, and the commit that it leads to, are so far only the server's word.
	if tag.Name != c.tagName || target != c.commit {
		signed.Invalid = fmt.Errorf("was made as %.100q, for commit %.12s", tag.Name, target)
	}
	return append(objects, signed), nil
}

// DescendsFrom reports whether the candidate is ancestor or descends from it. It
// fetches as much history as that takes, once: a "no" is remembered.
func (c *Candidate) DescendsFrom(ctx context.Context, ancestor string) (bool, error) {
	question := [2]string{c.Revision(), ancestor}
	if refused, _ := ReadMetadata[[2]string](c.mirror.Cache, rewindMetadata); refused == question {
		return false, nil
	}
	if !plumbing.IsHash(ancestor) {
		return false, fmt.Errorf("%q is not a commit", ancestor)
	}
	descends, err := c.mirror.descends(ctx, c.commit, ancestor)
	if descends || err != nil {
		return descends, err
	}
	return false, WriteMetadata(c.mirror.Cache, rewindMetadata, question)
}
