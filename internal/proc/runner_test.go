package proc

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

func script(text string) Command { return Command{Script: []byte(text)} }

// wrapped returns command as one that may outlive the agent.
func wrapped(command Command) Command {
	command.Started = func(ID) error { return nil }
	return command
}

func mustRun(t *testing.T, command Command) string {
	t.Helper()
	output, err := new(Runner).Run(t.Context(), command)
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return strings.TrimSpace(output)
}

// child returns the process whose number a script wrote, and ends it with the test.
func child(t *testing.T, number string) ID {
	t.Helper()
	pid, err := strconv.Atoi(strings.TrimSpace(number))
	if err != nil {
		t.Fatal(err)
	}
	id := idOf(pid)
	t.Cleanup(func() {
		if id.Running() {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	})
	return id
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until " + what)
		}
	}
}

func size(path string) int {
	data, _ := os.ReadFile(path)
	return len(data)
}

func TestEnvironmentIsClean(t *testing.T) {
	t.Setenv("AWS_SECRET_ACCESS_KEY", "leak")
	t.Setenv("https_proxy", "http://proxy.invalid")
	t.Setenv("PATH", "/nowhere")
	runner := &Runner{Env: []string{"HPT_REPO=/r", "A=runner"}}
	command := script(`echo "${AWS_SECRET_ACCESS_KEY-none} $https_proxy $HPT_REPO $A $PATH $PWD $(cat)."`)
	command.Env = []string{"A=command"}
	for _, command := range []Command{command, wrapped(command)} {
		got, err := runner.Run(t.Context(), command)
		if want := "none http://proxy.invalid /r command " + standardPath + " / .\n"; err != nil || got != want {
			t.Errorf("got %q and %v, want %q", got, err, want)
		}
	}
}

func TestCommandsGetTheirOwnShellAndUmask(t *testing.T) {
	t.Setenv("SHELL", "/of/the/caller")
	defer syscall.Umask(syscall.Umask(0o077))
	want := "0022 " + usableShell(mustRun(t, script(`getent passwd "$(id -u)" | cut -d: -f7`)))
	const show = `echo $(umask) $(printenv SHELL)`
	for _, command := range []Command{script(show), wrapped(script(show)), {Argv: []string{"sh", "-c", show}}} {
		if got := mustRun(t, command); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if own := syscall.Umask(0o077); own != 0o077 {
		t.Errorf("the agent's own umask is now %03o", own)
	}
}

func TestScripts(t *testing.T) {
	var exit *ExitError
	_, err := new(Runner).Run(t.Context(), wrapped(script("echo out; echo err >&2; (exit 3); echo on")))
	if !errors.As(err, &exit) || exit.Code != 3 || exit.Output() != "out\nerr\n" {
		t.Errorf("got %#v", err)
	}
	for text, want := range map[string]string{
		"#!/bin/sh\nfalse; echo on":                                                   "on",
		"#! /usr/bin/env  sh \necho found":                                            "found",
		"exec 3>&1 4>&1 5>&1\necho own >&3":                                           "own",
		"cat /proc/$$/cmdline /proc/$PPID/cmdline | grep -c 'hunte[r]2' || : hunter2": "0",
	} {
		if got := mustRun(t, wrapped(script(text))); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestMissingProgram(t *testing.T) {
	for _, command := range []Command{{Argv: []string{"no-such-program"}}, {Argv: []string{"./none"}}, script("#!/none\n")} {
		_, findErr := new(Runner).Find(command)
		if _, err := new(Runner).Run(t.Context(), command); !errors.Is(err, exec.ErrNotFound) || !errors.Is(findErr, exec.ErrNotFound) {
			t.Errorf("got %v and %v", err, findErr)
		}
	}
}

func TestOnlyWholeLastLinesAreKept(t *testing.T) {
	got := mustRun(t, script("seq 100000 199999"))
	kept, cut := strings.CutPrefix(got, cutNotice)
	if !cut || len(got) > maxOutput || len(got) < maxOutput-10 || strings.Index(kept, "\n") != 6 || !strings.HasSuffix(got, "199999") {
		t.Errorf("got %d bytes, beginning %.60q", len(got), got)
	}
}

func TestEndOfContextEndsTheWholeGroup(t *testing.T) {
	for name, text := range map[string]string{
		"polite":   `trap 'exit 0' TERM; sh -c 'echo $$ >pid; exec sleep 60' & wait`,
		"stopped":  `sh -c 'echo $$ >pid; kill -STOP $$' & wait`,
		"stubborn": `sh -c 'trap "" TERM; echo $$ >pid; exec sleep 60' & wait`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			command := wrapped(script(text))
			command.Dir = t.TempDir()
			ctx, cancel := context.WithCancel(t.Context())
			done := make(chan error, 1)
			go func() { _, err := new(Runner).Run(ctx, command); done <- err }()
			eventually(t, "it has begun", func() bool { return size(command.Dir+"/pid") > 0 })
			number, _ := os.ReadFile(command.Dir + "/pid")
			grandchild := child(t, string(number))
			cancel()
			var exit *ExitError
			if err := <-done; !errors.Is(err, context.Canceled) || !errors.As(err, &exit) || !exit.Killed() || grandchild.Running() {
				t.Errorf("got %v, and still running: %t", err, grandchild.Running())
			}
		})
	}
}

func TestRunAsUser(t *testing.T) {
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	command := script(`echo $(id -u) $(id -G) $USER $HOME >/dev/stderr; ! echo x 2>/dev/null >>/dev/fd/3`)
	command.User = &User{Name: "app", UID: 1234, GID: 50, Groups: []int{50, 4}, Home: "/srv/app"}
	for _, command := range []Command{command, wrapped(command)} {
		if got, want := mustRun(t, command), "1234 50 4 app /srv/app"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
