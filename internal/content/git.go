package content

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/flock"
	"github.com/hpt-agent/hpt-agent/internal/gitrepo"
	"github.com/hpt-agent/hpt-agent/internal/transfer"
)

// gitSilence is how long a git server may say nothing. One that is busy
// packing sends a sign of life every five seconds.
const gitSilence = 15 * time.Second

// A checkout is the commit that a git resolver has for this run.
type checkout struct {
	*gitrepo.Tree
	cache gitrepo.Cache
}

// parseURL also checks the rest of g, without any I/O.
func (g Git) parseURL() (gitrepo.URL, error) {
	if g.URL == "" {
		return gitrepo.URL{}, errors.New("url is required")
	}
	u, err := gitrepo.ParseURL(g.URL)
	switch {
	case err != nil:
		return u, err
	case u.IsLocal() && !path.IsAbs(g.URL) && !strings.Contains(g.URL, "://"):
		return u, errors.New("url must be https://HOST/PATH, USER@HOST:PATH, ssh://HOST/PATH or an absolute path")
	case g.SSHKey != "" && !path.IsAbs(g.SSHKey) && !strings.Contains(g.SSHKey, "PRIVATE KEY-----"):
		return u, errors.New("ssh_key must be a private key, or the absolute path of one")
	case g.Ref != "":
		return u, gitrepo.CheckRef(g.Ref)
	}
	return u, nil
}

func (s *Store) gitTree(ctx context.Context, name string) (fs.FS, error) {
	declared := *s.resolvers[name].git
	if err := s.checkPinnedGit(declared); err != nil {
		return nil, err
	}
	session, err := s.remote()
	if err != nil {
		return nil, err
	}
	if found := session.checkouts[declared]; found != nil {
		return found.Tree, nil
	}
	u, err := declared.parseURL()
	if err != nil {
		return nil, err
	}
	cache := gitrepo.Cache{Dir: session.cache.use(entryName(treeEntry, u.String(), declared.Ref))}
	lock, err := lockFolder(ctx, cache.Dir)
	if err != nil {
		return nil, err
	}
	defer flock.Release(lock)
	tree, err := s.export(ctx, name, u, cache)
	if err != nil {
		return nil, err
	}
	session.checkouts[declared] = &checkout{Tree: tree, cache: cache}
	return tree, nil
}

func (s *Store) export(ctx context.Context, name string, u gitrepo.URL, cache gitrepo.Cache) (tree *gitrepo.Tree, err error) {
	session, declared := s.session, *s.resolvers[name].git
	if commit, pinned := gitrepo.Pinned(declared.Ref); pinned {
		if tree, err := cache.Open(commit.String()); err == nil {
			return tree, nil
		}
	}
	remote := gitrepo.Remote{URL: u, Stall: cmp.Or(s.deadlines.Stall, gitSilence), Getenv: s.getenv}
	if remote.Credentials, err = s.gitCredentials(ctx, declared, u); err != nil {
		return nil, err
	}
	address := session.gitServer(u)
	err = session.request(address, func() (err error) {
		tree, err = gitrepo.Mirror{Cache: cache, Remote: remote, Ref: declared.Ref}.Export(ctx)
		return err
	})

	// The note is the commit that may stand in during an outage.
	entry := entryName(noteEntry, "git", u.String(), declared.Ref)
	switch {
	case err == nil:
		if err := writeNote(session.cache, entry, tree.Revision()); err != nil {
			return nil, errors.Join(err, tree.Close())
		}
		return tree, nil
	case transfer.IsOutage(err):
		commit, _ := readNote[string](session.cache, entry)
		if tree, unusable := cache.Open(commit); unusable == nil {
			session.warnStale(address, Ref{Origin: name})
			return tree, nil
		}
		return nil, err
	case ctx.Err() == nil:
		session.cache.dropNote(entry)
	}
	// Not wrapped: a missing repository must not pass for a missing file.
	return nil, fmt.Errorf("%s: %s", u, err.Error())
}

func (s *Store) gitCredentials(ctx context.Context, g Git, u gitrepo.URL) (gitrepo.Credentials, error) {
	if !u.IsSSH() {
		return gitrepo.Credentials{Token: strings.TrimSpace(g.Token)}, nil
	}
	if !path.IsAbs(g.SSHKey) {
		return gitrepo.Credentials{SSHKey: g.SSHKey}, nil
	}
	key, err := s.ReadText(ctx, Ref{Origin: Host, Path: path.Clean(g.SSHKey)})
	if err != nil {
		// Not wrapped: a missing key must not pass for a missing file.
		return gitrepo.Credentials{}, errors.New("cannot read ssh_key: " + err.Error())
	}
	s.secrets().Add(string(key))
	return gitrepo.Credentials{SSHKey: string(key)}, nil
}

// gitServer names a server after the first repository that was asked of it.
func (s *session) gitServer(u gitrepo.URL) string {
	if i := slices.IndexFunc(s.gitServers, u.SameServer); i >= 0 {
		return s.gitServers[i].String()
	}
	s.gitServers = append(s.gitServers, u)
	return u.String()
}

// trimCheckouts drops older commits. Nobody else may be using the cache.
func (s *session) trimCheckouts() error {
	keep := map[gitrepo.Cache][]string{}
	for _, c := range s.checkouts {
		keep[c.cache] = append(keep[c.cache], c.Revision())
	}
	var err error
	for cache, revisions := range keep {
		err = errors.Join(err, cache.Trim(revisions...))
	}
	return err
}
