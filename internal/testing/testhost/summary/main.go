// Summary runs go test with its own arguments. It prints what go test would,
// and then names every test that was skipped, and why, and the slowest tests.
// When CI is set, a skip is a failure, except that of the test which needs real
// Firecracker.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
)

// The one test that CI may skip needs KVM, which no build machine has.
const (
	optionalPackage = "github.com/hpt-agent/hpt-agent/steps/internal/node/firecracker"
	optionalTest    = "TestRealFirecracker"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "FAIL:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	test := exec.Command("go", append([]string{"test", "-json"}, args...)...)
	test.Stderr = os.Stderr
	events, err := test.StdoutPipe()
	if err != nil {
		return err
	}
	if err := test.Start(); err != nil {
		return err
	}
	err = summarize(os.Stdout, events, os.Getenv("CI") != "")
	_, _ = io.Copy(io.Discard, events)
	return errors.Join(err, test.Wait())
}

// An event is a line of go test -json.
type event struct {
	Action, Package, Test, Output string
	Elapsed                       float64
}

func summarize(out io.Writer, events io.Reader, strict bool) error {
	// The output of unfinished tests, by package and test.
	held := map[string]map[string][]string{}
	var skipped []string
	forbidden := false
	var timed timings
	defer timed.printSlowest(out)
	for decoder := json.NewDecoder(events); decoder.More(); {
		var e event
		if err := decoder.Decode(&e); err != nil {
			return fmt.Errorf("cannot read the output of go test: %w", err)
		}
		timed.note(e)
		if held[e.Package] == nil {
			held[e.Package] = map[string][]string{}
		}
		tests := held[e.Package]
		switch {
		case e.Test == "" && e.Action == "fail":
			for _, lines := range tests { // cut short by a timeout or a crash
				fmt.Fprint(out, strings.Join(lines, ""))
			}
		case e.Test == "":
			if e.Output != "PASS\n" && !strings.HasSuffix(e.Output, "[no test files]\n") {
				fmt.Fprint(out, e.Output)
			}
		case e.Action == "output" && !strings.HasPrefix(e.Output, "=== "):
			tests[e.Test] = append(tests[e.Test], e.Output)
		case e.Action == "fail":
			fmt.Fprint(out, strings.Join(tests[e.Test], ""))
			delete(tests, e.Test)
		case e.Action == "skip":
			skipped = append(skipped, fmt.Sprintf("  %s %s: %s\n", e.Package, e.Test, reason(tests[e.Test])))
			forbidden = forbidden || e.Package != optionalPackage || e.Test != optionalTest
			delete(tests, e.Test)
		case e.Action == "pass":
			delete(tests, e.Test)
		}
	}
	if len(skipped) == 0 {
		fmt.Fprintln(out, "\nNo test was skipped.")
		return nil
	}
	fmt.Fprintf(out, "\nSkipped %d:\n%s", len(skipped), strings.Join(skipped, ""))
	if strict && forbidden {
		return errors.New("CI must skip nothing but " + optionalTest)
	}
	return nil
}

// reason returns the last thing that a skipped test said.
func reason(lines []string) string {
	why := "no reason given"
	for _, line := range lines {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "--- SKIP") {
			why = line
		}
	}
	return why
}
