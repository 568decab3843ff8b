package pkg

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// A transaction is what one run of the package manager is to do.
type transaction struct {
	// install holds exact packages and files, in the manager's own spelling.
	install []string
	// remove holds qualified names.
	remove []string
	// again says that one of install has only some of its files on the host.
	again bool
	// upgrade says that nobody has asked for these packages by name, so those that came as
	// dependencies still count as such.
	upgrade bool
}

// An offer is what the index has under one name.
type offer struct {
	// best selects what the manager itself would choose. It is empty if there
	// is nothing to install.
	best string
	// versions come newest first.
	versions []string
	// exact returns the spec that selects one of versions.
	exact func(version string) string
}

func batch(ctx context.Context, host *step.Host, memo step.Memo, steps []step.Step) error {
	var packages []*Package
	for _, s := range steps {
		// What there is to upgrade is known only once its neighbours have their versions.
		// A rollback's steps each take their own turn too.
		if p, declared := s.(*Package); declared && p.Name != everyPackage {
			packages = append(packages, p)
		}
	}
	if len(packages) == 0 {
		return nil
	}
	return transact(ctx, host, memo, packages)
}

// transact brings packages, which have just been checked, to their state.
func transact(ctx context.Context, host *step.Host, memo step.Memo, packages []*Package) error {
	s, err := systemOf(host, memo)
	if err == nil {
		err = s.awaitLocks(ctx)
	}
	if err != nil {
		return step.Untouched(err)
	}
	s.invalidateCache() // whoever had the lock may have changed anything
	return s.withAnswers(ctx, packages, func() error {
		return s.withHoldsLifted(ctx, packages, func() error { return s.changeVersions(ctx, packages) })
	})
}

func (s *system) changeVersions(ctx context.Context, packages []*Package) error {
	all, err := s.installed(ctx)
	if err != nil {
		return step.Untouched(err)
	}
	var repairErr error
	if all.interrupted {
		// A package that cannot be set up must not keep us from removing it.
		if repairErr = s.repair(ctx); ctx.Err() != nil {
			return cannotRepair(errors.Join(repairErr, context.Cause(ctx)))
		}
	}
	err = s.execute(ctx, packages)
	if errors.Is(err, errNotBegun) && !all.interrupted {
		return step.Untouched(err)
	}
	if ctx.Err() != nil {
		return err
	}
	switch left, unknown := s.unconverged(ctx, packages); {
	case err != nil && unknown == nil && len(left) == 0:
		// apt also fails for a broken package that has nothing to do with ours.
		s.host.Warn(err.Error() + `, but not over this package; "dpkg --audit" or "dnf check" may say more`)
		err = nil
	case err == nil && len(left) > 0 && repairErr != nil:
		err = cannotRepair(repairErr)
	}
	return errors.Join(err, s.saveCache())
}

func cannotRepair(cause error) error {
	return fmt.Errorf("cannot finish an interrupted transaction: %w", cause)
}

func (s *system) unconverged(ctx context.Context, packages []*Package) ([]*Package, error) {
	var left []*Package
	for _, p := range packages {
		change, err := p.compare(ctx, s)
		if err != nil {
			return nil, err
		}
		if change.Action != "" {
			left = append(left, p)
		}
	}
	return left, nil
}

