package testhost

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
)

const bootLimit = 8 * time.Minute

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
	client *ssh.Client

	mu      sync.Mutex
	shipped shipment
}

func newMachine(t testing.TB, fresh bool) *machine {
	t.Helper()
	if _, ok := t.(*testing.B); ok {
		t.Fatal("cannot benchmark in an emulated machine: the numbers would mean nothing")
	}
	dir := machineImage(t)
	if fresh {
		own, err := boot(t.Context(), dir)
		if err != nil {
			t.Fatal(err)
		}
		return own
	}
	shared.once.Do(func() { shared.machine, shared.err = boot(context.Background(), dir) })
	if shared.err != nil {
		t.Fatal(shared.err)
	}
	return shared.machine
}

// machineImage returns the folder that holds the kernel and the disk.
func machineImage(t testing.TB) string {
	t.Helper()
	Need(t, "qemu-system-x86_64")
	dir := baseImage(t)
	disk := filepath.Join(dir, "disk.img")
	ensure(t, "disk", func() bool { return exists(disk) }, func() error {
		Need(t, "mke2fs")
		err := runTied(exec.Command("mke2fs", "-q", "-F", "-t", "ext4", "-d", filepath.Join(dir, "root"), disk+".new", "3G"))
		if err != nil {
			return err
		}
		return os.Rename(disk+".new", disk)
	})
	return dir
}

// boot starts a machine that runs until ctx is done.
func boot(ctx context.Context, dir string) (*machine, error) {
	config, err := sshConfig(dir)
	if err != nil {
		return nil, err
	}
	address, err := freeAddress()
	if err != nil {
		return nil, err
	}
	// With snapshot=on, writes go to an overlay that QEMU has already unlinked.
	qemu := exec.CommandContext(ctx, "qemu-system-x86_64", "-accel", "tcg", "-cpu", "qemu64", "-m", "1024",
		"-nodefaults", "-display", "none", "-serial", "stdio", "-no-reboot", "-kernel", "kernel", "-initrd", "initrd",
		"-append", "root=/dev/vda rw console=ttyS0 quiet panic=-1 mitigations=off no_timer_check cryptomgr.notests",
		"-drive", "file=disk.img,format=raw,if=virtio,snapshot=on", "-device", "virtio-rng-pci",
		"-nic", "user,model=virtio-net-pci,restrict=on,hostfwd=tcp:"+address+"-:22")
	qemu.Dir = dir
	exited := make(chan error, 1)
	go func() { exited <- runTied(qemu) }()

	for limit := time.After(bootLimit); ; {
		select {
		case err := <-exited:
			return nil, fmt.Errorf("cannot boot the test machine: it stopped: %w", err)
		case <-limit:
			return nil, fmt.Errorf("cannot boot the test machine: no SSH after %v", bootLimit)
		case <-time.After(time.Second):
		}
		if client, err := dial(address, config); err == nil {
			booted := &machine{client: client, shipped: shipment{}}
			// A degraded system is still good for testing.
			return booted, booted.shell("systemctl is-system-running --wait || true", nil, io.Discard)
		}
	}
}

func sshConfig(dir string) (*ssh.ClientConfig, error) {
	private, err := os.ReadFile(filepath.Join(dir, "key"))
	if err != nil {
		return nil, err
	}
	signer, err := ssh.ParsePrivateKey(private)
	if err != nil {
		return nil, err
	}
	public, err := os.ReadFile(filepath.Join(dir, "host_key.pub"))
	if err != nil {
		return nil, err
	}
	hostKey, _, _, _, err := ssh.ParseAuthorizedKey(public)
	if err != nil {
		return nil, err
	}
	return &ssh.ClientConfig{
		Config:            ssh.Config{Ciphers: []string{ssh.CipherChaCha20Poly1305}}, // the fastest when emulated
		User:              "root",
		Auth:              []ssh.AuthMethod{ssh.PublicKeys(signer)},
		HostKeyCallback:   ssh.FixedHostKey(hostKey),
		HostKeyAlgorithms: []string{hostKey.Type()},
	}, nil
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	defer listener.Close()
	return listener.Addr().String(), nil
}

// dial limits the handshake, because QEMU accepts connections long before the
// guest can answer.
func dial(address string, config *ssh.ClientConfig) (*ssh.Client, error) {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return nil, err
	}
	limit := time.AfterFunc(15*time.Second, func() { _ = conn.Close() })
	defer limit.Stop()
	client, channels, requests, err := ssh.NewClientConn(conn, address, config)
	if err != nil {
		return nil, err
	}
	return ssh.NewClient(client, channels, requests), nil
}

func (m *machine) run(files shipment, command string, output io.Writer) error {
	if err := m.ship(files, output); err != nil {
		return err
	}
	return m.shell(command, nil, output)
}

// ship sends only what the machine does not have yet.
func (m *machine) ship(files shipment, output io.Writer) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(files, func(dest, _ string) bool { return m.shipped[dest] != "" })
	if len(files) == 0 {
		return nil
	}
	archive := files.stream()
	defer archive.Close()
	if err := m.shell(unpack, archive, output); err != nil {
		return fmt.Errorf("cannot copy files in: %w", err)
	}
	maps.Copy(m.shipped, files)
	return nil
}

func (m *machine) shell(command string, input io.Reader, output io.Writer) error {
	session, err := m.client.NewSession()
	if err != nil {
		return err
	}
	defer session.Close()
	session.Stdin, session.Stdout = input, output
	return session.Run("exec 2>&1; " + command)
}
