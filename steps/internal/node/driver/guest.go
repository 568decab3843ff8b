package driver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"
)

// A Guest is an open connection to the inside of a running node.
type Guest interface {
	// Run runs a command. One that ends badly gives an *ExitError.
	Run(ctx context.Context, command Command) error
	// Write puts a file at an absolute path, as root, and makes missing parents.
	Write(ctx context.Context, file File) error
	// Read returns a file of at most MaxRead bytes, as root. One that is not there
	// gives an error that wraps fs.ErrNotExist.
	Read(ctx context.Context, path string) ([]byte, error)
	Close() error
}

// MaxRead is the most that Guest.Read returns.
const MaxRead = 1 << 20

// A Command is run inside a node. Its Env is added to the node's own.
type Command struct {
	Argv []string
	// Env must reach no process list, on the host or in the node.
	Env map[string]string
	Dir string
	// Root runs the command as root rather than as the login's user.
	Root bool
	// Background returns once the command has started, and leaves it running.
	Background bool
	Stdin      io.Reader
	// Stdout, if set, takes standard output, which then is in no ExitError.
	Stdout io.Writer
	// Stderr, if set, does the same for standard error.
	Stderr io.Writer
}

// A File is written into a node. If Mode says so, it is a folder.
type File struct {
	Path    string
	Mode    fs.FileMode
	Size    int64
	Content io.Reader
}

// An ExitError is a command, or a node's own program, that ended badly.
type ExitError struct {
	Code int
	// Printed is the end of its output, which may hold secrets.
	Printed string
}

func (e *ExitError) Error() string { return fmt.Sprintf("exit status %d", e.Code) }

// Output returns what was printed, which the engine shows beside the error.
func (e *ExitError) Output() string { return e.Printed }

const tailSize = 64 << 10

// A Tail is a writer that keeps the end of what it is given.
type Tail struct{ tail []byte }

func (t *Tail) Write(p []byte) (int, error) {
	if t.tail = append(t.tail, p...); len(t.tail) > 2*tailSize {
		t.tail = append(t.tail[:0], t.tail[len(t.tail)-tailSize:]...)
	}
	return len(p), nil
}

func (t *Tail) String() string { return string(t.tail[max(0, len(t.tail)-tailSize):]) }

// ErrNotReady is wrapped by the error of a node that may still be booting.
var ErrNotReady = errors.New("the node does not answer yet")

const retryDelay = 500 * time.Millisecond

// Await calls connect until it gives anything but ErrNotReady, or ctx ends.
func Await(ctx context.Context, connect func() (Guest, error)) (Guest, error) {
	var last error
	for {
		guest, err := connect()
		switch {
		case err != nil && ctx.Err() != nil && last != nil: // cancelled, so the previous error says more
		case errors.Is(err, ErrNotReady):
			last = err
		default:
			return guest, err
		}
		if err := Pause(ctx, retryDelay); err != nil {
			return nil, fmt.Errorf("%w: %w", last, err)
		}
	}
}

// Pause waits for delay, or returns why ctx ended first.
func Pause(ctx context.Context, delay time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(delay):
		return nil
	}
}

// WithConsole attaches the end of a guest's console to err, for the engine to show.
func WithConsole(err error, printed string) error {
	if printed == "" {
		return err
	}
	return consoleError{err, printed}
}

type consoleError struct {
	error
	printed string
}

func (e consoleError) Unwrap() error  { return e.error }
func (e consoleError) Output() string { return e.printed }
