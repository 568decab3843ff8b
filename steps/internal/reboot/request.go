package reboot

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hpt-agent/hpt-agent/internal/proc"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

const (
	requestFile = "/run/reboot-required"
	rpmNote     = "rpm"
	// corePackages are those of dnf's needs-restarting, whose plugin a host may lack.
	corePackages = "kernel kernel-core kernel-rt glibc linux-firmware systemd dbus dbus-broker dbus-daemon"
)

// A boot is the running one.
type boot struct {
	id     string
	uptime time.Duration
}

func currentBoot() (boot, error) {
	id, idErr := os.ReadFile("/proc/sys/kernel/random/boot_id")
	uptime, uptimeErr := os.ReadFile("/proc/uptime")
	seconds, _, _ := strings.Cut(string(uptime), " ")
	up, parseErr := time.ParseDuration(seconds + "s")
	if err := errors.Join(idErr, uptimeErr, parseErr); err != nil {
		return boot{}, fmt.Errorf("cannot tell when the host booted: %w", err)
	}
	return boot{id: strings.TrimSpace(string(id)), uptime: up}, nil
}

// A request is the system's answer to whether it wants a reboot.
type request struct {
	// reason is empty if it does not.
	reason string
	// note, if set, is to be kept as rpmNote. It spares later runs the question until the database changes.
	note string
}

func systemRequest(ctx context.Context, host *step.Host, memo step.Memo, current boot) (request, error) {
	if _, err := os.Stat(requestFile); err == nil {
		return request{reason: requestFile + " exists"}, nil
	}
	booted := time.Now().Add(-current.uptime)
	// On Debian, a kernel asks in that file only if unattended-upgrades is installed.
	if kernel, at := lastChanged("/boot/vmlinuz-[0-9]*", "/boot/vmlinux-[0-9]*"); at.After(booted) {
		return request{reason: kernel + " is newer than the boot"}, nil
	}
	_, at := lastChanged("/usr/lib/sysimage/rpm/rpmdb.sqlite", "/usr/lib/sysimage/rpm/Packages*", "/var/lib/rpm/rpmdb.sqlite", "/var/lib/rpm/Packages*")
	if !at.After(booted) {
		return request{}, nil
	}
	stamp := fmt.Sprintln(current.id, at.UnixNano())
	if reason, known := strings.CutPrefix(memo.Get(rpmNote), stamp); known {
		return request{reason: reason}, nil
	}
	const limit = 1 << 20
	installed, err := host.Proc.Query(ctx, proc.Command{
		Argv: append([]string{"rpm", "--query", "--all", "--nodigest", "--nosignature", "--queryformat", `%{INSTALLTIME} %{NAME}\n`}, strings.Fields(corePackages)...),
	}, limit)
	if err != nil {
		return request{}, fmt.Errorf("cannot ask rpm whether a reboot is required: %w", err)
	}
	reason := installedSince(booted, installed)
	return request{reason: reason, note: stamp + reason}, nil
}

func (r request) remember(memo step.Memo) error {
	if r.note == "" {
		return nil
	}
	return memo.Set(rpmNote, r.note)
}

// lastChanged goes by the time of the inode, since a package gives a file the date of its build.
func lastChanged(patterns ...string) (last string, at time.Time) {
	for _, pattern := range patterns {
		paths, _ := filepath.Glob(pattern) // the patterns are valid
		for _, path := range paths {
			var info unix.Stat_t
			if unix.Stat(path, &info) == nil && time.Unix(info.Ctim.Unix()).After(at) {
				last, at = path, time.Unix(info.Ctim.Unix())
			}
		}
	}
	return last, at
}

// installedSince reads lines of a time and a name.
func installedSince(booted time.Time, installed string) string {
	var names []string
	for line := range strings.Lines(installed) {
		at, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		if seconds, err := strconv.ParseInt(at, 10, 64); err == nil && seconds > booted.Unix() {
			names = append(names, name)
		}
	}
	if names == nil {
		return ""
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), ", ") + " installed since the boot"
}
