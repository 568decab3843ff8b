package source_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/source"
)

func TestHTTPSCredentials(t *testing.T) {
	repo := gittest.New(t)
	commit := repo.Commit(files{"f": "x"})
	server := gittest.HTTPS(t, repo)
	dir := t.TempDir()
	gittest.Write(t, dir, files{"wrong": "hunter2", "empty": "\n"})
	with := func(userinfo string) string { return strings.Replace(server.URL, "://", "://"+userinfo+"@", 1) }
	for _, c := range []struct {
		url, token, ca, want string
	}{
		{server.URL, server.TokenFile, "", "set ca_file"},
		{server.URL, server.TokenFile, server.TokenFile, "no PEM certificate"},
		{server.URL, "", server.CAFile, "wants credentials"},
		{server.URL, dir + "/wrong", server.CAFile, "refused the credentials"},
		{server.URL, dir + "/empty", server.CAFile, "is empty"},
		{server.URL, dir + "/none", server.CAFile, "cannot read token_file"},
		{with("me:hunter2"), "", server.CAFile, "refused the credentials"},
		{with("hunter2"), "", server.CAFile, "refused the credentials"},
		{with("me:hunter2%zz"), "", server.CAFile, "malformed"},
	} {
		_, err := tryPull(t, source.Options{URL: c.url, Auth: source.Auth{TokenFile: c.token, CAFile: c.ca}, CacheDir: dir + "/cache"})
		wantError(t, err, c.want)
		if strings.Contains(err.Error(), "hunter2") || strings.Contains(err.Error(), gittest.Token) {
			t.Errorf("a credential is shown in %q", err)
		}
	}
	wantRevision(t, source.Options{URL: with("me:" + gittest.Token), Auth: source.Auth{CAFile: server.CAFile}, CacheDir: dir + "/cache"}, commit)
}

func TestSSHCredentials(t *testing.T) {
	repo := gittest.New(t).Sibling("it's $odd!")
	commit := repo.Commit(files{"f": "x"})
	server, other := gittest.SSH(t, repo), gittest.SSH(t, repo)
	home := t.TempDir()
	t.Setenv("HOME", home)
	options := func(key, hosts string) source.Options {
		return source.Options{URL: server.URL, Auth: source.Auth{SSHKey: key, KnownHosts: hosts}, CacheDir: home + "/cache"}
	}
	wantPullError(t, options("", server.KnownHosts), "set ssh_key")
	wantPullError(t, options(server.Key+".pub", server.KnownHosts), "not a private key")
	wantPullError(t, options(other.Key, server.KnownHosts), "refused the SSH key")
	wantPullError(t, options(server.Key, ""), "ssh-keyscan -p")
	wantPullError(t, options(server.Key, other.KnownHosts), "is unknown")
	missing := options(server.Key, server.KnownHosts)
	missing.URL += "x"
	wantPullError(t, missing, "does not appear to be a git repository")

	hosts, err := os.ReadFile(server.KnownHosts)
	must(t, err)
	key, err := os.ReadFile(server.Key)
	must(t, err)
	gittest.Write(t, filepath.Join(home, ".ssh"), files{"id_ed25519": string(key), "known_hosts": "# note\nbroken line\n" + string(hosts)})
	wantRevision(t, options("", ""), commit)

	for _, only := range []string{"diffie-hellman-group-exchange-sha256", "diffie-hellman-group16-sha512", "curve25519-sha256@libssh.org"} {
		server.Configure("KexAlgorithms " + only)
		wantRevision(t, options("", ""), commit)
	}

	server.ChangeHostKey()
	wantPullError(t, options(server.Key, server.KnownHosts), "has changed")
}
