package pkg

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/proc"
)

// runningNote names the process of the last transaction.
const runningNote = "running"

func command(argv []string) proc.Command {
	return proc.Command{Argv: argv, Env: []string{
		"LC_ALL=C.UTF-8", "DEBIAN_FRONTEND=noninteractive", "UCF_FORCE_CONFFOLD=1",
		"APT_LISTCHANGES_FRONTEND=none", "APT_LISTBUGS_FRONTEND=none",
		// Otherwise needrestart restarts services that no step asked it to.
		"NEEDRESTART_MODE=l",
	}}
}

// readOutput returns the standard output of a command that changes no package.
func (s *system) readOutput(ctx context.Context, stdin io.Reader, argv ...string) (string, error) {
	var stdout strings.Builder
	cmd := command(argv)
	cmd.Stdin, cmd.Stdout = stdin, &stdout
	stderr, err := s.host.Proc.Run(ctx, cmd)
	return stdout.String(), failed(argv[0], stdout.String()+stderr, err)
}

// runLocked runs a command that needs the package manager's locks.
func (s *system) runLocked(ctx context.Context, argv ...string) error {
	return s.runLockedCommand(ctx, command(argv))
}

func (s *system) runLockedCommand(ctx context.Context, c proc.Command) error {
	defer s.invalidateCache()
	for try := 1; ; try++ {
		if err := s.awaitLocks(ctx); err != nil {
			return err
		}
		output, err := s.runToEnd(ctx, c)
		// These are the words of apt, dpkg and dnf 5. dnf 4 waits by itself.
		lostRace := containsAny(output, "Could not get lock", "locked by another process", "Failed to obtain rpm transaction lock")
		if err == nil || !lostRace || try == maxLockRaces {
			return failed(c.Argv[0], output, err)
		}
	}
}

// runToEnd lets nothing but the step's timeout stop a command: neither the
// agent's being asked to stop, nor its death.
func (s *system) runToEnd(ctx context.Context, c proc.Command) (string, error) {
	limited := context.WithoutCancel(ctx)
	if deadline, ok := ctx.Deadline(); ok {
		var stop context.CancelFunc
		limited, stop = context.WithDeadlineCause(limited, deadline, errTimeout)
		defer stop()
	}
	c.Started = func(id proc.ID) error { return s.memo.Set(runningNote, string(id)) }
	return s.host.Proc.Run(limited, c)
}

var errTimeout = errors.New("timed out; raise the step's timeout if it needs longer")

// A commandError is the error of a command that ran, with all that it printed.
type commandError struct {
	program, output string
	cause           error
}

func failed(program, output string, cause error) error {
	if exit := (*proc.ExitError)(nil); !errors.As(cause, &exit) {
		return cause
	}
	return &commandError{program: program, output: output, cause: cause}
}

// Error quotes the program's first complaint, since a warning shows no output.
func (f *commandError) Error() string {
	text := f.program + " failed: " + f.cause.Error()
	for line := range strings.Lines(f.output) {
		if mark, message, _ := strings.Cut(line, ": "); mark == "E" || strings.EqualFold(mark, "error") {
			return text + proc.Quote(message)
		}
	}
	return text
}

func (f *commandError) Unwrap() error { return f.cause }

// Output returns the end of what the command printed.
func (f *commandError) Output() string {
	const most = 64 << 10
	if len(f.output) <= most {
		return f.output
	}
	_, rest, _ := strings.Cut(f.output[len(f.output)-most:], "\n")
	return rest
}

// outputOf returns all that was printed by the command whose error err is.
func outputOf(err error) string {
	if f, ok := errors.AsType[*commandError](err); ok {
		return f.output
	}
	return ""
}

func printed(err error, texts ...string) bool { return containsAny(outputOf(err), texts...) }

func containsAny(output string, texts ...string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(output, text) })
}
