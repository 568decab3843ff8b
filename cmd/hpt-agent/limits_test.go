package main

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

const endlessOutput = "[output.endless]\nvalue = '${{ format(\"%d\", \"1e99999999\") }}'\n"

// This has the real limits, and so takes 20 s of CPU time.
func TestAnEndlessCompileDoesNotStrandTheDaemon(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes 20 s")
	}
	t.Parallel()
	d := newDaemonProcess(t, "")
	d.push(d.fileStep("marker", "one"))
	d.start(testhost.Binary(t))
	d.wantRun("Converged")

	d.push(d.fileStep("marker", "two"), endlessOutput)
	for range 2 {
		gittest.Write(t, d.dir, map[string]string{"marker": "drift"})
		d.signal(syscall.SIGHUP)
		<-d.verdicts // how long 20 s of CPU time take is up to the machine
		last := d.status().LastRun
		if d.read("marker") != "one" || !strings.Contains(last.Error, "site.toml:5: cannot finish compiling: it needs more than 20s of CPU time") {
			t.Fatalf("the marker is %q after %+v", d.read("marker"), last)
		}
	}
	if restarts := strings.Count(d.read("log"), "Starting again"); restarts != 1 {
		t.Errorf("the daemon started again %d times\n%s", restarts, d.read("log"))
	}
	d.push(d.fileStep("marker", "fix"))
	d.signal(syscall.SIGHUP)
	d.wantRun("Converged")
}

func TestANewerCommitEndsASlowCompile(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes 10 s")
	}
	t.Parallel()
	d := newDaemonProcess(t, "")
	server := gittest.HTTP(t, d.repo)
	gittest.Write(t, d.dir, map[string]string{"agent.toml": "schedule = '@every 1s'\nsource = '" + server.URL + "'\n"})
	d.push(endlessOutput)
	d.start(testhost.Binary(t))
	d.await("the fetch", func() bool { return server.Requests() >= 3 })
	d.push(d.fileStep("marker", "fix"))
	d.await("the fix", func() bool { return d.read("marker") == "fix" })
	if !strings.Contains(d.read("log"), "gave way to a newer revision") {
		t.Errorf("the compile had all its time\n%s", d.read("log"))
	}
}

func TestANewerCommitEndsASlowCompileOfTheEnforcedRevision(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes 10 s")
	}
	t.Parallel()
	d := newDaemonProcess(t, "")
	server := gittest.HTTP(t, d.repo)
	gittest.Write(t, d.dir, map[string]string{"agent.toml": "schedule = '@every 1s'\nsource = '" + server.URL + "'\n", "number": "1"})
	d.push(d.fileStep("marker", `${{ format("%d", file("`+d.path("number")+`")) }}`))
	d.start(testhost.Binary(t))
	d.await("the first run", func() bool { return d.read("marker") == "1" })
	gittest.Write(t, d.dir, map[string]string{"number.new": "1e99999999"})
	if err := os.Rename(d.path("number.new"), d.path("number")); err != nil {
		t.Fatal(err)
	}
	// The second request from now comes while the compile is under way.
	before := server.Requests()
	d.await("the slow run", func() bool { return server.Requests() >= before+2 })
	d.push(d.fileStep("marker", "fix"))
	d.await("the fix", func() bool { return d.read("marker") == "fix" })
	if !strings.Contains(d.read("log"), "gave way to a newer revision") {
		t.Errorf("the compile had all its time\n%s", d.read("log"))
	}
}

func TestACompileThatFillsMemoryEndsAtItsLimit(t *testing.T) {
	t.Parallel()
	d := newDaemonProcess(t, "")
	d.push(d.fileStep("marker", "one"))
	if output, err := d.command(testhost.Binary(t), "run", "--once").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	gittest.Write(t, d.dir, map[string]string{"marker": "drift"})
	d.push(d.fileStep("marker", "two"), "[output.all]\nvalue = ["+strings.Repeat("1,", 2<<20)+"]\n")
	// The limit of the shell is for an agent that has none of its own.
	run := d.command("sh", "-c", `ulimit -d 3000000; exec "$0" run --once "$@"`, testhost.Binary(t))
	output, _ := run.CombinedOutput()
	if run.ProcessState.ExitCode() != 1 || !strings.Contains(string(output), "it needs more than 500 MiB") || d.read("marker") != "one" {
		t.Errorf("%s, and the marker is %q\n%s", run.ProcessState, d.read("marker"), output)
	}
}
