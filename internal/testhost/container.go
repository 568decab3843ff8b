package testhost

import (
	"crypto/rand"
	"io"
	"os/exec"
	"path/filepath"
	"testing"
)

// A container is a host that lasts for one command.
type container struct{ image string }

func newContainer(t testing.TB) container {
	t.Helper()
	Need(t, "docker")
	image := "hpt-agent-test:" + recipeKey()
	imported := func() bool { return exec.Command("docker", "image", "inspect", image).Run() == nil }
	if imported() {
		return container{image}
	}
	if exec.Command("docker", "version").Run() != nil {
		Skip(t, "the Docker engine is not running, or this user may not use it")
	}
	root := filepath.Join(baseImage(t), "root")
	ensure(t, "container", imported, func() error {
		const script = `tar -c -C "$1" --numeric-owner --exclude=./usr/lib/modules --exclude=./root/.ssh . | docker import - "$2"`
		return runTied(exec.Command("bash", "-o", "pipefail", "-c", script, "import", root, image))
	})
	return container{image}
}

func (c container) run(files shipment, command string, output io.Writer) error {
	archive := files.stream()
	defer archive.Close()
	// /tmp is a volume because not every storage driver keeps ACLs and extended
	// attributes. --rm removes it with the container.
	cmd := exec.Command("docker", "run", "--rm", "--interactive", "--init", "--pull=never", "--log-driver=none",
		"--name=hpt-agent-test-"+rand.Text(), "--network=none", "--hostname=testhost", "--add-host=testhost:127.0.0.1",
		"--volume=/tmp", "--volume=/repo", c.image, "sh", "-c", unpack+" && exec "+command+" </dev/null 2>&1")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = archive, output, output
	return cmd.Run()
}
