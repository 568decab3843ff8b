package gittest

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

const (
	sshd     = "/usr/sbin/sshd"
	acceptV2 = "AcceptEnv GIT_PROTOCOL\n"
)

// An SSHServer is OpenSSH on loopback. It lets one key in, as the current user,
// and only to git. It ends with the test.
type SSHServer struct {
	// URL is that of the repository.
	URL string
	// Key is the client's private key file. KnownHosts lists only one of the
	// server's two host keys, as is common.
	Key, KnownHosts string

	t        testing.TB
	dir      string
	listener net.Listener
}

// SSH serves repo and its siblings.
func SSH(t testing.TB, repo *Repo) *SSHServer {
	t.Helper()
	testhost.Need(t, sshd, "ssh-keygen")
	self, err := user.Current()
	must(t, err)
	entry, _ := exec.Command("getent", "passwd", self.Uid).Output() // without getent, just try
	if shell := filepath.Base(strings.TrimSpace(string(entry))); shell == "nologin" || shell == "false" {
		testhost.Skip(t, "sshd would not let "+self.Username+" log in, since that account has no shell")
	}
	if os.Geteuid() == 0 {
		must(t, os.MkdirAll("/run/sshd", 0o755)) // as root, sshd confines itself to this empty folder
	}
	dir := t.TempDir()
	s := &SSHServer{t: t, dir: dir, Key: filepath.Join(dir, "key"), KnownHosts: filepath.Join(dir, "known_hosts")}
	s.listener = listen(t, s.serve)
	address := s.listener.Addr().String()
	s.URL = fmt.Sprintf("ssh://%s@%s%s", self.Username, address, repo.Bare)
	host, port, err := net.SplitHostPort(address)
	must(t, err)
	s.generate("host_ecdsa", "ecdsa")
	Write(t, dir, map[string]string{
		"known_hosts":     fmt.Sprintf("[%s]:%s %s", host, port, s.generate("host_ed25519", "ed25519")),
		"authorized_keys": `restrict,command="git-shell -c \"$SSH_ORIGINAL_COMMAND\"" ` + s.generate("key", "ed25519"),
		"config": fmt.Sprintf("HostKey %[1]s/host_ecdsa\nHostKey %[1]s/host_ed25519\nAuthorizedKeysFile %[1]s/authorized_keys\n", dir) +
			"StrictModes no\nUsePAM no\nAuthenticationMethods publickey\n" + acceptV2,
	})
	return s
}

// Configure adds a line to the server's sshd_config.
func (s *SSHServer) Configure(line string) {
	s.t.Helper()
	config, err := os.ReadFile(filepath.Join(s.dir, "config"))
	must(s.t, err)
	Write(s.t, s.dir, map[string]string{"config": line + "\n" + string(config)})
}

// OnlyV0 makes the server drop an offer of protocol version 2, as a stock sshd does.
func (s *SSHServer) OnlyV0() {
	s.t.Helper()
	config, err := os.ReadFile(filepath.Join(s.dir, "config"))
	must(s.t, err)
	Write(s.t, s.dir, map[string]string{"config": strings.Replace(string(config), acceptV2, "", 1)})
}

// ChangeHostKey replaces the key that KnownHosts lists.
func (s *SSHServer) ChangeHostKey() { s.generate("host_ed25519", "ed25519") }

// Close makes the server unreachable.
func (s *SSHServer) Close() { _ = s.listener.Close() }

// generate makes a key and returns its public half.
func (s *SSHServer) generate(name, kind string) string {
	s.t.Helper()
	path := filepath.Join(s.dir, name)
	must(s.t, os.RemoveAll(path))
	must(s.t, exec.Command("ssh-keygen", "-q", "-t", kind, "-N", "", "-C", "", "-f", path).Run())
	public, err := os.ReadFile(path + ".pub")
	must(s.t, err)
	return string(public)
}

// serve runs one sshd for each connection, which spares a race for a free port.
func (s *SSHServer) serve(conn *net.TCPConn) {
	socket, err := conn.File()
	if err != nil {
		return
	}
	defer socket.Close()
	cmd := exec.Command(sshd, "-i", "-e", "-f", filepath.Join(s.dir, "config"))
	cmd.Stdin, cmd.Stdout = socket, socket
	_ = cmd.Run() // it fails whenever a client hangs up
}
