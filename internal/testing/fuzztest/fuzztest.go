// Package fuzztest holds the properties that many fuzz targets share. It knows
// no format.
package fuzztest

import (
	"bytes"
	"errors"
	"runtime/metrics"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/input"
)

// Bounded fails the test if run allocates more than fixed bytes, and perByte
// for each of size bytes of input. It counts for the whole process, and what is
// freed again counts too, so it also shows most work that grows too fast.
func Bounded(t *testing.T, fixed, perByte, size int, run func()) {
	t.Helper()
	before := allocated()
	run()
	if used, limit := allocated()-before, uint64(fixed+perByte*size); used > limit {
		t.Fatalf("%d bytes of input allocated %d, and the limit is %d", size, used, limit)
	}
}

func allocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// Placed fails the test unless err is nil, or names the file and no line that
// text lacks.
func Placed(t *testing.T, err error, file string, text []byte) {
	t.Helper()
	if err == nil {
		return
	}
	fault, ok := errors.AsType[*input.Error](err)
	if !ok || fault.File != file || fault.Cause == "" || fault.Line < 0 || fault.Line > Lines(text) {
		t.Fatalf("the error has no place in %s: %v", file, err)
	}
}

// Lines returns the highest number that a parser could give a line of text. YAML
// also ends lines with CR, NEL and Unicode's separators.
func Lines(text []byte) int {
	lines := 1
	for _, end := range []string{"\n", "\r", "\u0085", "\u2028", "\u2029"} {
		lines += bytes.Count(text, []byte(end))
	}
	return lines
}

// Text returns data as parsers get it, and false if input.Read refuses it.
func Text(data []byte) ([]byte, bool) {
	text, err := input.Read("", bytes.NewReader(data))
	return text, err == nil
}
