package testhost

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func rootDrive() string { return "id=root,if=none,format=raw,file=" + suspendedFile("disk") }

// machineImage returns the folder that holds the kernel and the suspended machine.
// An emulated boot is slow. So the machine boots once, as its image is built,
// and every test resumes a copy of it.
func machineImage(t testing.TB) string {
	t.Helper()
	Need(t, "qemu-system-x86_64")
	dir := baseImage(t)
	ensure(t, "machine", func() bool { return exists(filepath.Join(dir, suspendedFile("memory"))) }, func() error {
		Need(t, "mke2fs")
		format := exec.Command("mke2fs", "-q", "-F", "-t", "ext4", "-d", "root", suspendedFile("disk"), "4G")
		format.Dir = dir
		if err := runTied(format); err != nil {
			return err
		}
		return suspend(t.Context(), dir)
	})
	return dir
}

func suspend(ctx context.Context, dir string) error {
	m, err := start(ctx, dir, "-drive", rootDrive()+",cache=unsafe")
	if err != nil {
		return err
	}
	if err := m.connect(awaitBoot); err != nil {
		return err
	}
	var output strings.Builder
	if err := m.shell(lighten+"sync", &output); err != nil {
		return fmt.Errorf("cannot lighten the test machine: %w\n%s", err, &output)
	}
	_ = m.client.Close()
	// Ctrl-A c leaves the console for the monitor.
	const commands = "\x01cmigrate_set_parameter max-bandwidth 10G\nmigrate \"exec:cat >memory.new\"\nquit\n"
	if _, err := io.WriteString(m.monitor, commands); err != nil {
		return err
	}
	if err := <-m.exited; err != nil {
		return err
	}
	return os.Rename(filepath.Join(dir, "memory.new"), filepath.Join(dir, suspendedFile("memory")))
}

// resume starts a copy of the suspended machine, which runs until ctx is done.
func resume(ctx context.Context, dir string) (*machine, error) {
	// With snapshot=on, writes go to an overlay that QEMU has already unlinked.
	m, err := start(ctx, dir, "-drive", rootDrive()+",snapshot=on", "-incoming", "exec:cat "+suspendedFile("memory"))
	if err != nil {
		return nil, err
	}
	if err := m.connect("true"); err != nil {
		return nil, err
	}
	return m, m.shell(fmt.Sprintf("date -s @%d", time.Now().Unix()), io.Discard)
}
