package content

import (
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/bucket"
)

// A Bucket is a [bucket.NAME] block. URL is a host, or a URL with scheme and
// port. Without keys, those of the environment are used.
type Bucket struct {
	URL, Name, Region, AccessKey, SecretKey string
}

// Git is a [git.NAME] block. SSHKey is a private key, or the absolute path of one.
type Git struct {
	URL, Ref, Token, SSHKey string
}

// A resolver is one declaration: exactly one of its fields is set.
type resolver struct {
	bucket *Bucket
	git    *Git
}

// DeclareBucket makes name:// refer to a bucket, in place of any bucket that
// had the name. It reads nothing.
func (s *Store) DeclareBucket(name string, b Bucket) error {
	if s.isGit(name) {
		return fmt.Errorf("%q already names a git repository; give the bucket another name", name)
	}
	s.addConfigSecret(b.SecretKey)
	if _, err := bucket.Config(b).Endpoint(); err != nil {
		return err
	}
	return s.declare(name, &resolver{bucket: &b})
}

// DeclareGit makes name:// refer to another repository, in place of any
// repository that had the name. It reads nothing.
func (s *Store) DeclareGit(name string, g Git) error {
	if s.resolvers[name] != nil && !s.isGit(name) {
		return fmt.Errorf("%q already names a bucket; give the repository another name", name)
	}
	s.addConfigSecret(g.Token)
	if !path.IsAbs(g.SSHKey) {
		s.addConfigSecret(g.SSHKey)
	}
	u, err := g.parseURL()
	if err != nil {
		return err
	}
	s.addConfigSecret(u.Secret())
	return s.declare(name, &resolver{git: &g})
}

func (s *Store) declare(name string, r *resolver) error {
	if slices.Contains([]string{Repo, Host, HTTP, "https", "file"}, strings.ToLower(name)) {
		return fmt.Errorf("the name %q is reserved; choose another", name)
	}
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."
	if name == "" || strings.Trim(name, allowed) != "" {
		return fmt.Errorf("%q cannot name a resolver; use letters, digits, dots, dashes and underscores", name)
	}
	if s.resolvers == nil {
		s.resolvers = map[string]*resolver{}
	}
	// What was read through the earlier declaration cannot be asked for again.
	if earlier := s.resolvers[name]; earlier != nil && s.session != nil && !reflect.DeepEqual(earlier, r) {
		s.unrepeatable = true
	}
	s.resolvers[name] = r
	return nil
}

func (s *Store) isGit(name string) bool {
	return s.resolvers[name] != nil && s.resolvers[name].git != nil
}

// Undeclare forgets every resolver, so that the Store can serve the compile of
// another host. What was fetched stays.
func (s *Store) Undeclare() { s.resolvers = nil }
