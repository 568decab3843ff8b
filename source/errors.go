package source

import (
	"errors"
	"fmt"
)

// ErrUnverified matches the error for a revision that Verify refuses: one that
// is unsigned, wrongly signed or rewound.
var ErrUnverified = errors.New("the revision is not verified")

// A kindError matches kind without adding it to the message.
type kindError struct {
	error
	kind error
}

func (e kindError) Unwrap() error        { return e.error }
func (e kindError) Is(target error) bool { return target == e.kind }

func refuse(revision string, why error) error {
	return revisionError{kindError{error: fmt.Errorf("revision %.12s is refused: %w", revision, why), kind: ErrUnverified}, revision}
}

// A revisionError is a fault in a revision, which no further pull can mend.
type revisionError struct {
	error
	revision string
}

func (e revisionError) Unwrap() error { return e.error }

// RefusedRevision returns the revision that err is a fault of, or "" if the fault lies elsewhere.
func RefusedRevision(err error) string {
	refused, _ := errors.AsType[revisionError](err)
	return refused.revision
}
