package main

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

const (
	notifySocket = "/run/notify"
	// rest lets the daemon go idle, as it would between runs on its schedule.
	rest = 100 * time.Millisecond
)

// A daemon is `hpt-agent run`, seen as systemd sees it.
type daemon struct {
	cmd    *exec.Cmd
	notify net.PacketConn
}

// startDaemon returns after the daemon's first run.
func startDaemon() (*daemon, error) {
	notify, err := net.ListenPacket("unixgram", notifySocket)
	if err != nil {
		return nil, err
	}
	d := &daemon{exec.Command(shippedAgent, "run"), notify}
	d.cmd.Env = append(d.cmd.Environ(), "NOTIFY_SOCKET="+notifySocket)
	if err := d.cmd.Start(); err != nil {
		return nil, errors.Join(err, notify.Close())
	}
	if err := d.awaitRun(); err != nil {
		return nil, errors.Join(err, d.stop())
	}
	time.Sleep(rest)
	return d, nil
}

// cpuTime is that of the daemon and of the children that it has waited for. The kernel gives
// it in hundredths of a second, so only a mean over many runs is exact.
func (d *daemon) cpuTime() (time.Duration, error) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", d.cmd.Process.Pid))
	if err != nil {
		return 0, err
	}
	const utime = 13 // stime, cutime and cstime follow
	var user, system, childUser, childSystem int64
	_, err = fmt.Sscan(strings.Join(strings.Fields(string(stat))[utime:], " "), &user, &system, &childUser, &childSystem)
	return time.Duration(user+system+childUser+childSystem) * 10 * time.Millisecond, err
}

// measure asks for a run. Its CPU time counts what the daemon does in the rest after it.
// The memory is the peak since the daemon started.
func (d *daemon) measure() (sample, error) {
	before, err := d.cpuTime()
	if err != nil {
		return sample{}, err
	}
	began := time.Now()
	if err := d.cmd.Process.Signal(syscall.SIGHUP); err != nil {
		return sample{}, err
	}
	if err := d.awaitRun(); err != nil {
		return sample{}, err
	}
	taken := sample{Microseconds: time.Since(began).Microseconds()}
	time.Sleep(rest)
	after, err := d.cpuTime()
	if err != nil {
		return sample{}, err
	}
	taken.CPUMicroseconds = (after - before).Microseconds()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", d.cmd.Process.Pid))
	if err != nil {
		return sample{}, err
	}
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(peak, &taken.PeakKiB)
	return taken, err
}

// awaitRun waits for the status line that follows a run's last write of state.
func (d *daemon) awaitRun() error {
	if err := d.notify.SetReadDeadline(time.Now().Add(time.Minute)); err != nil {
		return err
	}
	for buffer := make([]byte, 4096); ; {
		n, _, err := d.notify.ReadFrom(buffer)
		if err != nil {
			return fmt.Errorf("the daemon did not report the end of a run: %w", err)
		}
		verdict, _, ended := strings.Cut(string(buffer[:n]), "; next run at ")
		if !ended {
			continue
		}
		if !strings.HasPrefix(verdict, "STATUS=Converged") {
			return fmt.Errorf("the daemon did not converge: %s", verdict)
		}
		return nil
	}
}

func (d *daemon) stop() error {
	return errors.Join(d.cmd.Process.Signal(syscall.SIGTERM), d.cmd.Wait(), d.notify.Close(), os.Remove(notifySocket))
}
