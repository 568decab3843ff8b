package gitrepo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"
)

// A watchdog ends its context when one wait for the server lasts too long.
// Time that we spend between waits does not count, nor does a transfer's length.
type watchdog struct {
	ctx    context.Context // it spans the calls of one connection
	cancel context.CancelCauseFunc
	timer  *time.Timer
	limit  time.Duration
}

func newWatchdog(parent context.Context, limit time.Duration) *watchdog {
	ctx, cancel := context.WithCancelCause(parent)
	timer := time.AfterFunc(limit, func() {
		cancel(unreachableError{fmt.Errorf("the server sent nothing for %s", limit)})
	})
	timer.Stop()
	return &watchdog{ctx: ctx, cancel: cancel, timer: timer, limit: limit}
}

// await times the call of open, and then each read of what it opened.
func (w *watchdog) await(open func(context.Context) (io.Reader, error)) (io.Reader, error) {
	w.timer.Reset(w.limit)
	defer w.timer.Stop()
	reader, err := open(w.ctx)
	if err != nil {
		return nil, w.blame(err)
	}
	return watchedReader{reader: reader, dog: w}, nil
}

// blame prefers the reason why the connection was cut to the error that caused.
func (w *watchdog) blame(err error) error {
	if err != nil && w.ctx.Err() != nil {
		return context.Cause(w.ctx)
	}
	return err
}

func (w *watchdog) stop() { w.cancel(nil) }

type watchedReader struct {
	reader io.Reader
	dog    *watchdog
}

func (r watchedReader) Read(p []byte) (int, error) {
	r.dog.timer.Reset(r.dog.limit)
	defer r.dog.timer.Stop()
	n, err := r.reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) && !errors.As(err, new(refusalError)) {
		err = unreachableError{fmt.Errorf("the connection broke: %w", err)}
	}
	return n, r.dog.blame(err)
}
