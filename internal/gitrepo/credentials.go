package gitrepo

import (
	"fmt"
	"os"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/input"
)

// Credentials are how we prove ourselves to a server, and know it in turn.
// Without SSHKey or KnownHosts, OpenSSH's usual files are read.
type Credentials struct {
	Username   string
	Token      string
	SSHKey     string // the key itself; KnownHosts and CA are content too
	KnownHosts string
	CA         string // PEM, trusted beside the system's authorities
}

// CredentialFiles says where credentials are kept. Any field may be empty.
type CredentialFiles struct {
	Username, TokenFile, SSHKey, KnownHosts, CAFile string
}

// Remote returns u with the credentials that the files hold now.
func (f CredentialFiles) Remote(u URL, getenv func(string) string) (Remote, error) {
	credentials, err := f.Load(u)
	return Remote{URL: u, Credentials: credentials, Getenv: getenv}, err
}

// Load reads the files that the transport of u has a use for.
func (f CredentialFiles) Load(u URL) (Credentials, error) {
	loaded := Credentials{Username: f.Username}
	for _, file := range []struct {
		name, path string
		used       bool
		into       *string
	}{
		{"token_file", f.TokenFile, !u.IsLocal() && !u.IsSSH(), &loaded.Token},
		{"ca_file", f.CAFile, !u.IsLocal() && !u.IsSSH(), &loaded.CA},
		{"ssh_key", f.SSHKey, u.IsSSH(), &loaded.SSHKey},
		{"known_hosts", f.KnownHosts, u.IsSSH(), &loaded.KnownHosts},
	} {
		if file.path == "" || !file.used {
			continue
		}
		data, err := os.ReadFile(file.path)
		if err != nil {
			return Credentials{}, fmt.Errorf("cannot read %s: %w", file.name, err)
		}
		*file.into = strings.TrimSpace(input.TrimBOM(string(data)))
		if *file.into == "" {
			return Credentials{}, fmt.Errorf("cannot use %s: %s is empty", file.name, file.path)
		}
	}
	return loaded, nil
}
