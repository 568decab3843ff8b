package transfer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"
)

// A watchdog cancels one request when a wait inside it lasts too long.
type watchdog struct {
	parent, ctx context.Context
	cancel      context.CancelFunc
	timer       *time.Timer
}

func newWatchdog(parent context.Context) *watchdog {
	ctx, cancel := context.WithCancel(parent)
	return &watchdog{parent: parent, ctx: ctx, cancel: cancel, timer: time.AfterFunc(time.Hour, cancel)}
}

func (w *watchdog) arm(limit time.Duration) { w.timer.Reset(limit) }
func (w *watchdog) disarm()                 { w.timer.Stop() }

func (w *watchdog) end() {
	w.disarm()
	w.cancel()
}

// explain says why the request failed; tooLong describes the wait that was on.
func (w *watchdog) explain(err error, tooLong string) error {
	switch {
	case w.parent.Err() != nil:
		return w.parent.Err()
	case w.ctx.Err() != nil:
		return &Outage{Cause: errors.New(tooLong)}
	case errors.Is(err, errMetadata):
		return errMetadata
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		// Not the error itself: minio-go replaces any whose text has "EOF".
		return &Outage{Cause: errors.New("the connection was closed early")}
	}
	return &Outage{Cause: err}
}

// A download times only its reads, so that a slow reader is no stall.
type download struct {
	io.ReadCloser
	watch *watchdog
	stall time.Duration
}

func (d *download) Read(p []byte) (int, error) {
	d.watch.arm(d.stall)
	n, err := d.ReadCloser.Read(p)
	d.watch.disarm()
	if err != nil && !errors.Is(err, io.EOF) {
		err = d.watch.explain(err, fmt.Sprintf("the transfer stalled for %s", d.stall))
	}
	return n, err
}

func (d *download) Close() error {
	defer d.watch.end()
	return d.ReadCloser.Close()
}

// An upload is read as the server takes it, so each read is progress.
type upload struct {
	io.ReadCloser
	watch *watchdog
	stall time.Duration
}

func (u *upload) Read(p []byte) (int, error) {
	u.watch.arm(u.stall)
	return u.ReadCloser.Read(p)
}
