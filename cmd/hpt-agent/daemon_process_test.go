package main

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/converge"
	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

// A daemonProcess is the real daemon, with a real git server. The test is the
// service manager: it hears the notifications and sends the signals.
type daemonProcess struct {
	testing.TB
	dir  string
	repo *gittest.Repo
	cmd  *exec.Cmd
	// verdicts gets the status line of each run.
	verdicts chan string

	mu    sync.Mutex
	heard []string
}

// newDaemonProcess writes a config under which only signals start runs.
func newDaemonProcess(t testing.TB, config string) *daemonProcess {
	testhost.Need(t, "git")
	d := &daemonProcess{TB: t, dir: t.TempDir(), repo: gittest.New(t), verdicts: make(chan string, 100)}
	t.Cleanup(func() { shell(t, "chmod -R u+w "+d.dir) })
	gittest.Write(t, d.dir, map[string]string{
		"agent.toml": fmt.Sprintf("source = %q\nschedule = '0 0 29 2 *'\n%s\n", gittest.HTTP(t, d.repo).URL, config),
	})
	return d
}

func (d *daemonProcess) path(name string) string { return filepath.Join(d.dir, name) }

func (d *daemonProcess) read(name string) string {
	text, _ := os.ReadFile(d.path(name))
	return string(text)
}

func (d *daemonProcess) command(program string, args ...string) *exec.Cmd {
	return exec.Command(program, append(args, "--config", d.path("agent.toml"), "--state-dir", d.path("state"))...)
}

func (d *daemonProcess) start(program string) {
	socket, err := net.ListenUnixgram("unixgram", &net.UnixAddr{Name: d.path("n")})
	if err != nil {
		d.Fatal(err)
	}
	d.Cleanup(func() { _ = socket.Close() })
	go d.listen(socket)
	log, err := os.Create(d.path("log"))
	if err != nil {
		d.Fatal(err)
	}
	defer log.Close()
	d.cmd = d.command(program, "run")
	d.cmd.Env, d.cmd.Stderr = append(os.Environ(), "NOTIFY_SOCKET="+d.path("n"), "WATCHDOG_USEC=900000", "WATCHDOG_PID="), log
	if err := d.cmd.Start(); err != nil {
		d.Fatal(err)
	}
	d.Cleanup(func() {
		_ = d.cmd.Process.Kill()
		_ = d.cmd.Wait()
	})
}

func (d *daemonProcess) listen(socket *net.UnixConn) {
	for buffer := make([]byte, 4096); ; {
		n, err := socket.Read(buffer)
		if err != nil {
			return
		}
		message := string(buffer[:n])
		d.mu.Lock()
		d.heard = append(d.heard, strings.Split(message, "\n")...)
		d.mu.Unlock()
		if strings.Contains(message, "; next run at ") {
			d.verdicts <- strings.TrimPrefix(message, "STATUS=")
		}
	}
}

func (d *daemonProcess) timesHeard(line string) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(slices.DeleteFunc(slices.Clone(d.heard), func(heard string) bool { return heard != line }))
}

func (d *daemonProcess) signal(signal syscall.Signal) {
	if err := d.cmd.Process.Signal(signal); err != nil {
		d.Fatalf("%v\n%s", err, d.read("log"))
	}
}

// wantRun waits for the end of a run, whose status line must hold want.
func (d *daemonProcess) wantRun(want string) {
	d.Helper()
	select {
	case verdict := <-d.verdicts:
		if !strings.Contains(verdict, want) {
			d.Fatalf("the status line is %q, want %q\n%s", verdict, want, d.read("log"))
		}
	case <-time.After(time.Minute):
		d.Fatalf("no run has ended\n%s", d.read("log"))
	}
}

func (d *daemonProcess) await(what string, done func() bool) {
	d.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			d.Fatalf("still waiting for %s\n%s", what, d.read("log"))
		}
	}
}

func (d *daemonProcess) status() (status converge.Status) {
	d.Helper()
	output, err := d.command(testhost.Binary(d), "status", "--json").Output()
	if err == nil {
		err = json.Unmarshal(output, &status)
	}
	if err != nil {
		d.Fatalf("%v\n%s", err, output)
	}
	return status
}

func (d *daemonProcess) fileStep(name, content string) string {
	return fmt.Sprintf("[resource.file.%s]\ndest = %q\ncontent = %q\n", name, d.path(name), content)
}

// slowStep makes NAME.began, waits for NAME.go, and makes NAME.ended. It also
// gives up once the test's folder is gone.
func (d *daemonProcess) slowStep(name string) string {
	script := fmt.Sprintf("touch %s.began; while [ -e %[1]s.began -a ! -e %[1]s.go ]; do sleep 0.1; done; touch %[1]s.ended", d.path(name))
	return fmt.Sprintf("[resource.exec.%s]\ncmd = %q\n", name, script)
}

func (d *daemonProcess) exists(name string) bool {
	_, err := os.Stat(d.path(name))
	return err == nil
}

func (d *daemonProcess) push(steps ...string) string {
	return d.repo.Commit(map[string]string{"site.toml": strings.Join(steps, "")})
}
