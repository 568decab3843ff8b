package testhost

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

// probe returns a way to run the tests of testdata/probe.
func probe(t *testing.T) func(env string, args ...string) *exec.Cmd {
	t.Helper()
	const dir = "testdata/probe"
	binary := filepath.Join(t.TempDir(), "probe.test")
	if output, err := exec.Command("go", "test", "-c", "-o", binary, "./"+dir).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return func(env string, args ...string) *exec.Cmd {
		cmd := exec.Command(binary, append(args, "-test.v")...)
		cmd.Dir = dir
		cmd.Env = append(cmd.Environ(), "CI=", env)
		return cmd
	}
}

func TestOutcomesAreRelayed(t *testing.T) {
	command := probe(t)
	for _, test := range []struct {
		name, env, args string
		container       bool
		passes          bool
		want            string
	}{
		{"a missing program", "CI=", "-test.run=TestNeeds", false, true, "no-such-program is not installed"},
		{"a missing program in CI", "CI=true", "-test.run=TestNeeds", false, false, "cannot skip in CI"},
		{"a forged variable", kindVariable + "=container", "-test.run=TestSubtests/passes", false, false, "this is no test host"},
		{"a failure", "CI=", "-test.run=TestSubtests", true, false, "went wrong inside"},
		{"a chosen subtest", "CI=", "-test.run=TestSubtests/passes", true, true, "got inside"},
		{"a skipped subtest", "CI=", "-test.run=TestSubtests/skips", true, true, "skipped inside the host"},
		{"a skipped subtest in CI", "CI=true", "-test.run=TestSubtests/skips", true, false, "cannot skip in CI"},
		{"a skipped test", "CI=", "-test.run=TestSkips", true, false, "skipped in the host"},
		{"the agent", "CI=", "-test.run=TestAgent", true, true, "--- PASS: TestAgent"},
		{"a benchmark", "CI=", "-test.run=^$ -test.bench=. -test.benchtime=7x", true, true, " 7\t"},
	} {
		t.Run(test.name, func(t *testing.T) {
			if test.container {
				supported(t)
				newContainer(t)
			}
			output, err := command(test.env, strings.Fields(test.args)...).CombinedOutput()
			if (err == nil) != test.passes || !strings.Contains(string(output), test.want) {
				t.Errorf("got %v, want passing = %t and %q in:\n%s", err, test.passes, test.want, output)
			}
		})
	}
}

func TestMachineDiesWithItsTest(t *testing.T) {
	supported(t)
	Need(t, "pgrep")
	machineImage(t)
	cmd := probe(t)("CI=", "-test.run=TestStaysInMachine")
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	for lines := bufio.NewScanner(stdout); lines.Scan() && !strings.Contains(lines.Text(), "got inside"); {
		t.Log(lines.Text())
	}
	qemu, err := exec.Command("pgrep", "-P", strconv.Itoa(cmd.Process.Pid), "qemu").Output()
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
	if err != nil {
		t.Fatalf("cannot find the test's machine: %v", err)
	}
	for range 300 {
		// A process that has ended has no command line, even before it is reaped.
		if line, _ := os.ReadFile("/proc/" + strings.TrimSpace(string(qemu)) + "/cmdline"); len(line) == 0 {
			return
		}
		time.Sleep(100 * time.Millisecond)
	}
	t.Errorf("process %s outlived the test that started it", qemu)
}
