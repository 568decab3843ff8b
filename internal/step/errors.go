package step

import (
	"errors"
	"fmt"
)

// An AttributeError blames one attribute, so that the front end can name the
// line that set it.
type AttributeError struct {
	// Attribute is a name or, inside nested blocks, a path: link[1].ip counts
	// from 0 in written order, and provider.docker.binds goes through a choice.
	Attribute string
	Cause     string
	// Step is the step that has the attribute. Only a survey sets it.
	Step Step
}

func (e *AttributeError) Error() string { return e.Attribute + ": " + e.Cause }

// Invalid returns an *AttributeError.
func Invalid(attribute, cause string) error {
	return &AttributeError{Attribute: attribute, Cause: cause}
}

// InvalidIn is Invalid for a survey, which must say whose attribute it means.
func InvalidIn(s Step, attribute, cause string) error {
	return &AttributeError{Attribute: attribute, Cause: cause, Step: s}
}

// ErrUntouched is matched by an error from an Apply that is certain to have
// changed nothing. The engine then withdraws what the change would have owed.
var ErrUntouched = errors.New("nothing was changed")

// Untouched returns err, with the same text, as an ErrUntouched.
func Untouched(err error) error { return untouched{err} }

type untouched struct{ error }

func (e untouched) Unwrap() []error { return []error{e.error, ErrUntouched} }

// Touched returns err as one that is no ErrUntouched, for a step that had already changed
// something when it failed. It returns nil for nil.
func Touched(err error) error {
	if errors.Is(err, ErrUntouched) {
		return touched{err}
	}
	return err
}

// touched has no Unwrap, which would show the ErrUntouched.
type touched struct{ error }

func (e touched) As(target any) bool { return errors.As(e.error, target) }

// ErrMissing is wrapped by an error from Check that an earlier step could
// cure, such as an owner who has no account yet. A plan that has earlier
// changes calls the step pending instead of failed.
var ErrMissing = errors.New("does not exist")

// A MissingError is an ErrMissing that says what is missing, and what to do.
type MissingError struct{ What, Advice string }

func (e *MissingError) Error() string { return fmt.Sprintf("%s %v; %s", e.What, ErrMissing, e.Advice) }

func (*MissingError) Unwrap() error { return ErrMissing }

// Missing returns a *MissingError.
func Missing(what, advice string) error { return &MissingError{What: what, Advice: advice} }
