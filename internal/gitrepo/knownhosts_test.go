package gitrepo

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

func TestHostKeysAreJudgedAsOpenSSHDoes(t *testing.T) {
	testhost.Need(t, "ssh")
	repo := oneCommit(t)
	server := gittest.SSH(t, repo)
	url := parse(t, server.URL)
	credentials, err := CredentialFiles{SSHKey: server.Key, KnownHosts: server.KnownHosts}.Load(url)
	if err != nil {
		t.Fatal(err)
	}
	withPort, key, _ := strings.Cut(credentials.KnownHosts, " ")
	names := strings.NewReplacer("PORT", withPort, "HOST", url.host, "KEY", key, "OTHER", gittest.SSHSigner(t, "ed25519").Public)
	for lines, want := range map[string]string{
		"HOST KEY":             "<nil>",
		"* KEY with a comment": "<nil>",
		"|1|bad KEY\n" + strings.Repeat("x", 70_000) + "\nPORT KEY": "<nil>",
		"[bad KEY":                   "is unknown",
		"HOST OTHER":                 "is unknown",
		"HOST KEY\nPORT OTHER":       "has changed",
		"HOST KEY\n@revoked * KEY\n": "revoked",
	} {
		credentials.KnownHosts = names.Replace(lines)
		session, err := Remote{URL: url, Credentials: credentials}.Connect(t.Context(), "")
		if err == nil {
			_ = session.Close()
		}
		if !strings.Contains(fmt.Sprint(err), want) || err != nil && !errors.Is(err, ErrDenied) {
			t.Errorf("%.40q: got %v, want %s", lines, err, want)
		}
		dir := t.TempDir()
		gittest.Write(t, dir, map[string]string{"hosts": credentials.KnownHosts})
		ssh := exec.CommandContext(t.Context(), "ssh", "-F", "none", "-i", server.Key, "-p", url.port, "-oBatchMode=yes", "-oIdentityAgent=none",
			"-oGlobalKnownHostsFile=none", "-oUserKnownHostsFile="+filepath.Join(dir, "hosts"), url.host, "git-upload-pack '"+repo.Bare+"'")
		ssh.Stdin = strings.NewReader("0000")
		if output, sshErr := ssh.CombinedOutput(); (sshErr == nil) != (err == nil) {
			t.Errorf("%.40q: got %v, but ssh says %v: %s", lines, err, sshErr, output)
		}
	}
}
