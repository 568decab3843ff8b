package gitrepo

import (
	"bufio"
	"cmp"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// knownHosts verifies the host key of one server.
type knownHosts struct {
	server URL
	// address is the name under which lines may list the server.
	address string
	lines   []string
	check   ssh.HostKeyCallback
	where   string
}

// placeholderHost is a sound line that matches no host.
const placeholderHost = "!* ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"

type hostKeyError string

func (e hostKeyError) Error() string { return string(e) }

func loadKnownHosts(text string, server URL) (*knownHosts, error) {
	hosts := &knownHosts{server: server, where: "known_hosts"}
	if text == "" {
		hosts.where = userSSHFile("known_hosts")
		text = readOptional(hosts.where) + "\n" + readOptional("/etc/ssh/ssh_known_hosts")
	}
	// OpenSSH skips a line that it cannot read. So does the library, unless the line
	// is too long or no other is sound.
	hosts.lines = []string{placeholderHost}
	for line := range strings.Lines(text) {
		if len(line) < bufio.MaxScanTokenSize {
			hosts.lines = append(hosts.lines, strings.TrimSpace(line))
		}
	}
	// The library reads only files, and checking a step may write none.
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", hosts.where, err)
	}
	defer reader.Close()
	go func() {
		_, _ = io.WriteString(writer, strings.Join(hosts.lines, "\n")) // a short list can only refuse more hosts
		_ = writer.Close()
	}()
	if hosts.check, err = knownhosts.New(fmt.Sprintf("/dev/fd/%d", reader.Fd())); err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", hosts.where, err)
	}
	// Like OpenSSH, go by the host alone if no line names its port.
	if hosts.address = server.address(); len(hosts.keys()) == 0 {
		hosts.address = net.JoinHostPort(server.host, "22")
	}
	return hosts, nil
}

// algorithms puts first the sorts of key that we know the server by. Left to
// choose, it may show another sort, which would look like a changed key.
func (k *knownHosts) algorithms() []string {
	var preferred []string
	supported := ssh.SupportedAlgorithms().HostKeys
	isCertificate := func(name string) bool { return strings.Contains(name, "-cert-") }
	for _, known := range k.keys() {
		isAuthority := strings.HasPrefix(k.lines[known.Line-1], "@cert-authority")
		for _, name := range supported {
			fits := name == known.Key.Type() || (known.Key.Type() == ssh.KeyAlgoRSA && strings.HasPrefix(name, "rsa-sha2-"))
			if isAuthority == isCertificate(name) && (isAuthority || fits) {
				preferred = append(preferred, name)
			}
		}
	}
	return append(preferred, slices.DeleteFunc(supported, isCertificate)...)
}

// keys returns the server's entries, which the library lists only in an error.
func (k *knownHosts) keys() []knownhosts.KnownKey {
	nobody, err := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize))
	if err != nil {
		return nil
	}
	if mismatch, ok := errors.AsType[*knownhosts.KeyError](k.check(k.address, &net.TCPAddr{}, nobody)); ok {
		return mismatch.Want
	}
	return nil
}

func (k *knownHosts) verify(host string, address net.Addr, key ssh.PublicKey) error {
	err := k.check(k.address, address, key)
	if err == nil {
		return nil
	}
	shown := key.Type() + " " + ssh.FingerprintSHA256(key)
	scan := fmt.Sprintf("`ssh-keyscan -p %s %s`", cmp.Or(k.server.port, "22"), k.server.host)
	mismatch, ok := errors.AsType[*knownhosts.KeyError](err)
	switch {
	case !ok:
		return hostKeyError(fmt.Sprintf("the host key of %s (%s) is refused: %v", host, shown, err))
	case len(mismatch.Want) == 0, k.address != k.server.address(): // another port may be another server
		return hostKeyError(fmt.Sprintf("the host key of %s (%s) is unknown; check that fingerprint, then add the output of %s to %s", host, shown, scan, k.where))
	}
	return hostKeyError(fmt.Sprintf("the host key of %s has changed to %s, so this may be an impostor; if the change is expected, replace its lines in %s with the output of %s", host, shown, k.where, scan))
}
