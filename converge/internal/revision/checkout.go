package revision

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/internal/gitrepo"
	"github.com/hpt-agent/hpt-agent/source"
)

// Checkout returns a revision of the checkout that dir is in, from dir down, or
// for "" dir as it is. With --source, it pulls the revision from there.
func (s *Source) Checkout(ctx context.Context, dir, revision string) (runenv.Tree, error) {
	local := s.env.Options.Source == ""
	if local && revision == "" {
		return s.env.LocalTree([]string{dir})
	}
	err := s.chooseCache()
	if err != nil {
		return runenv.Tree{}, err
	}
	options, path := s.options, s.identity.Path
	options.Verify = source.Verify{}
	if local {
		if options.URL, path, revision, err = findCommit(dir, revision); err != nil {
			return runenv.Tree{}, err
		}
	}
	if revision != "" {
		options.Ref = revision
	}
	options.Path = path
	opened, err := source.Open(options)
	if err != nil {
		return runenv.Tree{}, err
	}
	snapshot, err := opened.Pull(ctx)
	if err != nil {
		return runenv.Tree{}, err
	}
	return treeAt(s.env, snapshot, path)
}

// findCommit returns the top of the checkout that dir is in, the way from there
// to dir, and the commit that revision names.
func findCommit(dir, revision string) (top, path, commit string, err error) {
	if dir, err = filepath.Abs(dir); err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	for top = dir; err == nil; top = filepath.Dir(top) {
		if commit, err = commitIn(top, revision); commit != "" {
			path, err = filepath.Rel(top, dir)
			return top, path, commit, err
		}
		if err == nil && top == filepath.Dir(top) {
			err = errors.New(dir + " is in no git checkout; run this in one, or pass --source URL")
		}
	}
	return "", "", "", fmt.Errorf("cannot read revision %s: %w", revision, err)
}

// commitIn returns "" if dir is not the top of a repository.
func commitIn(dir, revision string) (string, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	if !gitrepo.IsRepository(root) {
		return "", nil
	}
	repo, err := gitrepo.Open(root)
	if err != nil {
		return "", err
	}
	defer repo.Close()
	hash, err := repo.RevParse(revision)
	if err != nil {
		return "", err
	}
	return hash.String(), nil
}
