package docker

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/sshguest"
)

const execPoll = 20 * time.Millisecond

// A guest is the inside of a container, reached through the engine.
type guest struct {
	*Driver
	id   string
	user string
}

// Connect needs nothing in the container, unless it is to use SSH.
func (d *Driver) Connect(ctx context.Context, node *driver.Node, spec driver.Spec) (driver.Guest, error) {
	if spec.Login.Type == "ssh" {
		return sshguest.Connect(ctx, d.Host, sshguest.For(spec, nil))
	}
	return guest{Driver: d, id: node.ID, user: spec.Login.User}, nil
}

func (guest) Close() error { return nil }

func (g guest) Run(ctx context.Context, command driver.Command) error {
	options := client.ExecCreateOptions{
		Cmd: command.Argv, Env: environment(command.Env), WorkingDir: command.Dir, User: g.user,
		AttachStdin: command.Stdin != nil, AttachStdout: !command.Background, AttachStderr: !command.Background,
	}
	if command.Root {
		options.User = "0:0"
	}
	created, err := g.api.ExecCreate(ctx, g.id, options)
	if err != nil {
		return g.apiError("run a command in the container", err)
	}
	var printed driver.Tail
	if command.Background {
		if _, err = g.api.ExecStart(ctx, created.ID, client.ExecStartOptions{Detach: true}); err == nil {
			err = driver.Pause(ctx, minUptime)
		}
	} else {
		err = g.attach(ctx, created.ID, command, &printed)
	}
	for err == nil {
		var state client.ExecInspectResult
		switch state, err = g.api.ExecInspect(ctx, created.ID, client.ExecInspectOptions{}); {
		case err != nil:
		case state.Running && !command.Background: // it has closed its output
			err = driver.Pause(ctx, execPoll)
		case state.ExitCode != 0:
			return &driver.ExitError{Code: state.ExitCode, Printed: printed.String()}
		default:
			return nil
		}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return g.apiError("run a command in the container", err)
}

func (g guest) attach(ctx context.Context, id string, command driver.Command, printed io.Writer) error {
	streams, err := g.api.ExecAttach(ctx, id, client.ExecAttachOptions{})
	if err != nil {
		return err
	}
	defer streams.Close()
	defer context.AfterFunc(ctx, streams.Close)()
	if command.Stdin != nil {
		go func() {
			// A command need not read it all, and its status tells if it missed some.
			_, _ = io.Copy(streams.Conn, command.Stdin)
			_ = streams.CloseWrite()
		}()
	}
	_, err = stdcopy.StdCopy(cmp.Or(command.Stdout, printed), cmp.Or(command.Stderr, printed), streams.Reader)
	return err
}

func (g guest) Write(ctx context.Context, file driver.File) error {
	header := &tar.Header{Name: strings.TrimPrefix(file.Path, "/"), Mode: int64(file.Mode.Perm()), Size: file.Size, ModTime: time.Now(), Typeflag: tar.TypeReg}
	if file.Mode.IsDir() {
		header.Typeflag = tar.TypeDir
	}
	archive, into := io.Pipe()
	packed := make(chan struct{})
	go func() {
		defer close(packed)
		packer := tar.NewWriter(into)
		err := packer.WriteHeader(header)
		if err == nil && file.Content != nil {
			_, err = io.Copy(packer, file.Content)
		}
		into.CloseWithError(errors.Join(err, packer.Close()))
	}()
	_, err := g.api.CopyToContainer(ctx, g.id, client.CopyToContainerOptions{DestinationPath: "/", Content: archive})
	_ = archive.Close()
	<-packed
	if err != nil {
		return g.apiError("write "+file.Path+" in the container", err)
	}
	return nil
}

// Read goes through /proc if it can, which starts no process.
func (g guest) Read(ctx context.Context, path string) ([]byte, error) {
	have, err := g.inspect(ctx, g.id)
	if err != nil {
		return nil, err
	}
	if g.local() {
		if text, err := readInside(have, path); err == nil || errors.Is(err, fs.ErrNotExist) {
			return text, err
		}
	}
	const missing = 44
	var text bytes.Buffer
	script := fmt.Sprintf(`[ -e "$1" ] || exit %d; head -c %d "$1"`, missing, driver.MaxRead)
	err = g.Run(ctx, driver.Command{Argv: []string{"/bin/sh", "-c", script, "sh", path}, Root: true, Stdout: &text})
	if exit, ok := errors.AsType[*driver.ExitError](err); ok && exit.Code == missing || errdefs.IsNotFound(err) {
		return nil, &fs.PathError{Op: "read", Path: path, Err: fs.ErrNotExist}
	}
	return text.Bytes(), err
}

// readInside reads a regular file of a running container. No link that the
// container planted leads out of it.
func readInside(have *container.InspectResponse, path string) ([]byte, error) {
	root, err := os.OpenRoot(procPath(have, "root"))
	if err != nil {
		return nil, errors.New("cannot look into the container: " + err.Error())
	}
	defer root.Close()
	name := strings.TrimPrefix(path, "/")
	if info, err := root.Stat(name); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return readLimited(file)
}
