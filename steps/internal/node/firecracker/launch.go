package firecracker

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/proc"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
)

// userOf returns the user and group ID of a machine's jail. Each machine has its
// own, from a range that neither distributions nor systemd hand out.
func userOf(name string) int {
	const first, count = 0x7000_0000, 0x0ffe_0000
	sum := sha256.Sum256([]byte(name))
	return first + int(binary.BigEndian.Uint32(sum[:])%count)
}

// TapUID implements driver.TapOwner. Root can open such a tap too.
func (d *Driver) TapUID(spec driver.Spec) int { return userOf(spec.Name) }

// A launch is how Firecracker is started for a machine.
type launch struct {
	argv []string
	// folder, below the machine's, is Firecracker's working folder, and its root if jailed.
	folder string
}

// launchOf returns how to start the machine, or an error that lists all that the host lacks.
func (d *Driver) launchOf(ctx context.Context, m *machine) (launch, error) {
	var missingParts []string
	if info, err := os.Stat(d.kvm); err != nil || info.Mode()&fs.ModeCharDevice == 0 {
		missingParts = append(missingParts, "there is no KVM device at "+d.kvm+" (turn on virtualization, or nested virtualization, and load kvm_intel or kvm_amd)")
	}
	find := func(name, advice string) string {
		path, err := d.findProgram(name)
		if err != nil {
			missingParts = append(missingParts, "the program "+name+" is not installed ("+advice+")")
		}
		return path
	}
	program, jailer := find(cmp.Or(d.Substrate.Binary, "firecracker"), "install it, or set binary in the substrate block"), ""
	if !m.Direct {
		jailer = find(cmp.Or(d.Substrate.Jailer, "jailer"), "install it, set jailer in the substrate block, or in a trusted lab set allow_direct")
	}
	if err := d.units.usable(ctx); err != nil {
		missingParts = append(missingParts, err.Error())
	}
	if len(missingParts) > 0 {
		return launch{}, driver.Unavailable(errors.New("cannot run Firecracker: " + strings.Join(missingParts, "; ")))
	}
	if m.Direct {
		return launch{append([]string{program, "--id", m.name()}, ownArguments()...), runDir}, nil
	}
	return d.jailed(m, jailer, program)
}

// ownArguments are for Firecracker, jailed or not. At its default level it logs
// every request with its body, which would put the kernel's command line in the
// journal, and bury the guest's console under the agent's polling.
func ownArguments() []string { return []string{"--api-sock", socketFile, "--level", "Warning"} }

// jailed asks for no cgroup, PID namespace or daemon, so that Firecracker stays
// the main process of its unit.
func (d *Driver) jailed(m *machine, jailer, program string) (launch, error) {
	program, err := filepath.EvalSymlinks(program) // the jail is named after the file itself
	if err != nil {
		return launch{}, err
	}
	if !strings.Contains(filepath.Base(program), "firecracker") {
		return launch{}, fmt.Errorf(`cannot jail %s: the jailer wants "firecracker" in the file's name; rename it`, program)
	}
	if option := blockingMountOption(d.Host.StateDir); option != "" {
		return launch{}, fmt.Errorf("cannot build a jail: %s is mounted with %s, and a jail holds devices and a program; remount it without", d.Host.StateDir, option)
	}
	user := strconv.Itoa(userOf(m.name()))
	return launch{
		argv: append([]string{
			jailer, "--id", m.name(), "--exec-file", program, "--uid", user, "--gid", user,
			"--chroot-base-dir", m.path(runDir), "--",
		}, ownArguments()...),
		folder: filepath.Join(runDir, filepath.Base(program), m.name(), "root"),
	}, nil
}

func (d *Driver) findProgram(name string) (string, error) {
	return d.Host.Proc.Find(proc.Command{Argv: []string{name}})
}

// prepareRunDir recreates the run folder, since the jailer fails on files from an earlier start.
func (l launch) prepareRunDir(m *machine) error {
	if err := os.RemoveAll(m.path(runDir)); err != nil {
		return err
	}
	if err := os.MkdirAll(m.path(l.folder), 0o700); err != nil {
		return err
	}
	if user := userOf(m.name()); !m.Direct { // a restored disk may be root's
		if err := os.Chown(m.path(diskFile), user, user); err != nil {
			return err
		}
	}
	for _, name := range []string{kernelFile, diskFile} {
		if err := os.Link(m.path(name), m.path(filepath.Join(l.folder, name))); err != nil {
			return err
		}
	}
	return nil
}
