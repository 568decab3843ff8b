package main

import (
	"strings"
	"testing"
)

// measured takes the memory and each run's milliseconds, of which half are CPU time.
func measured(tool string, name rowName, mib int, milliseconds ...int64) finding {
	f := finding{visit: visit{tool, 1000, []rowName{name}}, Version: "1", Samples: map[rowName][]sample{}}
	if name == large {
		f.Size *= largeFactor
	}
	for _, ms := range milliseconds {
		f.Samples[name] = append(f.Samples[name], sample{ms * 1000, ms * 500, mib * 1024})
	}
	return f
}

func TestTableComparesMedianTimeAndMeanCPU(t *testing.T) {
	table := results{
		measured(hptAgent, large, 101, 450), measured(cfengine, large, 39, 15000),
		measured(hptAgent, once, 30, 90, 38, 40), measured(cfengine, once, 23, 1000),
		measured(hptAgent, daemonTOML, 20, 19, 21), measured(hptAgent, daemonHCL, 20, 21),
		measured(hptAgent, first, 20, 900), measured(hptAgent, first, 25, 1300),
	}.table()
	for _, want := range []string{
		"| No change, 1,000 resources | **40.0 ms** (38.0 to 90.0), 28.0 ms of CPU, 30.0 MiB | **1.00 s** (one run), 500 ms of CPU, 23.0 MiB |  |  | 25.0 | 17.8 |",
		"| **21.0 ms** (one run), 10.5 ms of CPU, 20.0 MiB |  |  |  | 47.6 | 47.6 |",
		"| No change, 10,000 resources | **450 ms**",
		"| **1.10 s** (0.90 to 1.30), 550 ms of CPU, 25.0 MiB |  |  |  |  |  |",
	} {
		if !strings.Contains(table, want) {
			t.Errorf("%s\nis not in\n%s", want, table)
		}
	}
}

func TestAFailedCheckIsOnThePageAndFailsTheDrawing(t *testing.T) {
	good, bad := measured(cfengine, once, 23, 1000), measured(cfengine, large, 39, 9000)
	good.Checks = map[checkName][]string{reached: nil, repaired: nil}
	bad.Checks = map[checkName][]string{reached: nil, repaired: {"/srv/f is wrong"}}
	found, dir := results{good, bad}, t.TempDir()
	for _, want := range []string{"| CFEngine | 1 | 2 of 2 | 0 of 0 | 1 of 2 |", "cfengine at 10000 is not repaired: /srv/f is wrong"} {
		if !strings.Contains(found.page(), want) {
			t.Errorf("%s\nis not in\n%s", want, found.page())
		}
	}
	if err := found.save(dir); err != nil {
		t.Fatal(err)
	}
	if err := draw(dir); err == nil || !strings.Contains(err.Error(), "/srv/f is wrong") {
		t.Errorf("drawing gave %v", err)
	}
}
