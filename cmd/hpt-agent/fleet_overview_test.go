package main

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/converge"
)

func TestHeadlineSaysAllIsWellOnlyIfItIs(t *testing.T) {
	const well = `"host": "a", "result": "converged", "revision": "new"`
	for _, c := range []struct {
		host, fleet string
		tone        tone
		headline    string
	}{
		{``, ``, toneGood, "All is well"},
		{`, "repairs": [{"step": "file.a"}]`, ``, toneGood, "All is well"},
		{`, "revision": "old"`, ``, toneBusy, "Rolling out, 1 host to go"},
		{`, "waiting": true`, ``, toneBusy, "Rolling out, 1 host to go"},
		{`, "revision": "old", "pin": {}`, ``, toneGood, "Nothing is failing, 1 host on hold"},
		{`, "result": "from_a_later_release"`, ``, toneBad, "1 host failing"},
		{`, "result": "paused", "failures": [{}]`, ``, toneBad, "1 host failing"},
		{`, "silent": true`, `, "silent": ["a"]`, toneWarn, "1 host silent"},
		{``, `, "halt": {}`, toneWarn, "Rollout halted"},
		{``, `, "gates": [{"stalled": true}]`, toneWarn, "Rollout stalled"},
		{``, `, "leases": [{"host": "a", "since": "2000-01-01T11:50:00Z"}]`, toneGood, "All is well"},
		{``, `, "leases": [{"host": "a", "since": "2000-01-01T09:00:00Z"}]`, toneWarn, "A lease stuck"},
		{``, `, "warnings": ["cannot read it"]`, toneWarn, "Part of the bucket cannot be read"},
	} {
		v := fleetView{new(converge.Fleet), time.Date(2000, 1, 1, 12, 0, 0, 0, time.UTC)}
		if err := json.Unmarshal([]byte(`{"newest": "new", "hosts": [{`+well+c.host+`}]`+c.fleet+`}`), v.Fleet); err != nil {
			t.Fatal(err)
		}
		if got := v.overview(); got.Tone != c.tone || got.Headline != c.headline {
			t.Errorf("with %s%s: got %s, %q", c.host, c.fleet, got.Tone, got.Headline)
		}
	}
}

func TestHostIsFoundWithoutItsDomainOnlyIfThatIsUnique(t *testing.T) {
	fleet := &converge.Fleet{}
	for _, name := range []string{"db1.a.example", "db1.b.example", "web1.a.example", "web10.a.example"} {
		fleet.Hosts = append(fleet.Hosts, sampleHost(t, name, "", "", 0, ""))
	}
	for name, want := range map[string]string{"WEB1": "web1.a.example", "db1.b": "db1.b.example", "db1": "", "web": ""} {
		if got, err := findHost(fleet, name); got.Host != want || (err == nil) != (want != "") {
			t.Errorf("%s: got %q, %v", name, got.Host, err)
		}
	}
}