// execute refreshes the index at most once: first if it is known to be stale,
// or else when it proves to be. A repository that cannot be refreshed fails only
// a transaction that cannot do without it.
func (s *system) execute(ctx context.Context, packages []*Package) error {
	packages, err := s.unconverged(ctx, packages)
	if err != nil || len(packages) == 0 {
		return notBegun(err)
	}
	defer os.RemoveAll(stagingDir)
	installs := slices.ContainsFunc(packages, func(p *Package) bool { return !p.absent() })
	refresh := installs && s.sourcesChanged() || slices.ContainsFunc(packages, (*Package).latest) && s.refreshDue()
	if !refresh {
		if err = s.resolveAndCommit(ctx, packages); !installs || !suggestsStaleIndex(err) {
			return err
		}
		// dnf may have done the removals already.
		if packages, err = s.unconverged(ctx, packages); err != nil || len(packages) == 0 {
			return err
		}
	}
	refreshErr := s.refreshIndex(ctx)
	if refreshErr != nil && (ctx.Err() != nil || outputOf(refreshErr) == "") {
		return notBegun(refreshErr)
	}
	err = s.resolveAndCommit(ctx, packages)
	switch {
	case refreshErr == nil:
	case suggestsStaleIndex(err):
		return fmt.Errorf("%w; that may be because of this: %w", err, refreshErr)
	default:
		s.host.Warn(refreshErr.Error())
	}
	return err
}

func (s *system) resolveAndCommit(ctx context.Context, packages []*Package) error {
	tx, err := s.resolve(ctx, packages)
	if err != nil || len(tx.install)+len(tx.remove) == 0 {
		return notBegun(err)
	}
	return s.commit(ctx, tx)
}

func suggestsStaleIndex(err error) bool {
	return errors.Is(err, step.ErrMissing) ||
		printed(err, "Failed to fetch", "not installable", "no installation candidate", "none of the choices are installable") || // apt 2 and 3
		printed(err, "nothing provides", "Error downloading packages", "Failed to download packages", "Failed to download metadata") // dnf 4 and 5
}

// resolve hands on only names that the index has, so that the manager never
// gets to read one as a pattern.
func (s *system) resolve(ctx context.Context, packages []*Package) (tx transaction, err error) {
	var offers map[string]offer
	if named := slices.DeleteFunc(slices.Clone(packages), func(p *Package) bool { return p.absent() || p.Src != nil || p.Name == everyPackage }); len(named) > 0 {
		if offers, err = s.offers(ctx, named); err != nil {
			return tx, fmt.Errorf("cannot read the package index: %w", err)
		}
	}
	all, err := s.installed(ctx)
	if err != nil {
		return tx, err
	}
	for _, p := range packages {
		var spec string
		switch {
		case p.absent():
			tx.remove = append(tx.remove, p.name())
			continue
		case p.Name == everyPackage:
			tx.upgrade = true
			tx.install, err = p.upgradeSpecs(ctx, s, all)
			return tx, err
		case p.Src != nil:
			spec, err = p.stage(ctx, s)
		default:
			spec, err = p.choose(offers[p.name()])
		}
		if err != nil {
			return tx, err
		}
		tx.install = append(tx.install, spec)
		tx.again = tx.again || all.find(p.name()).unfinished == halfInstalled
	}
	return tx, nil
}

func (p *Package) choose(o offer) (string, error) {
	const mostListed = 8
	switch i := slices.IndexFunc(o.versions, p.accepts); {
	case p.Version == "" && o.best != "":
		return o.best, nil
	case p.Version == "" || len(o.versions) == 0:
		return "", step.Missing("a package "+p.name()+" that this host may install", "check the name, or add its repository in an earlier step")
	case i < 0:
		return "", step.Missing("version "+p.Version+" of "+p.name(), "the host's repositories have "+strings.Join(o.versions[:min(len(o.versions), mostListed)], ", "))
	default:
		return o.exact(o.versions[i]), nil
	}
}

// errNotBegun is matched by an error that came before the transaction.
var errNotBegun = errors.New("the transaction was not begun")

type notBegunError struct{ error }

func (e notBegunError) Unwrap() []error { return []error{e.error, errNotBegun} }

func notBegun(err error) error {
	if err == nil {
		return nil
	}
	return notBegunError{err}
}

// refuseRemoval is the error for a transaction that would take others with it.
func refuseRemoval(others []string) error {
	return notBegun(fmt.Errorf("refusing a change that would also remove %s; if that is meant, declare each with state = \"absent\", just before this step",
		strings.Join(others, ", ")))
}
