package main

import (
	"os"
	"path/filepath"
	"testing"
)

func TestThePublishedPageIsDrawnFromItsRawFigures(t *testing.T) {
	const docs = "../../../../docs"
	found, err := load(docs)
	if err != nil {
		t.Fatal(err)
	}
	if faults := found.faults(); len(faults) > 0 {
		t.Errorf("the published comparison has faults: %q", faults)
	}
	for name, want := range map[string]string{pageFile: found.page(), chartFile: found.chart()} {
		if got, err := os.ReadFile(filepath.Join(docs, name)); err != nil || string(got) != want {
			t.Errorf("docs/%s is out of date (%v); run: make bench-peers PEERS='-out docs -redraw'", name, err)
		}
	}
}
