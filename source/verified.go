package source

import (
	"time"

	"github.com/hpt-agent/hpt-agent/internal/gitrepo"
	"github.com/hpt-agent/hpt-agent/source/internal/verify"
)

// A Floor is the last verified revision of a source. The next must follow it,
// whichever ref that is on.
type Floor struct {
	Revision string `json:"revision"`
	// Made is the time of an archive's newest entry.
	Made time.Time `json:"made,omitzero"`
}

func (s *Source) verifies() bool {
	return s.options.Verify.AllowedSigners != "" || s.options.Verify.GPGKeyring != ""
}

// keys are read at every pull, so that removing one takes effect at once.
func (s *Source) keys() (*verify.Keys, error) {
	return verify.Load(s.options.Verify.AllowedSigners, s.options.Verify.GPGKeyring, time.Now())
}

// floor returns the revision to follow, which is zero if any will do.
func (s *Source) floor() Floor {
	if s.options.Floor == nil || !s.verifies() || s.options.Verify.AllowRewind {
		return Floor{}
	}
	return *s.options.Floor
}

// raiseFloor records a tree that has passed. It does so under allow_rewind too,
// which is often set for one run only.
func (s *Source) raiseFloor(tree *gitrepo.Tree, made time.Time) {
	if floor := s.options.Floor; floor != nil && floor.Revision != tree.Revision() {
		*floor = Floor{Revision: tree.Revision(), Made: made}
	}
}
