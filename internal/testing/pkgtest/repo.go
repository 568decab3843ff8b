// Package pkgtest builds real packages, and serves them on loopback from signed
// apt and rpm repositories. It rewires the package manager, so only tests that
// are inside a test host may use it.
package pkgtest

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

// A Package describes one to build. Each installs /etc/NAME.conf, a config file
// that holds its version. A .deb also has the plain file /usr/share/NAME.
type Package struct {
	// Version is in full, as in 1:2.0-1.
	Name, Version string
	// Replaces names a package that cannot stay beside this one.
	Depends, Provides, Replaces string
	// Script is shell text that runs after the package is unpacked.
	Script string
}

// A Repo is a repository that the host's package manager uses.
type Repo struct {
	// URL serves Dir.
	URL, Dir string
	// SourceFile and KeyFile are what tells the host of the repository.
	SourceFile, KeyFile string
	// Refreshes counts the requests for the index.
	Refreshes atomic.Int64
	// Down makes the server answer with errors.
	Down atomic.Bool

	t     testing.TB
	keys  string
	build func(Package) string
	index string
}

func newRepo(t testing.TB) *Repo {
	t.Helper()
	if _, err := os.Stat("/etc/hpt-test-host"); err != nil {
		t.Fatal("cannot add a repository outside a test host: call testhost.Enter first")
	}
	r := &Repo{t: t, Dir: t.TempDir(), keys: t.TempDir()}
	server := httptest.NewServer(http.HandlerFunc(r.serve))
	t.Cleanup(server.Close)
	r.URL = server.URL
	r.sh(`gpg --batch --passphrase '' --quick-generate-key test@example.com rsa2048 sign never`)
	t.Cleanup(func() { r.sh("gpgconf --kill gpg-agent") })
	return r
}

func (r *Repo) serve(w http.ResponseWriter, request *http.Request) {
	if strings.HasSuffix(request.URL.Path, "/InRelease") || strings.HasSuffix(request.URL.Path, "/repomd.xml") {
		r.Refreshes.Add(1)
	}
	if r.Down.Load() {
		http.Error(w, "down", http.StatusForbidden)
		return
	}
	request.Header.Del("If-Modified-Since") // tests publish more than once a second
	request.Header.Del("Range")
	http.FileServer(http.Dir(r.Dir)).ServeHTTP(w, request)
}

// Build returns the path of a package file that is in no repository.
func (r *Repo) Build(p Package) string {
	r.t.Helper()
	return r.build(p)
}

// Publish adds packages, and signs a new index. It does not tell the host.
func (r *Repo) Publish(packages ...Package) {
	r.t.Helper()
	for _, p := range packages {
		r.sh(`mv "$1" .`, r.build(p))
	}
	r.sh(r.index)
}

func (r *Repo) sh(script string, args ...string) {
	r.t.Helper()
	cmd := exec.Command("/bin/sh", append([]string{"-ec", script, "sh"}, args...)...)
	cmd.Dir, cmd.Env = r.Dir, append(os.Environ(), "GNUPGHOME="+r.keys)
	if output, err := cmd.CombinedOutput(); err != nil {
		r.t.Fatalf("%s: %v\n%s", script, err, output)
	}
}

func (r *Repo) write(path, text string, mode os.FileMode) {
	r.t.Helper()
	err := os.MkdirAll(filepath.Dir(path), 0o755)
	if err == nil {
		err = os.WriteFile(path, []byte(text), mode)
	}
	if err != nil {
		r.t.Fatal(err)
	}
}

// field returns a line of a package's description, or none for an empty value.
func field(name, value string) string {
	if value == "" {
		return ""
	}
	return name + ": " + value + "\n"
}
