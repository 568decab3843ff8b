package source

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/gitrepo"
	"github.com/hpt-agent/hpt-agent/source/internal/verify"
)

func (s *Source) remote() (gitrepo.Remote, error) {
	return gitrepo.CredentialFiles(s.options.Auth).Remote(s.url, s.options.Getenv)
}

// mirror admits, if the source verifies, only signed commits that descend from
// floor, or from anything if that is "".
func (s *Source) mirror(floor string) (gitrepo.Mirror, error) {
	remote, err := s.remote()
	mirror := gitrepo.Mirror{Cache: s.cache, Remote: remote, Ref: s.options.Ref}
	if err != nil || !s.verifies() {
		return mirror, err
	}
	keys, err := s.keys()
	mirror.Admit = func(ctx context.Context, candidate *gitrepo.Candidate) error {
		// The signature comes first, so that no stranger's commit causes a long fetch.
		if err := checkSigned(candidate, keys); err != nil {
			return err
		}
		return checkDescent(ctx, candidate, floor)
	}
	return mirror, err
}

func (s *Source) pullGit(ctx context.Context) (*gitrepo.Tree, error) {
	mirror, err := s.mirror(s.floor().Revision)
	if err != nil {
		return nil, err
	}
	tree, err := mirror.Export(ctx)
	if err == nil && s.verifies() {
		s.raiseFloor(tree, time.Time{})
	}
	return tree, err
}

func (s *Source) pullAncestor(ctx context.Context, revision string) (*gitrepo.Tree, error) {
	mirror, err := s.mirror("")
	if err != nil {
		return nil, err
	}
	history, err := mirror.History(ctx, s.tip, revision)
	if err != nil {
		return nil, err
	}
	if history[len(history)-1].Revision != revision {
		return nil, fmt.Errorf("it is not among the last %d first parents of %.12s", gitrepo.MaxHistory, s.tip)
	}
	return mirror.ExportPast(ctx, revision)
}

func checkSigned(candidate *gitrepo.Candidate, keys *verify.Keys) error {
	objects, err := candidate.Objects()
	if err != nil {
		return err
	}
	var reasons []string
	for _, object := range objects {
		why := object.Invalid
		if why == nil {
			why = keys.Git(object.Payload, object.Signature)
		}
		if why == nil {
			return nil
		}
		reasons = append(reasons, fmt.Sprintf("the %s %v", object.Kind, why))
	}
	return refuse(candidate.Revision(), errors.New(strings.Join(reasons, ", and ")+"; push a commit or tag signed by a key in [verify]"))
}

func checkDescent(ctx context.Context, candidate *gitrepo.Candidate, floor string) error {
	if floor == "" || floor == candidate.Revision() {
		return nil
	}
	descends, err := candidate.DescendsFrom(ctx, floor)
	if descends || err != nil {
		return err
	}
	return refuse(candidate.Revision(), fmt.Errorf("it does not descend from %.12s, the last verified revision, so the ref was rewound or rewritten; "+
		"push a descendant of that commit, or set allow_rewind", floor))
}
