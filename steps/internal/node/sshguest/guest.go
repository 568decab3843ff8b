package sshguest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/hpt-agent/hpt-agent/internal/proc"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
)

type guest struct {
	client *ssh.Client
	login  driver.Login
	env    map[string]string
	// sudo is how root is reached, once that is known.
	sudo *elevation
}

// An elevation is a sudo command to put before the shell, and the input that sudo reads first.
type elevation struct{ command, input string }

func (g *guest) Close() error { return g.client.Close() }

func (g *guest) Run(ctx context.Context, command driver.Command) error {
	return g.run(ctx, command, g.env)
}

func (g *guest) run(ctx context.Context, command driver.Command, env map[string]string) error {
	script, err := line(command, env)
	if err != nil {
		return err
	}
	var as elevation
	if command.Root && User(g.login) != "root" {
		if as, err = g.elevate(ctx); err != nil {
			return err
		}
	}
	var input io.Reader = strings.NewReader(as.input + script)
	if command.Stdin != nil {
		input = io.MultiReader(input, command.Stdin)
	}
	return g.session(ctx, as.command+shell, input, command.Stdout, command.Stderr)
}

// elevate gives sudo the password only if it asks, or the shell would read it.
func (g *guest) elevate(ctx context.Context) (elevation, error) {
	if g.sudo != nil {
		return *g.sudo, nil
	}
	ways := []elevation{{command: "sudo -k -n "}}
	if password := g.login.Password; password != "" && !strings.Contains(password, "\n") {
		ways = append(ways, elevation{"sudo -k -S -p '' ", password + "\n"})
	}
	var said string
	for _, way := range ways {
		err := g.session(ctx, way.command+"/bin/sh -c :", strings.NewReader(way.input), nil, nil)
		if err == nil {
			g.sudo = &way
		}
		exit, refused := errors.AsType[*driver.ExitError](err)
		if !refused {
			return way, err
		}
		said = exit.Printed
	}
	return elevation{}, fmt.Errorf("cannot become root in the guest; let %s use sudo, or log in as root%s", g.login.User, proc.Quote(said))
}

func (g *guest) session(ctx context.Context, command string, input io.Reader, stdout, stderr io.Writer) error {
	// A guest that hangs answers nothing, so only closing the connection is sure to end the wait.
	defer context.AfterFunc(ctx, func() { time.AfterFunc(time.Second, func() { _ = g.client.Close() }) })()
	var printed sharedTail
	session, err := g.client.NewSession()
	if err == nil {
		defer session.Close()
		defer context.AfterFunc(ctx, func() { _ = session.Signal(ssh.SIGKILL) })()
		session.Stdin, session.Stdout, session.Stderr = input, cmp.Or[io.Writer](stdout, &printed), cmp.Or[io.Writer](stderr, &printed)
		if err = session.Start(command); err == nil {
			if err = session.Wait(); errors.Is(err, io.EOF) { // it ended well, without reading all its input
				err = nil
			}
		}
	}
	exit, ended := errors.AsType[*ssh.ExitError](err)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case ended:
		return &driver.ExitError{Code: exit.ExitStatus(), Printed: printed.tail.String()}
	}
	return fmt.Errorf("cannot run a command over SSH: %w", err)
}

// A sharedTail takes both of a command's outputs, which arrive in two goroutines.
type sharedTail struct {
	sync.Mutex
	tail driver.Tail
}

func (t *sharedTail) Write(p []byte) (int, error) {
	t.Lock()
	defer t.Unlock()
	return t.tail.Write(p)
}

// Files go through the shell, which unlike SFTP works under sudo and with Dropbear.
const (
	writeFolder = `umask 022; mkdir -p "$1" && chmod "$3" "$1"`
	writeFile   = `set -e; umask 022; mkdir -p "$2"; umask 077
if [ -d "$1" ]; then echo "it is a folder" >&2; exit 1; fi
new=$2/.hpt-agent.$$; trap 'rm -f "$new"' EXIT; set -C; cat >"$new"
if [ "$4" -gt 0 ] && [ "$(wc -c <"$new")" -ne "$4" ]; then echo "its content was cut short" >&2; exit 1; fi
chmod "$3" "$new"; mv -f "$new" "$1"`
	readFile    = `[ -e "$1" ] || exit 44; head -c "$2" "$1"`
	missingFile = 44
)

func (g *guest) Write(ctx context.Context, file driver.File) error {
	script := writeFile
	if file.Mode.IsDir() {
		script = writeFolder
	}
	err := g.run(ctx, driver.Command{Root: true, Stdin: file.Content, Argv: []string{
		"/bin/sh", "-c", script, "sh", file.Path, path.Dir(file.Path), fmt.Sprintf("%o", file.Mode.Perm()), strconv.FormatInt(file.Size, 10),
	}}, nil)
	return Explain("write "+file.Path, err)
}

func (g *guest) Read(ctx context.Context, path string) ([]byte, error) {
	var text bytes.Buffer
	err := g.run(ctx, driver.Command{
		Argv: []string{"/bin/sh", "-c", readFile, "sh", path, strconv.Itoa(driver.MaxRead)}, Root: true, Stdout: Limit(&text),
	}, nil)
	if exit, ok := errors.AsType[*driver.ExitError](err); ok && exit.Code == missingFile {
		return nil, &fs.PathError{Op: "read", Path: path, Err: fs.ErrNotExist}
	}
	return text.Bytes(), Explain("read "+path, err)
}

// Explain wraps the failure of one of the agent's own scripts with its output, which holds no
// secret.
func Explain(action string, err error) error {
	if exit, ok := errors.AsType[*driver.ExitError](err); ok && exit.Printed != "" {
		err = errors.New(exit.Error() + proc.Quote(exit.Printed))
	}
	if err != nil {
		return fmt.Errorf("cannot %s in the guest: %w", action, err)
	}
	return nil
}

// Limit returns a writer that drops all past driver.MaxRead, whatever a guest sends.
func Limit(into *bytes.Buffer) io.Writer { return limited{into} }

type limited struct{ into *bytes.Buffer }

func (l limited) Write(p []byte) (int, error) {
	l.into.Write(p[:min(len(p), max(0, driver.MaxRead-l.into.Len()))])
	return len(p), nil
}
