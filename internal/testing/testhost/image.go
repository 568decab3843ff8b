package testhost

import (
	"crypto/sha256"
	_ "embed"
	"encoding/hex"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

//go:embed recipe.sh
var recipe string

func recipeKey() string {
	sum := sha256.Sum256([]byte(recipe))
	return hex.EncodeToString(sum[:6])
}

// baseImage returns the folder that holds what recipe.sh makes, building it on
// first use.
func baseImage(t testing.TB) string {
	t.Helper()
	dir := filepath.Join(cacheDir(t), recipeKey())
	ensure(t, "base", func() bool { return exists(dir) }, func() error {
		Need(t, "debootstrap")
		return runRecipe(t, dir, recipe)
	})
	return dir
}

// runRecipe runs a recipe in a new folder, which becomes dir if it succeeds.
func runRecipe(t testing.TB, dir, script string, args ...string) error {
	t.Helper()
	if os.Geteuid() != 0 {
		Skip(t, "building a test host needs root")
	}
	Need(t, "apt-get", "unshare")
	staging := dir + ".new"
	if err := os.RemoveAll(staging); err != nil {
		return err
	}
	if err := os.Mkdir(staging, 0o700); err != nil {
		return err
	}
	// With namespaces of its own, even a killed build leaves nothing mounted
	// or running.
	cmd := exec.Command("unshare", append([]string{"--mount", "--pid", "--kill-child", "sh", "-c", script, "sh"}, args...)...)
	cmd.Dir = staging
	if err := runTied(cmd); err != nil {
		return err
	}
	return os.Rename(staging, dir)
}

// ensure calls build unless the image is ready. Packages are tested in
// parallel processes, so it holds a file lock.
func ensure(t testing.TB, name string, ready func() bool, build func() error) {
	t.Helper()
	if ready() {
		return
	}
	lock, err := os.Create(filepath.Join(cacheDir(t), name+".lock"))
	if err != nil {
		t.Fatal(err)
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		t.Fatalf("cannot lock %s: %v", lock.Name(), err)
	}
	if ready() {
		return
	}
	if err := build(); err != nil {
		t.Fatalf("cannot build the %s image: %v", name, err)
	}
}

func cacheDir(t testing.TB) string {
	t.Helper()
	cache, err := os.UserCacheDir()
	if err == nil {
		cache = filepath.Join(cache, "hpt-agent", "hosts")
		err = os.MkdirAll(cache, 0o700)
	}
	if err != nil {
		Skip(t, fmt.Sprintf("there is no folder to cache test hosts in: %v", err))
	}
	return cache
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
