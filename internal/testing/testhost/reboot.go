package testhost

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"strconv"
	"syscall"
	"testing"
)

const (
	// These are the exit statuses by which a test asks for a reboot or a power cut, or awaits a reboot.
	rebootStatus = 75
	cutStatus    = 76
	awaitStatus  = 77
	rebootsFile  = "/var/lib/hpt-test-reboots"
)

// Reboot ends the test's process without running its cleanups, reboots the
// machine, and starts the test again from the top, where Reboots tells it how
// far it had come. The test must have entered Systemd with Fresh.
func Reboot(t testing.TB) {
	t.Helper()
	leave(t, rebootStatus)
}

// CutPower is Reboot with no shutdown: the machine loses all that was not synced.
func CutPower(t testing.TB) {
	t.Helper()
	leave(t, cutStatus)
}

// AwaitReboot is Reboot for a test that has left it to something in the machine.
func AwaitReboot(t testing.TB) {
	t.Helper()
	leave(t, awaitStatus)
}

func leave(t testing.TB, status int) {
	t.Helper()
	if inside(t) != Systemd {
		t.Fatal("cannot reboot outside a Systemd test host")
	}
	if t.Failed() {
		t.FailNow()
	}
	count := strconv.Itoa(Reboots(t) + 1)
	file, err := os.OpenFile(rebootsFile, os.O_WRONLY|os.O_CREATE|os.O_SYNC, 0o600)
	if err == nil {
		_, err = file.WriteString(count)
	}
	// The mark is in memory, so the machine that answers without it has rebooted.
	if err := errors.Join(err, os.WriteFile("/run/rebooting", nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	syscall.Exit(status)
}

// Reboots returns how often the test has called Reboot, AwaitReboot or CutPower.
func Reboots(t testing.TB) int {
	t.Helper()
	text, err := os.ReadFile(rebootsFile)
	if errors.Is(err, fs.ErrNotExist) {
		return 0
	}
	count, parseErr := strconv.Atoi(string(text))
	if err != nil || parseErr != nil {
		t.Fatalf("cannot count the reboots: %v", errors.Join(err, parseErr))
	}
	return count
}

func (m *machine) reboot(status int) error {
	if !m.fresh {
		return errors.New("cannot reboot a shared machine: pass testhost.Fresh to Enter")
	}
	switch status {
	case rebootStatus:
		_ = m.shell("systemctl reboot", io.Discard) // it may hang up on us
	case cutStatus:
		if _, err := io.WriteString(m.monitor, "\x01csystem_reset\n\x01c"); err != nil { // Ctrl-A c switches between console and monitor
			return err
		}
	}
	return m.connect("test ! -e /run/rebooting && " + awaitBoot)
}
