package rollout

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/hieradata"
)

func FuzzParseReport(f *testing.F) {
	f.Add([]byte(`{"format":1,"host":"a","result":"ok","revision":"r","ancestors":["p"],"held":{"kind":"failed"},"rejected":{"revision":"x"},` +
		`"failures":[{"subject":"run"}],"time":"2024-01-01T00:00:00Z","scope":{}}`))
	f.Add([]byte(`{"format":2,"host":1}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		report, err := ParseReport(data)
		if err != nil {
			return
		}
		if host, ok := HostOf(ReportKey(report.Host)); !ok || host != report.Host {
			t.Fatalf("its key is that of %q", host)
		}
		written, err := json.Marshal(report)
		if err != nil {
			return // a time that only the reader takes
		}
		again, err := ParseReport(written)
		if again.Scope = report.Scope; err != nil || again.digest() != report.digest() {
			t.Fatalf("%s reads as another result: %v", written, err)
		}
	})
}

func FuzzParseMarks(f *testing.F) {
	f.Add("r/started\nr/passed/a%2Fb\nq/failed/c\nstamp\nr/passed/%", "web/1")
	f.Fuzz(func(t *testing.T, listing, host string) {
		entries := []Entry{{Key: Mark{"ring", "mine", VerdictFailed}.key(host)}}
		for key := range strings.SplitSeq(listing, "\n") {
			entries = append(entries, Entry{Key: RingPrefix("ring") + key})
		}
		marks := ParseMarks("ring", entries)
		if host != "" && !slices.Contains(marks["mine"].Failed, host) {
			t.Fatalf("the host's mark is lost: %v", marks)
		}
		for _, key := range marks.stale("ring") {
			if !strings.HasPrefix(key, RingPrefix("ring")) {
				t.Fatalf("it would delete %q", key)
			}
		}
	})
}

func FuzzPolicy(f *testing.F) {
	f.Add([]byte("{ring: main, after: canary, soak: 10m, min_hosts: 2}"))
	f.Add([]byte("{ring: 1.5, after: ~, min_hosts: [0]}"))
	f.Fuzz(func(t *testing.T, data []byte) {
		value, err := hieradata.ParseFacts("f.yaml", data)
		if err != nil {
			return
		}
		p, _, err := ParsePolicy(value)
		if err == nil && (p.Soak < 0 || (p.After == "") != (p.MinHosts == 0) || p.MinHosts > maxPasses || strings.Contains(p.Ring+p.After, "/")) {
			t.Fatalf("accepted %+v", p)
		}
	})
}
