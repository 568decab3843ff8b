package gitrepo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/hpt-agent/hpt-agent/internal/transfer"
)

type sshTransport struct {
	remote Remote
	watch  *transfer.Watchdog
	conn   net.Conn
	stdin  io.WriteCloser
	stdout io.Reader
}

func (w *sshTransport) greet() (io.Reader, error) {
	err := w.watch.Await(w.remote.Stall, func() error {
		client, err := w.connect(w.watch.Context())
		if errors.Is(err, ErrUnreachable) {
			return err
		} else if err != nil {
			return deniedError{err}
		}
		if err := w.start(client); err != nil {
			return fmt.Errorf("cannot start git-upload-pack on the server: %w", err)
		}
		return nil
	})
	return w.stdout, err
}

func (*sshTransport) isStateless() bool { return false }

func (w *sshTransport) uploadPack(request []byte, _ version) (io.Reader, error) {
	return w.stdout, w.write(request)
}

func (w *sshTransport) write(message []byte) error {
	return w.watch.Await(w.remote.Stall, func() error {
		if _, err := w.stdin.Write(message); err != nil {
			return unreachable(err)
		}
		return nil
	})
}

func (w *sshTransport) Close() error {
	defer w.watch.End()
	if w.conn == nil {
		return nil
	}
	if w.stdin != nil {
		// Wanting nothing more is said with a flush, or the server logs a failure.
		_ = w.write([]byte(flushPacket))
	}
	return w.conn.Close()
}

func (w *sshTransport) connect(ctx context.Context) (*ssh.Client, error) {
	location := w.remote.URL
	keys, err := sshKeys(w.remote.Credentials.SSHKey)
	if err != nil {
		return nil, err
	}
	hosts, err := loadKnownHosts(w.remote.Credentials.KnownHosts, location)
	if err != nil {
		return nil, err
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", location.address())
	if err != nil {
		return nil, unreachable(err)
	}
	w.conn = conn
	// The SSH library knows no context: closing the socket is what wakes it.
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	name := cmp.Or(location.user, w.remote.Credentials.Username, localUsername())
	secured, channels, requests, err := ssh.NewClientConn(conn, location.address(), &ssh.ClientConfig{
		Config:            ssh.Config{KeyExchanges: keyExchanges()},
		User:              name,
		Auth:              []ssh.AuthMethod{ssh.PublicKeys(keys...)},
		HostKeyCallback:   hosts.verify,
		HostKeyAlgorithms: hosts.algorithms(),
	})
	if refused, ok := errors.AsType[hostKeyError](err); ok {
		return nil, refused
	}
	switch {
	case err == nil:
		return ssh.NewClient(secured, channels, requests), nil
	case strings.Contains(err.Error(), "unable to authenticate"):
		return nil, fmt.Errorf("the server refused the SSH key %s for user %q; authorize it there, or set ssh_key", ssh.FingerprintSHA256(keys[0].PublicKey()), name)
	case errors.As(err, new(*ssh.AlgorithmNegotiationError)):
		return nil, fmt.Errorf("cannot agree with the server: %w", err)
	}
	return nil, unreachable(err)
}

// keyExchanges adds to the library's default the larger groups, which hardened
// servers and Azure DevOps prefer.
func keyExchanges() []string {
	return append(ssh.SupportedAlgorithms().KeyExchanges, ssh.InsecureKeyExchangeDH14SHA1)
}

func (w *sshTransport) start(client *ssh.Client) error {
	session, err := client.NewSession()
	if err != nil {
		return err
	}
	output := &sshOutput{wait: func() error { return w.watch.Await(w.remote.Stall, session.Wait) }}
	session.Stderr = &output.stderr
	if w.stdin, err = session.StdinPipe(); err != nil {
		return err
	}
	stdout, err := session.StdoutPipe()
	if err != nil {
		return err
	}
	output.stdout, w.stdout = w.watch.Watch(stdout, w.remote.Stall), output
	// Like OpenSSH, this asks for no reply: a server that drops the variable greets in version 0.
	variable := struct{ Name, Value string }{"GIT_PROTOCOL", string(version2)}
	if _, err := session.SendRequest("env", false, ssh.Marshal(variable)); err != nil {
		return err
	}
	path := w.remote.URL.path
	if strings.HasPrefix(path, "/~") {
		path = path[1:]
	}
	// The protocol has no argv, so this is quoted just as git quotes it.
	return session.Start("git-upload-pack '" + strings.NewReplacer("'", `'\''`, "!", `'\!'`).Replace(path) + "'")
}

// sshOutput is the remote command's output, which ends in an error if it failed.
type sshOutput struct {
	wait   func() error
	stdout io.Reader
	stderr stderrBuffer
	end    error
}

func (o *sshOutput) Read(p []byte) (int, error) {
	if o.end != nil {
		return 0, o.end
	}
	n, err := o.stdout.Read(p)
	if !errors.Is(err, io.EOF) {
		return n, err
	}
	switch o.end = o.wait(); {
	case o.end == nil:
		o.end = io.EOF
	case errors.As(o.end, new(*ssh.ExitError)):
		o.end = refusalError(cmp.Or(strings.TrimSpace(string(o.stderr)), o.end.Error()))
	default:
		o.end = &transfer.Outage{Cause: fmt.Errorf("the connection broke: %w", o.end)}
	}
	return n, o.end
}

// A stderrBuffer keeps the start of what the server wrote to stderr.
type stderrBuffer []byte

func (c *stderrBuffer) Write(p []byte) (int, error) {
	*c = append(*c, p[:min(len(p), maxReasonSize-len(*c))]...)
	return len(p), nil
}
