package content

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
)

// A run is one Store, with what it warned of.
type run struct {
	*Store
	t        *testing.T
	env      map[string]string
	warnings []string
}

func newRun(t *testing.T, repo, cacheDir string) *run {
	t.Helper()
	root, err := os.OpenRoot(repo)
	must(t, err)
	r := &run{t: t, env: map[string]string{"HOME": t.TempDir()}}
	r.Store = &Store{
		Repo:      root.FS(),
		Host:      &hostfs.FS{},
		CacheDir:  cacheDir,
		LookupEnv: func(name string) (string, bool) { value, ok := r.env[name]; return value, ok },
		Warn:      func(text string) { r.warnings = append(r.warnings, text) },
	}
	t.Cleanup(func() {
		r.Host.InvalidateCache()
		must(t, errors.Join(r.Close(), root.Close()))
	})
	return r
}

func (r *run) ref(text string) Ref {
	r.t.Helper()
	ref, err := r.Resolve(Ref{Origin: Repo, Path: "site.toml"}, text)
	must(r.t, err)
	return ref
}

func (r *run) read(text string) (string, error) {
	r.t.Helper()
	file, err := r.Open(r.t.Context(), r.ref(text))
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(file)
	return string(data), err
}

func (r *run) wantContent(text, want string) {
	r.t.Helper()
	if got, err := r.read(text); err != nil || got != want {
		r.t.Fatalf("%s holds %.80q, %v; want %.80q", text, got, err, want)
	}
}

// wantRefusal requires that Open itself fails, before a byte is handed over.
func (r *run) wantRefusal(text string, parts ...string) error {
	r.t.Helper()
	_, err := r.Open(r.t.Context(), r.ref(text))
	wantError(r.t, err, parts...)
	return err
}

func (r *run) wantInfo(text string, want Info) {
	r.t.Helper()
	if got, err := r.Stat(r.t.Context(), r.ref(text)); err != nil || got != want {
		r.t.Fatalf("Stat(%s) = %+v, %v; want %+v", text, got, err, want)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error; want one with %q", parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Fatalf("error %q lacks %q", err, part)
		}
	}
}

func sum(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

// folderWith makes a folder in which each file holds its own name.
func folderWith(t *testing.T, names ...string) string {
	t.Helper()
	dir := t.TempDir()
	for _, name := range names {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(name), 0o644))
	}
	return dir
}

func TestLocalContentTouchesNoCache(t *testing.T) {
	dir, cache := folderWith(t, "files/motd"), filepath.Join(t.TempDir(), "cache")
	r := newRun(t, dir, cache)
	must(t, r.DeclareBucket("b", Bucket{URL: "127.0.0.1:1", Name: "unused"}))
	for _, base := range []string{"", "repo://", dir + "/"} {
		r.wantContent(base+"files/motd", "files/motd")
		r.wantInfo(base+"files/motd", Info{Size: 10})
		r.wantInfo(base+"files", Info{IsDir: true})
		if _, err := r.read(base + "missing"); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("reading a missing file: %v", err)
		}
	}
	must(t, r.Close())
	if _, err := os.Stat(cache); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the cache was made: %v", err)
	}
}

func TestLocalDigest(t *testing.T) {
	dir := folderWith(t, "motd")
	r := newRun(t, dir, "")
	for _, name := range []string{"motd", dir + "/motd"} {
		r.wantContent(name+"?sha256="+sum("motd"), "motd")
		_ = r.wantRefusal(name+"?sha256="+sum("other"), name, sum("motd"), sum("other"))
	}

	file, err := r.Open(t.Context(), r.ref("motd?sha256="+sum("motd")))
	must(t, err)
	defer file.Close()
	must(t, os.WriteFile(dir+"/motd", []byte("changed after Open"), 0o644))
	_, err = io.ReadAll(file)
	wantError(t, err, "its sha256 is")
}
