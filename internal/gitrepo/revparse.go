package gitrepo

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
)

// RevParse returns the commit that text names in a checkout, as people write it
// for git: a ref such as origin/main or a commit, with any ~N and ^N after it.
func (r *Repository) RevParse(text string) (plumbing.Hash, error) {
	parts := regexp.MustCompile(`^([^~^]+)((?:[~^]\d{0,6})*)$`).FindStringSubmatch(text)
	if parts == nil {
		return plumbing.ZeroHash, fmt.Errorf("%q is no branch, tag or commit", text)
	}
	hash, err := r.named(parts[1])
	for _, move := range regexp.MustCompile(`[~^]\d*`).FindAllString(parts[2], -1) {
		n, _ := strconv.Atoi(cmp.Or(move[1:], "1"))
		generations, parent := n, 1
		if move[0] == '^' {
			generations, parent = min(n, 1), n
		}
		for ; generations > 0 && err == nil; generations-- {
			hash, err = r.parent(hash, parent)
		}
	}
	return hash, err
}

// named tries the places that git does, in its order.
func (r *Repository) named(name string) (plumbing.Hash, error) {
	refs, err := r.Refs()
	if err != nil {
		return plumbing.ZeroHash, err
	}
	for _, full := range []string{name, "refs/" + name, TagPrefix + name, BranchPrefix + name, "refs/remotes/" + name, "refs/remotes/" + name + "/HEAD"} {
		if hash, ok := refs[full]; ok {
			return r.peel(hash)
		}
	}
	if hash, ok := Pinned(name); ok && r.Has(hash) {
		return r.peel(hash)
	} else if !ok && MayAbbreviate(name) {
		return r.Expand(strings.ToLower(name))
	}
	return plumbing.ZeroHash, fmt.Errorf("the checkout has no branch, tag or commit %q; fetch it", name)
}

func (r *Repository) parent(hash plumbing.Hash, number int) (plumbing.Hash, error) {
	commit, err := r.commit(hash)
	if err != nil {
		return hash, err
	}
	if number > len(commit.ParentHashes) || !r.Has(commit.ParentHashes[number-1]) {
		return hash, fmt.Errorf("the checkout has no parent %d of %.12s; if it is shallow, fetch more history", number, hash)
	}
	return commit.ParentHashes[number-1], nil
}
