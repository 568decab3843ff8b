package file

import (
	"errors"
	"fmt"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

func inTheWay(dest, wanted string, have hostfs.Info) error {
	return fmt.Errorf("cannot manage %s as %s: it is %s; remove it, or choose another dest", dest, wanted, have.What())
}

// A cannotRemoveError says why something is not removed.
type cannotRemoveError struct{ dest, cause, advice string }

func (e *cannotRemoveError) Error() string {
	return fmt.Sprintf("cannot remove %s: %s; %s", e.dest, e.cause, e.advice)
}

// CheckReplaceable lets a plan show that not even root can create, replace or remove dest.
func CheckReplaceable(host *step.Host, dest string) error {
	return curableIfImmutable(host.FS.CheckReplaceable(dest))
}

// checkMetaSettable lets a plan show that not even root can change dest's mode or owner.
func checkMetaSettable(host *step.Host, dest string) error {
	return curableIfImmutable(host.FS.CheckMetaSettable(dest))
}

func curableIfImmutable(err error) error {
	if errors.Is(err, hostfs.ErrImmutable) {
		return curableError{err}
	}
	return err
}

// A curableError makes the step pending in a plan, where an earlier command may yet run chattr.
type curableError struct{ error }

func (e curableError) Unwrap() []error { return []error{e.error, step.ErrMissing} }
