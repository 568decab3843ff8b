package main

import (
	"fmt"
	"strings"
	"testing"
)

func TestEachFirstRunHasItsOwnHostAndAnsibleOnlyOne(t *testing.T) {
	visits, err := plan([]string{"ansible", "puppet"}, []string{"once", "daemon-hcl", "large", "first"}, 100)
	const want = "[{puppet 100 [first]} {puppet 100 [first]} {puppet 1000 [large]} {puppet 100 [first once]} {ansible 100 [first once]}]"
	if got := fmt.Sprint(visits); err != nil || got != want {
		t.Errorf("got %s, %v\nwant %s", got, err, want)
	}
}

func TestBadChoicesAreRefusedBeforeAnythingRuns(t *testing.T) {
	for _, c := range []struct {
		tool, row string
		size      int
		want      string
	}{
		{"chef", "once", 100, `no tool "chef"`},
		{"puppet", "twice", 100, `no row "twice"`},
		{"puppet", "once", 150, "multiple of 100"},
		{"ansible", "large", 100, "none of these tools"},
	} {
		if _, err := plan([]string{c.tool}, []string{c.row}, c.size); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}
