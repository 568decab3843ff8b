package account

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	// A process has termGrace to end by itself, and the kernel killLimit to end it.
	termGrace   = 3 * time.Second
	killLimit   = 30 * time.Second
	processPoll = 20 * time.Millisecond
)

// endProcesses returns once a uid has no process left.
func endProcesses(ctx context.Context, uid int) error {
	return endChosen(ctx, uid, func(pid int) bool { return belongsTo(pid, uid) })
}

// inSessionOf chooses a uid's processes apart from those of the services that systemd runs as it.
func inSessionOf(uid int) func(pid int) bool {
	return func(pid int) bool {
		if !belongsTo(pid, uid) {
			return false
		}
		folder := "/proc/" + strconv.Itoa(pid)
		cgroup, _ := os.ReadFile(folder + "/cgroup")  // unreadable only once it has ended
		login, _ := os.ReadFile(folder + "/loginuid") // a kernel without auditing has none
		return string(login) == strconv.Itoa(uid) || !isInService(string(cgroup))
	}
}

// isInService reads a cgroup file of proc(5). Without PAM, a session stays in sshd's own unit.
func isInService(cgroups string) bool {
	for line := range strings.Lines(cgroups) {
		_, unit, isSystem := strings.Cut(line, ":/system.slice/")
		if isSystem && strings.Contains(unit, ".service") && !strings.HasPrefix(strings.TrimPrefix(unit, "system-"), "ssh") {
			return true
		}
	}
	return false
}

func endChosen(ctx context.Context, uid int, chosen func(pid int) bool) error {
	began := time.Now()
	for signal := syscall.SIGTERM; ; {
		left, err := signalAll(chosen, signal)
		switch waited := time.Since(began); {
		case err != nil || len(left) == 0:
			return err
		case waited > killLimit:
			return fmt.Errorf("cannot end process %d of uid %d: it is stuck, or something keeps starting it, such as a service", left[0], uid)
		case waited > termGrace:
			signal = syscall.SIGKILL
		default:
			signal = 0
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(processPoll):
		}
	}
}

// signalAll returns the processes that it found.
func signalAll(chosen func(pid int) bool, signal syscall.Signal) ([]int, error) {
	entries, err := os.ReadDir("/proc")
	if err != nil {
		return nil, fmt.Errorf("cannot list the processes: %w", err)
	}
	var found []int
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil || !chosen(pid) {
			continue
		}
		// The handle stays on one process, so the second look rules out a reused pid.
		process, err := os.FindProcess(pid)
		if err != nil {
			return nil, err
		}
		if chosen(pid) {
			found = append(found, pid)
			_ = process.Signal(signal) // one that survives is found again
		}
		_ = process.Release()
	}
	return found, nil
}

func belongsTo(pid, uid int) bool {
	folder := "/proc/" + strconv.Itoa(pid)
	status, err := os.ReadFile(folder + "/status")
	if err != nil {
		return false
	}
	return statusBelongsTo(string(status), uid, func() bool {
		theirs, _ := os.ReadFile(folder + "/uid_map") // unreadable only once it has ended
		ours, _ := os.ReadFile("/proc/self/uid_map")
		return string(theirs) != string(ours)
	})
}

// statusBelongsTo reads a status file of proc(5). In a container that root
// started, the same number is another user. A container of the user's own has a
// user namespace too.
func statusBelongsTo(status string, uid int, hasUserNamespace func() bool) bool {
	field := func(name string) []string {
		_, rest, _ := strings.Cut(status, "\n"+name+":")
		line, _, _ := strings.Cut(rest, "\n")
		return strings.Fields(line)
	}
	// Not the effective uid, which servers take on while they act for a user.
	const realID, savedID = 0, 2
	ids, number := field("Uid"), strconv.Itoa(uid)
	if len(ids) <= savedID || ids[realID] != number && ids[savedID] != number {
		return false
	}
	if slices.Contains(field("State"), "Z") && slices.Contains(field("Threads"), "1") {
		return false
	}
	return len(field("NSpid")) <= 1 || hasUserNamespace()
}
