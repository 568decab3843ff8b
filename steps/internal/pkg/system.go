package pkg

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// A manager is apt or dnf. Names are qualified, and versions are full.
type manager interface {
	// These only read.
	inventory(ctx context.Context) (*inventory, error)
	// sourceFiles say where packages come from and who may sign them.
	sourceFiles() []string
	// indexFiles decide which version is the latest.
	indexFiles() []string
	// upgrades returns a line "NAME VERSION" for each package that has one.
	upgrades(ctx context.Context, installed *inventory) (string, error)
	// hostUpgrades is upgrades for an upgrade of the whole host.
	hostUpgrades(ctx context.Context, installed *inventory, wanted hostUpgrade) (string, error)
	// exactSpec selects one version of an installed package.
	exactSpec(name, version, arch string) string
	isHeld(installed *inventory, name string) bool
	// identify returns "NAME ARCH VERSION" for a package file.
	identify(ctx context.Context, file io.Reader) (string, error)
	// dependents returns what would have to go if names went.
	dependents(ctx context.Context, names []string) ([]string, error)
	lockHolder() (pid int, lock string)
	fileSuffix() string

	// These write, if only to caches.
	// refresh fails if any repository does, but refreshes the others all the same.
	refresh(ctx context.Context) error
	// repair finishes an interrupted transaction.
	repair(ctx context.Context) error
	// offers returns what the index has under the names of packages.
	offers(ctx context.Context, packages []*Package) (map[string]offer, error)
	// commit carries out a transaction, unless that would remove anything else.
	commit(ctx context.Context, tx transaction) error
	setHold(ctx context.Context, name string, hold bool) error
}

// A system is the host's package manager, and what has been read from it since
// the host last changed.
type system struct {
	manager
	host *step.Host
	memo step.Memo

	all        *inventory
	upgradable map[string]string
	digests    map[content.Ref]string
	answers    map[string]storedAnswer
	// ageChecked says that the index's age has been checked.
	ageChecked bool
	// skipUnavailable says that dnf has failed to refresh a repository.
	skipUnavailable bool
	// unsaved holds what cached has computed during a check, which may not write.
	unsaved map[string]string
}

func systemOf(host *step.Host, memo step.Memo) (*system, error) {
	return step.Table(host, func() (*system, error) {
		release, err := releaseOf(host)
		if err != nil {
			return nil, err
		}
		s := &system{host: host, memo: memo, unsaved: map[string]string{}, digests: map[content.Ref]string{}}
		s.manager = dnf{s}
		if release.debian {
			s.manager = apt{s}
		}
		return s, nil
	})
}

func (s *system) installed(ctx context.Context) (*inventory, error) {
	if s.all == nil {
		all, err := s.inventory(ctx)
		if err != nil {
			return nil, fmt.Errorf("cannot read the package database: %w", err)
		}
		s.all = all
	}
	return s.all, nil
}

// invalidateCache is called once the database or the index may have changed.
func (s *system) invalidateCache() {
	s.all, s.upgradable, s.answers = nil, nil, nil
	s.host.FS.InvalidateCache()
}

// cached returns the answer that the memo has for key, or else computes it. An empty key
// matches nothing.
func (s *system) cached(note, key string, compute func() (string, error)) (string, error) {
	if answer, found := strings.CutPrefix(cmp.Or(s.unsaved[note], s.memo.Get(note)), key+"\n"); found && key != "" {
		return answer, nil
	}
	answer, err := compute()
	if err == nil && key != "" {
		s.unsaved[note] = key + "\n" + answer
	}
	return answer, err
}

// saveCache stores the answers that cached had to compute.
func (s *system) saveCache() error {
	for note, text := range s.unsaved {
		if err := s.memo.Set(note, text); err != nil {
			return err
		}
	}
	clear(s.unsaved)
	return nil
}
