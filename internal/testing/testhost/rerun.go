package testhost

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"
)

// rerun runs the current test in target, and passes only if it passed there.
func rerun(t testing.TB, target host, kind Kind, files shipment, dir string, outputs ...io.Writer) {
	t.Helper()
	words := []string{
		"env", "-i", "-C", dir, "HOME=/root", "USER=root", "LANG=C.UTF-8",
		"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
		kindVariable + "=" + string(kind), "CI=" + os.Getenv("CI"), longVariable + "=" + os.Getenv(longVariable), shippedTest,
	}
	command := shellJoin(append(words, testFlags(t)...))

	var output bytes.Buffer
	if err := target.run(files, command, io.MultiWriter(append(outputs, &output, t.Output())...)); err != nil {
		t.Fatalf("failed in the %s host: %v", kind, err)
	}
	switch t := t.(type) {
	case *testing.B:
		relayBenchmark(t, output.String())
	case *testing.T:
		relayTest(t, output.String())
	}
}

func relayTest(t *testing.T, output string) {
	t.Helper()
	if !strings.Contains(output, "--- PASS: "+t.Name()+" (") {
		t.Fatal("the test was skipped in the host, or did not run")
	}
	for line := range strings.Lines(output) {
		if rest, ok := strings.CutPrefix(strings.TrimSpace(line), "--- SKIP: "+t.Name()+"/"); ok {
			name, _, _ := strings.Cut(rest, " ")
			t.Run(name, func(t *testing.T) { Skip(t, "skipped inside the host; run it with -v to see why") })
		}
	}
}

// relayBenchmark prints the host's results, then ends the benchmark so that it
// is not measured here too.
func relayBenchmark(b *testing.B, output string) {
	b.Helper()
	measured := false
	for line := range strings.Lines(output) {
		if strings.HasPrefix(line, b.Name()) && strings.Contains(line, "\t") {
			fmt.Print(line)
			measured = true
		}
	}
	if !measured {
		b.Fatal("the benchmark was skipped in the host, or did not run")
	}
	b.SkipNow()
}

// testFlags selects just the current test, as this process was asked to run it.
func testFlags(t testing.TB) []string {
	given := func(name string) string { return flag.Lookup("test." + name).Value.String() }
	flags := []string{"-test.v", "-test.skip=" + given("skip")}
	if test, ok := t.(*testing.T); ok {
		if deadline, ok := test.Deadline(); ok {
			// Time out first inside, where the stack traces say what hung.
			flags = append(flags, "-test.timeout="+(time.Until(deadline)*9/10).String())
		}
		return append(flags, "-test.run="+narrow(given("run"), t.Name()))
	}
	return append(flags, "-test.run=^$", "-test.bench="+narrow(given("bench"), t.Name()),
		"-test.benchtime="+given("benchtime"), "-test.benchmem="+given("benchmem"), "-test.count="+given("count"))
}

// narrow rewrites a -run pattern to match only the top-level test name, and
// those of its subtests that it matched before.
func narrow(pattern, name string) string {
	var kept []string
	for _, alternative := range splitPattern(pattern, '|') {
		levels := splitPattern(alternative, '/')
		if matched, _ := regexp.MatchString(levels[0], name); matched {
			levels[0] = "^" + regexp.QuoteMeta(name) + "$"
			kept = append(kept, strings.Join(levels, "/"))
		}
	}
	return strings.Join(kept, "|")
}

// splitPattern splits at each separator that is neither escaped nor bracketed.
func splitPattern(pattern string, separator byte) []string {
	var parts []string
	depth, start := 0, 0
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\':
			i++
		case c == '(' || c == '[':
			depth++
		case c == ')' || c == ']':
			depth--
		case c == separator && depth == 0:
			parts = append(parts, pattern[start:i])
			start = i + 1
		}
	}
	return append(parts, pattern[start:])
}

func shellJoin(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return strings.Join(quoted, " ")
}
