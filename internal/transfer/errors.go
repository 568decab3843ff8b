package transfer

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
)

// An Outage is a failure that says nothing about the content asked for.
type Outage struct {
	Cause error
}

func (o *Outage) Error() string { return o.Cause.Error() }

// ErrOutage matches every *Outage.
var ErrOutage = errors.New("the remote is unreachable")

// ErrSilence matches an *Outage but for a server's answer that it is failing.
var ErrSilence = errors.New("the remote does not answer")

// Is serves errors.Is.
func (o *Outage) Is(target error) bool {
	return target == ErrOutage || target == ErrSilence && !errors.As(o.Cause, new(StatusError))
}

// connectionError explains the failure of a connection, if there is one.
func connectionError(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errMetadata):
		return errMetadata
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		// Not the error itself: minio-go replaces any whose text has "EOF".
		return &Outage{Cause: errors.New("the connection was closed early")}
	}
	return &Outage{Cause: err}
}

// IsOutage reports whether err is or wraps an *Outage.
func IsOutage(err error) bool { return errors.Is(err, ErrOutage) }

// WithoutURL strips what an http.Client adds to an error: a URL may hold a token.
func WithoutURL(err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		return wrapper.Err
	}
	return err
}

// A StatusError is an unwanted HTTP status. It matches fs.ErrNotExist and
// fs.ErrPermission where the status means that.
type StatusError int

func (s StatusError) Error() string {
	return fmt.Sprintf("the server answered %d %s", int(s), http.StatusText(int(s)))
}

// Is serves errors.Is.
func (s StatusError) Is(target error) bool {
	switch s {
	case http.StatusNotFound, http.StatusGone:
		return target == fs.ErrNotExist
	case http.StatusUnauthorized, http.StatusForbidden:
		return target == fs.ErrPermission
	}
	return false
}

// Temporary reports whether the status says "try later". 501 is how S3 servers
// decline an optional call for good.
func (s StatusError) Temporary() bool {
	return s == http.StatusRequestTimeout || s == http.StatusTooManyRequests ||
		s >= http.StatusInternalServerError && s != http.StatusNotImplemented
}
