package main

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"
)

//go:embed recipe.sh
var recipe string

// patience ends a visit that hangs.
const patience = time.Hour

// hosts makes throwaway hosts: unprivileged containers with no network.
type hosts struct {
	image, usrVolume string
	// programs is a tar archive of the agent and this program.
	programs []byte
}

func newHosts(ctx context.Context, agent string) (*hosts, error) {
	key := fmt.Sprintf("%.6x", sha256.Sum256([]byte(recipe)))
	h := &hosts{image: "hpt-agent-test-peers:" + key, usrVolume: "hpt-agent-test-peers-" + key + "-usr"}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	if h.programs, err = archive(map[string]string{shippedAgent: agent, shippedSelf: self}); err != nil {
		return nil, err
	}
	if err := h.buildImage(ctx); err != nil {
		return nil, fmt.Errorf("cannot build the image %s, which needs Docker, root and debootstrap: %w", h.image, err)
	}
	// Docker fills the volume on first use. Reading it spares any tool a cold page cache.
	if err := h.command(ctx, "find /usr -type f -exec cat {} + >/dev/null").Run(); err != nil {
		return nil, fmt.Errorf("cannot start a host: %w", err)
	}
	return h, nil
}

func (h *hosts) buildImage(ctx context.Context) error {
	if exec.CommandContext(ctx, "docker", "image", "inspect", h.image).Run() == nil {
		return nil
	}
	if output, err := exec.CommandContext(ctx, "docker", "version").CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	// /tmp may not allow devices.
	dir, err := os.MkdirTemp("/var/tmp", "hpt-agent-peers-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	// With namespaces of its own, even a killed build leaves nothing mounted or running.
	cmd := exec.CommandContext(ctx, "unshare", "--mount", "--pid", "--kill-child", "bash", "-c", recipe, "recipe", h.image)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, os.Stderr, os.Stderr
	return cmd.Run()
}

// send has a new host make the visit.
func (h *hosts) send(ctx context.Context, v visit) finding {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	encoded, _ := json.Marshal(v) // it holds only strings and numbers
	cmd := h.command(ctx, `tar -x -C / && exec "$@" </dev/null`, shippedSelf, "-inside", string(encoded))
	cmd.Stdin = bytes.NewReader(h.programs)
	f := finding{visit: v}
	output, err := cmd.Output()
	if err == nil {
		err = json.Unmarshal(output, &f)
	}
	if err != nil {
		f.Error = "the host failed: " + err.Error()
	}
	return f
}

// command puts all that a tool reads or writes on volumes. They are on a real
// file system, while the storage driver's may be slow and may ignore a sync.
func (h *hosts) command(ctx context.Context, script string, args ...string) *exec.Cmd {
	name := "hpt-agent-test-peers-" + rand.Text()
	cmd := exec.CommandContext(ctx, "docker", "run", "--rm", "--interactive", "--pull=never", "--log-driver=none",
		"--name="+name, "--network=none", "--hostname=testhost", "--add-host=testhost:127.0.0.1",
		"--env=LANG=C.UTF-8", "--env=USER=root", "--tmpfs=/run", "--volume="+h.usrVolume+":/usr:ro")
	for _, dir := range []string{"/etc", "/home", shippedDir, "/root", "/srv", "/tmp", "/var"} {
		cmd.Args = append(cmd.Args, "--volume="+dir)
	}
	cmd.Args = append(append(cmd.Args, h.image, "sh", "-c", script, "sh"), args...)
	cmd.Stderr = os.Stderr
	cmd.Cancel = func() error {
		return errors.Join(exec.Command("docker", "rm", "--force", "--volumes", name).Run(), cmd.Process.Kill())
	}
	return cmd
}

// archive takes programs by their path in the host.
func archive(programs map[string]string) ([]byte, error) {
	var buffer bytes.Buffer
	writer := tar.NewWriter(&buffer)
	for dest, src := range programs {
		content, err := os.ReadFile(src)
		if err != nil {
			return nil, err
		}
		if err := writer.WriteHeader(&tar.Header{Name: dest[1:], Mode: 0o755, Size: int64(len(content)), ModTime: time.Now()}); err != nil {
			return nil, err
		}
		if _, err := writer.Write(content); err != nil {
			return nil, err
		}
	}
	err := writer.Close()
	return buffer.Bytes(), err
}
