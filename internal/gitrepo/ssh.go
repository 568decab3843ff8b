package gitrepo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"strings"

	"golang.org/x/crypto/ssh"
)

const maxComplaint = 1024

type sshWire struct {
	remote Remote
	conn   net.Conn
	stdin  io.WriteCloser
	stdout io.Reader
	asked  bool
}

func (w *sshWire) greet(ctx context.Context) (io.Reader, error) {
	client, err := w.connect(ctx)
	if err != nil {
		return nil, err
	}
	if err := w.start(client); err != nil {
		return nil, fmt.Errorf("cannot start git-upload-pack on the server: %w", err)
	}
	return w.stdout, nil
}

func (w *sshWire) ask(_ context.Context, request []byte) (io.Reader, error) {
	w.asked = true
	if _, err := w.stdin.Write(request); err != nil {
		return nil, unreachableError{fmt.Errorf("the connection broke: %w", err)}
	}
	return w.stdout, nil
}

func (w *sshWire) Close() error {
	if w.conn == nil {
		return nil
	}
	if w.stdin != nil && !w.asked {
		// Wanting nothing is said with a flush, or the server logs a failure.
		_, _ = io.WriteString(w.stdin, "0000")
	}
	return w.conn.Close()
}

func (w *sshWire) connect(ctx context.Context) (*ssh.Client, error) {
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
		return nil, unreachableError{fmt.Errorf("cannot reach the server: %w", err)}
	}
	w.conn = conn
	// The SSH library knows no context: closing the socket is what wakes it.
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	name := cmp.Or(location.user, w.remote.Credentials.Username, currentUser().Username)
	secured, channels, requests, err := ssh.NewClientConn(conn, location.address(), &ssh.ClientConfig{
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
	return nil, unreachableError{fmt.Errorf("cannot reach the server: %w", err)}
}

func (w *sshWire) start(client *ssh.Client) error {
	session, err := client.NewSession()
	if err != nil {
		return err
	}
	output := &sshOutput{session: session}
	session.Stderr = &output.complaint
	if w.stdin, err = session.StdinPipe(); err != nil {
		return err
	}
	if output.stdout, err = session.StdoutPipe(); err != nil {
		return err
	}
	w.stdout = output
	path := w.remote.URL.path
	if strings.HasPrefix(path, "/~") {
		path = path[1:]
	}
	// The protocol has no argv, so this is quoted just as git quotes it.
	return session.Start("git-upload-pack '" + strings.NewReplacer("'", `'\''`, "!", `'\!'`).Replace(path) + "'")
}

// sshOutput is the remote command's output, which ends in an error if it failed.
type sshOutput struct {
	session   *ssh.Session
	stdout    io.Reader
	complaint complaint
	end       error
}

func (o *sshOutput) Read(p []byte) (int, error) {
	if o.end != nil {
		return 0, o.end
	}
	n, err := o.stdout.Read(p)
	if !errors.Is(err, io.EOF) {
		return n, err
	}
	o.end = cmp.Or(o.session.Wait(), io.EOF)
	if errors.As(o.end, new(*ssh.ExitError)) {
		o.end = refusalError(cmp.Or(strings.TrimSpace(string(o.complaint)), o.end.Error()))
	}
	return n, o.end
}

// A complaint keeps the start of what the server wrote to stderr.
type complaint []byte

func (c *complaint) Write(p []byte) (int, error) {
	*c = append(*c, p[:min(len(p), maxComplaint-len(*c))]...)
	return len(p), nil
}

// sshKeys parses the given key, or else the user's default ones.
func sshKeys(given string) ([]ssh.Signer, error) {
	if given != "" {
		key, err := ssh.ParsePrivateKey([]byte(given))
		if errors.As(err, new(*ssh.PassphraseMissingError)) {
			return nil, errors.New("ssh_key has a passphrase; use a key without one")
		}
		if err != nil {
			return nil, fmt.Errorf("ssh_key is not a private key: %w", err)
		}
		return []ssh.Signer{key}, nil
	}
	var keys []ssh.Signer
	for _, name := range []string{"id_ed25519", "id_ecdsa", "id_rsa"} {
		if key, err := ssh.ParsePrivateKey([]byte(readOptional(userSSHFile(name)))); err == nil {
			keys = append(keys, key)
		}
	}
	if len(keys) == 0 {
		return nil, fmt.Errorf("there is no SSH key without a passphrase in %s; set ssh_key (ssh-agent is never used)", userSSHFile(""))
	}
	return keys, nil
}

func userSSHFile(name string) string {
	home := os.Getenv("HOME")
	if home == "" { // as under systemd
		home = currentUser().HomeDir
	}
	return filepath.Join(home, ".ssh", name)
}

func currentUser() *user.User {
	if current, err := user.Current(); err == nil {
		return current
	}
	return &user.User{Username: "git", HomeDir: "/"}
}

// readOptional returns "" for a default file that is missing or unreadable.
func readOptional(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	data, _ := os.ReadFile(path)
	return string(data)
}
