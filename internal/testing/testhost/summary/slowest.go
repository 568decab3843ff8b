package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
)

const slowestShown = 10

// timings are the last events of top-level tests.
type timings []event

func (t *timings) note(e event) {
	if e.Test != "" && !strings.Contains(e.Test, "/") && (e.Action == "pass" || e.Action == "fail") && e.Elapsed > 0 {
		*t = append(*t, e)
	}
}

func (t *timings) printSlowest(out io.Writer) {
	if len(*t) == 0 {
		return
	}
	slices.SortStableFunc(*t, func(a, b event) int { return cmp.Compare(b.Elapsed, a.Elapsed) })
	fmt.Fprintln(out, "\nSlowest tests:")
	for _, e := range (*t)[:min(slowestShown, len(*t))] {
		fmt.Fprintf(out, "%7.1fs %s %s\n", e.Elapsed, e.Package, e.Test)
	}
}
