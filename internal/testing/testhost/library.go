package testhost

import (
	"crypto/rand"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

//go:embed library.sh
var libraryRecipe string

func libraryKey() string {
	return fmt.Sprintf("library-%.6x", sha256.Sum256([]byte(recipe+libraryRecipe)))
}

// newLibraryContainer returns a container whose image is the base one with the packages of library.sh.
func newLibraryContainer(t testing.TB, withDocker bool) container {
	t.Helper()
	base := newContainer(t).image
	c := container{image: "hpt-agent-test:" + libraryKey(), key: libraryKey(), shared: append(libraries(), "/usr/share/nodejs", "/usr/lib/ruby")}
	built := func() bool { return exec.Command("docker", "image", "inspect", c.image).Run() == nil }
	ensure(t, "library", built, func() error {
		dir := filepath.Join(cacheDir(t), libraryKey())
		if !exists(dir) {
			if err := runRecipe(t, dir, libraryRecipe, baseImage(t)); err != nil {
				return err
			}
		}
		name := "hpt-agent-test-" + rand.Text()
		defer func() { _ = exec.Command("docker", "rm", "--force", name).Run() }()
		err := runTied(exec.Command("docker", "run", "--name="+name, "--init", "--pull=never", "--network=none",
			"--volume="+dir+"/debs:/debs:ro", base, "sh", "/debs/install"))
		if err != nil {
			return err
		}
		return runTied(exec.Command("docker", "commit", name, c.image))
	})
	ensure(t, "volumes", func() bool { return false }, c.fillVolumes)
	if withDocker {
		c.flags = []string{"--volume=" + engineSocket(t) + ":/run/docker.sock"}
	}
	return c
}

func engineSocket(t testing.TB) string {
	t.Helper()
	address := os.Getenv("DOCKER_HOST")
	if address == "" {
		return "/var/run/docker.sock"
	}
	path, local := strings.CutPrefix(address, "unix://")
	if !local {
		Skip(t, "the Docker engine is not on a local socket")
	}
	return path
}

// BaseImage names a Docker image that the engine has, in a test that entered its host WithDocker.
func BaseImage() string { return "hpt-agent-test:" + recipeKey() }
