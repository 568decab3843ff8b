package gittest

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

// A Signer is a new key of OpenSSH or GnuPG.
type Signer struct {
	// Public is a public key's line for SSH, or an armoured export.
	Public string
	// Key is the private key's file for SSH, or GnuPG's home folder.
	Key string

	t      testing.TB
	config []string // for git
}

// SSHSigner makes a key of a type that ssh-keygen knows.
func SSHSigner(t testing.TB, kind string) *Signer {
	t.Helper()
	testhost.Need(t, "ssh-keygen")
	key := filepath.Join(t.TempDir(), "key")
	Run(t, "", "ssh-keygen", "-q", "-t", kind, "-N", "", "-C", "", "-f", key)
	public, err := os.ReadFile(key + ".pub")
	must(t, err)
	return &Signer{Public: strings.TrimSpace(string(public)), Key: key, t: t, config: []string{"-c", "gpg.format=ssh", "-c", "user.signingkey=" + key}}
}

// GPGSigner makes a key that expires in a year.
func GPGSigner(t testing.TB) *Signer {
	t.Helper()
	testhost.Need(t, "gpg", "gpgconf", "gpg-agent")
	home, err := os.MkdirTemp("", "gpg") //nolint:usetesting // the path of the agent's socket must be short
	must(t, err)
	t.Cleanup(func() {
		_ = exec.Command("gpgconf", "--homedir", home, "--kill", "gpg-agent").Run() // the one of this folder
		_ = os.RemoveAll(home)
	})
	Write(t, home, map[string]string{"gpg": fmt.Sprintf("#!/bin/sh\nexec gpg --homedir '%s' --batch --disable-dirmngr \"$@\"\n", home)})
	s := &Signer{Key: home, t: t, config: []string{"-c", "gpg.program=" + filepath.Join(home, "gpg"), "-c", "user.signingkey=test@example.com"}}
	s.GPG("", "--passphrase", "", "--quick-generate-key", "test@example.com", "ed25519", "sign", "1y")
	s.Public = s.GPG("", "--armor", "--export")
	return s
}

// GPG runs gpg with the signer's keys, and returns its output.
func (s *Signer) GPG(input string, args ...string) string {
	s.t.Helper()
	return Run(s.t, input, "gpg", append([]string{"--homedir", s.Key, "--batch", "--disable-dirmngr"}, args...)...)
}

// Allowed returns a line of allowed_signers.
func (s *Signer) Allowed() string { return "test@example.com " + s.Public + "\n" }

// Sign returns the SSH signature of data.
func (s *Signer) Sign(namespace, data string) string {
	s.t.Helper()
	return Run(s.t, data, "ssh-keygen", "-q", "-Y", "sign", "-n", namespace, "-f", s.Key)
}

// Git is Repo.Git, with the key set up for -S and -s.
func (s *Signer) Git(repo *Repo, args ...string) string {
	s.t.Helper()
	return repo.Git(append(append([]string{}, s.config...), args...)...)
}

// Commit is Repo.Commit with `git commit -S`.
func (s *Signer) Commit(repo *Repo, files map[string]string) string {
	s.t.Helper()
	Write(s.t, repo.Work, files)
	repo.Git("add", "--all", "--force")
	s.Git(repo, "commit", "-q", "-S", "--allow-empty", "-m", "Change something")
	repo.Push()
	return repo.Git("rev-parse", "HEAD")
}

// Run runs a program, free of the machine's settings, and returns its output.
func Run(t testing.TB, input, program string, args ...string) string {
	t.Helper()
	cmd := exec.Command(program, args...)
	var stderr bytes.Buffer
	cmd.Env, cmd.Stdin, cmd.Stderr = environment(), strings.NewReader(input), &stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s%s", program, strings.Join(args, " "), err, output, &stderr)
	}
	return string(output)
}
