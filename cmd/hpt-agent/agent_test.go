package main

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/converge"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

// A result is what a user sees of one command.
type result struct {
	converge.Report
	status         int
	stdout, stderr string
}

// agent runs the real binary, with --json.
func agent(t testing.TB, args ...string) result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := exec.Command(testhost.Binary(t), append(args, "--json")...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = "/", &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	r := result{status: cmd.ProcessState.ExitCode(), stdout: stdout.String(), stderr: stderr.String()}
	if err := json.Unmarshal(stdout.Bytes(), &r.Report); err != nil {
		t.Fatalf("%v printed no report: %v\n%s%s", args, err, r.stdout, r.stderr)
	}
	return r
}

// succeed is agent for a command that must not fail.
func succeed(t testing.TB, args ...string) result {
	t.Helper()
	r := agent(t, args...)
	if r.status != 0 {
		t.Fatalf("%v: exit status %d\n%s", args, r.status, r.stderr)
	}
	return r
}

func (r result) changed() []string {
	var addresses []string
	for _, s := range r.Steps {
		if s.Result == "changed" || s.Result == "removed" {
			addresses = append(addresses, s.Address)
		}
	}
	return addresses
}

func (r result) wantChanged(t testing.TB, addresses ...string) {
	t.Helper()
	if !slices.Equal(r.changed(), addresses) {
		t.Fatalf("changed %q, want %q\n%s", r.changed(), addresses, r.stdout)
	}
}

func tryShell(script string) (string, error) {
	cmd := exec.Command("/bin/sh", "-ec", script)
	cmd.Dir, cmd.Env = "/", append(os.Environ(), gitIdentity()...)
	output, err := cmd.CombinedOutput()
	return strings.TrimSpace(string(output)), err
}

// shell runs a script that must succeed, and returns what it printed.
func shell(t testing.TB, script string) string {
	t.Helper()
	output, err := tryShell(script)
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return output
}
