package testhost

import (
	"crypto/rand"
	"io"
	"os/exec"
	"path"
	"path/filepath"
	"sync/atomic"
	"testing"
)

// A container is a host that lasts for one command.
type container struct {
	image  string
	key    string   // names the image's volumes
	shared []string // the folders that are such volumes
	flags  []string // further ones for docker run
}

// libraries are folders that every program reads and no test writes. Containers
// share them as volumes, and so share the page cache too, which a storage driver
// such as fuse-overlayfs would fill anew for each.
func libraries() []string {
	return []string{"/usr/lib/x86_64-linux-gnu", "/usr/lib/python3", "/usr/lib/python3.11"}
}

// containerIsReady spares all but a process's first test the questions to Docker.
var containerIsReady atomic.Bool

func newContainer(t testing.TB) container {
	t.Helper()
	Need(t, "docker")
	c := container{image: BaseImage(), key: recipeKey(), shared: libraries()}
	if !containerIsReady.Load() {
		importImage(t, c.image)
		// Only under the lock is a volume that exists also full.
		ensure(t, "volumes", containerIsReady.Load, c.fillVolumes)
		containerIsReady.Store(true)
	}
	return c
}

func importImage(t testing.TB, image string) {
	t.Helper()
	imported := func() bool { return exec.Command("docker", "image", "inspect", image).Run() == nil }
	if imported() {
		return
	}
	if exec.Command("docker", "version").Run() != nil {
		Skip(t, "the Docker engine is not running, or this user may not use it")
	}
	root := filepath.Join(baseImage(t), "root")
	ensure(t, "container", imported, func() error {
		const script = `tar -c -C "$1" --numeric-owner --exclude=./usr/lib/modules --exclude=./root/.ssh . | docker import - "$2"`
		return runTied(exec.Command("bash", "-o", "pipefail", "-c", script, "import", root, image))
	})
}

func (c container) volumeOf(dir string) string {
	return "hpt-agent-test-" + c.key + "-" + path.Base(dir)
}

// fillVolumes relies on Docker, which fills a new volume from the image.
func (c container) fillVolumes() error {
	inspect := exec.Command("docker", "volume", "inspect")
	for _, dir := range c.shared {
		inspect.Args = append(inspect.Args, c.volumeOf(dir))
	}
	if inspect.Run() == nil {
		return nil
	}
	return runTied(c.command("true"))
}

func (c container) command(script string) *exec.Cmd {
	// /tmp is a volume because not every storage driver keeps ACLs and extended
	// attributes. --rm removes it with the container.
	args := []string{"run", "--rm", "--interactive", "--init", "--pull=never", "--log-driver=none",
		"--name=hpt-agent-test-" + rand.Text(), "--network=none", "--hostname=testhost", "--add-host=testhost:127.0.0.1",
		"--volume=/tmp", "--volume=/repo"}
	for _, dir := range c.shared {
		args = append(args, "--volume="+c.volumeOf(dir)+":"+dir+":ro")
	}
	args = append(args, c.flags...)
	return exec.Command("docker", append(args, c.image, "sh", "-c", script)...)
}

func (c container) run(files shipment, command string, output io.Writer) error {
	archive := files.stream()
	defer archive.Close()
	cmd := c.command(unpack + " && exec " + command + " </dev/null 2>&1")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = archive, output, output
	return cmd.Run()
}

// ContainerImage returns the image of Container, for a test that starts containers of its own.
func ContainerImage(t testing.TB) string {
	t.Helper()
	supported(t)
	Need(t, "docker")
	importImage(t, BaseImage())
	return BaseImage()
}
