package testhost

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
)

const (
	bootLimit = 8 * time.Minute
	// A degraded system is still good for testing.
	awaitBoot = "{ systemctl is-system-running --wait || true; }"
	// cargoSize is that of a sparse file.
	cargoSize = 4 << 30
)

// shared is the machine of this test process. It is never stopped, and dies
// with the process.
var shared struct {
	once    sync.Once
	machine *machine
	err     error
}

// A machine is a running virtual machine. It is emulated and never uses KVM, so
// it is an ordinary process, and nothing in it can harm the real machine.
type machine struct {
	fresh   bool
	address string
	config  *ssh.ClientConfig
	client  *ssh.Client
	// monitor takes QEMU's commands, and exited gets its end.
	monitor io.Writer
	exited  chan error

	mu      sync.Mutex
	shipped shipment
	// cargo is the guest's second disk, which is much faster than emulated SSH.
	cargo *os.File
}

func newMachine(t testing.TB, fresh bool) *machine {
	t.Helper()
	if _, ok := t.(*testing.B); ok {
		t.Fatal("cannot benchmark in an emulated machine: the numbers would mean nothing")
	}
	dir := machineImage(t)
	if fresh {
		own, err := resume(t.Context(), dir)
		if err != nil {
			t.Fatal(err)
		}
		own.fresh = true
		return own
	}
	shared.once.Do(func() { shared.machine, shared.err = resume(context.Background(), dir) })
	if shared.err != nil {
		t.Fatal(shared.err)
	}
	return shared.machine
}

// start runs QEMU, with more arguments, until ctx is done.
func start(ctx context.Context, dir string, more ...string) (m *machine, err error) {
	m = &machine{shipped: shipment{}, exited: make(chan error, 1)}
	if m.config, err = sshConfig(dir); err != nil {
		return nil, err
	}
	if m.address, err = freeAddress(); err != nil {
		return nil, err
	}
	if m.cargo, err = os.CreateTemp("", "hpt-cargo-"); err != nil {
		return nil, err
	}
	if err := errors.Join(os.Remove(m.cargo.Name()), m.cargo.Truncate(cargoSize)); err != nil {
		return nil, err
	}
	qemu := exec.CommandContext(ctx, "qemu-system-x86_64", "-accel", "tcg", "-cpu", "qemu64", "-m", "1024",
		"-nodefaults", "-display", "none", "-serial", "mon:stdio", "-kernel", "kernel", "-initrd", "initrd",
		"-append", kernelOptions,
		"-device", "virtio-blk-pci,drive=root", "-device", "virtio-blk-pci,drive=cargo", "-device", "virtio-rng-pci",
		"-drive", "id=cargo,if=none,file=/proc/self/fd/3,format=raw,readonly=on",
		"-nic", "user,model=virtio-net-pci,restrict=on,hostfwd=tcp:"+m.address+"-:22")
	qemu.Args, qemu.Dir, qemu.ExtraFiles = append(qemu.Args, more...), dir, []*os.File{m.cargo}
	if m.monitor, err = qemu.StdinPipe(); err != nil {
		return nil, err
	}
	go func() { m.exited <- runTied(qemu) }()
	return m, nil
}

// connect waits until the machine runs the command ready with success.
func (m *machine) connect(ready string) error {
	// On a busy machine, a guest that is up can need a minute for the handshake.
	const handshake = 15 * time.Second
	for limit, handshakeLimit := time.After(bootLimit), handshake; ; {
		select {
		case err := <-m.exited:
			return fmt.Errorf("cannot boot the test machine: it stopped: %w", err)
		case <-limit:
			return fmt.Errorf("cannot boot the test machine: no SSH after %v", bootLimit)
		case <-time.After(time.Second):
		}
		client, err := dial(m.address, m.config, handshakeLimit)
		if errors.Is(err, net.ErrClosed) {
			handshakeLimit *= 2
		}
		if err != nil {
			continue
		}
		// A machine that goes down does not always hang up.
		m.client = client
		patience := time.AfterFunc(time.Minute, func() { _ = client.Close() })
		err = m.shell(ready, io.Discard)
		if patience.Stop() && err == nil {
			return nil
		}
		_ = client.Close()
	}
}

func (m *machine) run(files shipment, command string, output io.Writer) error {
	if err := m.ship(files, output); err != nil {
		return fmt.Errorf("cannot copy files in: %w", err)
	}
	for {
		err := m.shell(command, output)
		exit, ok := errors.AsType[*ssh.ExitError](err)
		if !ok || exit.ExitStatus() < rebootStatus || exit.ExitStatus() > awaitStatus {
			return err
		}
		if err := m.reboot(exit.ExitStatus()); err != nil {
			return err
		}
	}
}

// ship sends only what the machine does not have yet.
func (m *machine) ship(files shipment, output io.Writer) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(files, func(dest, _ string) bool { return m.shipped[dest] != "" })
	if len(files) == 0 {
		return nil
	}
	if err := files.write(tar.NewWriter(io.NewOffsetWriter(m.cargo, 0))); err != nil {
		return err
	}
	if err := m.shell("blockdev --flushbufs /dev/vdb && "+unpack+" -b 2048 -f /dev/vdb", output); err != nil {
		return err
	}
	maps.Copy(m.shipped, files)
	return nil
}

func (m *machine) shell(command string, output io.Writer) error {
	session, err := m.client.NewSession()
	if err != nil {
		return err
	}
	defer session.Close()
	session.Stdout = output
	return session.Run("exec 2>&1; " + command)
}
