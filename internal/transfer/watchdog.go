package transfer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"time"
)

// A transfer counts as stalled too if it brings less than trickleBytes in the time of
// trickleStalls stalls. That is 64 KiB in two minutes by default.
const (
	trickleBytes  = 64 << 10
	trickleStalls = 4
	// maxKeptAlive is how long, beyond that, a git server may say that it is still making its pack.
	maxKeptAlive = 15 * time.Minute
)

// A Watchdog ends its context when one wait for a server lasts too long. Time
// between waits does not count, so a slow reader is no stall.
type Watchdog struct {
	parent, ctx context.Context
	cancel      context.CancelFunc
	timer       *time.Timer
}

// NewWatchdog returns a Watchdog for one request or connection. It must be ended.
func NewWatchdog(parent context.Context) *Watchdog {
	ctx, cancel := context.WithCancel(parent)
	timer := time.AfterFunc(time.Hour, cancel)
	timer.Stop()
	return &Watchdog{parent: parent, ctx: ctx, cancel: cancel, timer: timer}
}

// Context returns the context whose end must wake every wait.
func (w *Watchdog) Context() context.Context { return w.ctx }

// End ends the context.
func (w *Watchdog) End() {
	w.timer.Stop()
	w.cancel()
}

// Await gives wait a limit, past which its error becomes an *Outage.
func (w *Watchdog) Await(limit time.Duration, wait func() error) error {
	w.timer.Reset(limit)
	defer w.timer.Stop()
	if err := wait(); err != nil {
		return w.explain(err, "no answer within "+limit.String())
	}
	return nil
}

// Watch gives each read of body a limit, and the reads together a least speed. A read
// that fails is an *Outage.
func (w *Watchdog) Watch(body io.Reader, stall time.Duration) io.Reader {
	return &watchedReader{body: body, watch: w, stall: stall}
}

// explain prefers the reason why the connection was cut to the error that caused.
func (w *Watchdog) explain(err error, tooLong string) error {
	switch {
	case w.parent.Err() != nil:
		return w.parent.Err()
	case w.ctx.Err() != nil:
		return &Outage{Cause: errors.New(tooLong)}
	}
	return err
}

type watchedReader struct {
	body  io.Reader
	watch *Watchdog
	stall time.Duration
	// waited is the time that the last received bytes took.
	waited   time.Duration
	received int
	// keptAlive is the time that has gone by in waits for keepalives.
	keptAlive time.Duration
}

// isKeepalive reports whether a read has brought git's empty sideband packet, or the length that begins it.
func isKeepalive(read []byte) bool {
	return len(read) <= len("0005\x01") && bytes.HasPrefix(read, []byte("0005"))
}

func (r *watchedReader) Read(p []byte) (int, error) {
	if limit := trickleStalls * r.stall; r.waited > limit {
		return 0, &Outage{Cause: fmt.Errorf("the transfer is too slow: %d bytes came in %s", r.received, limit)}
	}
	began := time.Now()
	r.watch.timer.Reset(r.stall)
	n, err := r.body.Read(p)
	r.watch.timer.Stop()
	if isKeepalive(p[:n]) && r.keptAlive < maxKeptAlive {
		r.keptAlive += time.Since(began)
	} else {
		r.waited += time.Since(began)
	}
	if r.received += n; r.received >= trickleBytes {
		r.waited, r.received = 0, 0
	}
	// An SSH channel that was cut reads as one that has ended.
	if err != nil && (!errors.Is(err, io.EOF) || r.watch.ctx.Err() != nil) {
		err = r.watch.explain(connectionError(err), fmt.Sprintf("the transfer stalled for %s", r.stall))
	}
	return n, err
}

// A download is a response's body, which ends its watchdog.
type download struct {
	io.Reader
	body  io.Closer
	watch *Watchdog
}

func (d *download) Close() error {
	defer d.watch.End()
	return d.body.Close()
}

// An upload is read as the server takes it, so each read is progress.
type upload struct {
	io.ReadCloser
	watch *Watchdog
	stall time.Duration
}

func (u *upload) Read(p []byte) (int, error) {
	u.watch.timer.Reset(u.stall)
	return u.ReadCloser.Read(p)
}
