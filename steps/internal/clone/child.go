package clone

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/proc"
	"github.com/hpt-agent/hpt-agent/internal/statcache"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

const childArgument = "__clone-as-user"

// A request reaches the child on standard input, where no process list shows it.
type request struct {
	Job   *job
	Apply bool
	// Empty says that there is nothing in Dest to look at.
	Empty bool
	// Known is the clone's part of the stat cache, if there is one.
	Known []byte
}

type response struct {
	Found   jobResult
	Error   string
	Pending bool
	// Known is that of the request, if the child has added to it.
	Known []byte
}

// A pendingError is one that an earlier step could resolve.
type pendingError struct{ error }

func (pendingError) Is(target error) bool { return target == step.ErrMissing }

// Child does a clone's work if this process was started for that. A program
// that runs clone steps must call it first, with its arguments less its own
// name, and exit if it was handled.
func Child(args []string) (handled bool, exit int) {
	if len(args) != 1 || args[0] != childArgument {
		return false, 0
	}
	if err := serveRequest(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return true, 1
	}
	return true, 0
}

func serveRequest() error {
	var received request
	if err := json.NewDecoder(os.Stdin).Decode(&received); err != nil {
		return fmt.Errorf("cannot read the request: %w", err)
	}
	if received.Job == nil || received.Job.User == nil {
		return errors.New("the request names no user")
	}
	if err := dropPrivileges(received.Job.User); err != nil {
		return fmt.Errorf("cannot become %s: %w", received.Job.User.Name, err)
	}
	known := statcache.Decode(string(received.Known))
	received.Job.known = known
	found, err := received.run(context.Background())
	answer := response{Found: found, Pending: errors.Is(err, step.ErrMissing)}
	if err != nil {
		answer.Error = err.Error()
	}
	if known.HasLearned() {
		answer.Known = known.Encode()
	}
	return json.NewEncoder(os.Stdout).Encode(answer)
}

// dropPrivileges gives up root in every thread. The child does this itself because the
// kernel then bars the user from its memory, which holds the agent's credentials;
// a process that was started as the user could be traced.
func dropPrivileges(user *proc.User) error {
	if err := errors.Join(syscall.Setgroups(user.Groups), syscall.Setgid(user.GID)); err != nil {
		return err
	}
	return syscall.Setuid(user.UID)
}

func (o request) run(ctx context.Context) (jobResult, error) {
	if o.Empty {
		return o.Job.inspectIn(ctx, nil)
	}
	if o.Apply && !o.Job.Remove {
		if err := os.MkdirAll(o.Job.Dest, hostfs.NewDirPerms); err != nil {
			return jobResult{}, err
		}
	}
	dir, err := os.OpenRoot(o.Job.Dest)
	if err != nil {
		return jobResult{}, err
	}
	defer dir.Close()
	if o.Apply {
		return o.Job.convergeIn(ctx, dir)
	}
	return o.Job.inspectIn(ctx, dir)
}

func (j *job) runInChild(ctx context.Context, runner *proc.Runner, sent request) (jobResult, error) {
	sent.Job = j
	if j.known != nil {
		sent.Known = j.known.Part(j.sheetPrefix()).Encode()
	}
	input, err := json.Marshal(sent)
	if err != nil {
		return jobResult{}, err
	}
	env := []string{"HOME=" + j.User.Home, "USER=" + j.User.Name, "LOGNAME=" + j.User.Name}
	for _, name := range []string{"SSL_CERT_FILE", "SSL_CERT_DIR"} {
		env = append(env, name+"="+os.Getenv(name))
	}
	var output bytes.Buffer
	// This path is the running program even after an upgrade has replaced its file.
	complaint, err := runner.Run(ctx, proc.Command{Argv: []string{"/proc/self/exe", childArgument}, Env: env, Stdin: bytes.NewReader(input), Stdout: &output})
	var answer response
	if err == nil {
		err = json.Unmarshal(output.Bytes(), &answer)
		j.known.Merge(j.sheetPrefix(), statcache.Decode(string(answer.Known)))
	}
	switch {
	case err != nil:
		return jobResult{}, fmt.Errorf("cannot work as %s: %w%.500s", j.User.Name, err, proc.Quote(complaint))
	case answer.Pending:
		return answer.Found, pendingError{errors.New(answer.Error)}
	case answer.Error != "":
		return answer.Found, errors.New(answer.Error)
	}
	return answer.Found, nil
}
