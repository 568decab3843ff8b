package compat

import (
	"strings"
	"testing"
)

func TestOnlyAdditionsAndWordingMatch(t *testing.T) {
	const report = `{"status":"failed","error":"boom","started":"2026-01-01T00:00:00Z","duration_ms":3,"cause":"health","steps":[{"address":"a","duration_ms":1}]}`
	const metrics = "# HELP a_total Runs.\n# TYPE a_total counter\na_total{status=\"ok\"} 2\na_seconds 1.5\na_info{version=\"1\"} 1\n"
	for _, edit := range []struct {
		name, old, replacement string
		matches                bool
	}{
		{"a.json", `{"status"`, `{"new":1,"status"`, true},
		{"a.json", `boom`, `bang`, true},
		{"a.json", `2026`, `2030`, true},
		{"a.json", `,"duration_ms":1`, ``, true},
		{"a.json", `"duration_ms":3,`, ``, false},
		{"a.json", `"duration_ms":3`, `"duration_ms":"3"`, false},
		{"a.json", `"status"`, `"state"`, false},
		{"a.json", `failed`, `failure`, false},
		{"a.json", `health`, `check`, false},
		{"a.json", `boom`, ``, false},
		{"a.json", `T00:00:00Z`, ``, false},
		{"a.json", `"a"`, `"b"`, false},
		{"a.json", `}]`, `},{}]`, false},
		{"a.prom", `Runs.`, "All runs.\nb_total 1", true},
		{"a.prom", `1.5`, `2.5`, true},
		{"a.prom", `"1"`, `"2"`, true},
		{"a.prom", `counter`, `gauge`, false},
		{"a.prom", `status=`, `result=`, false},
		{"a.prom", `} 2`, `} 3`, false},
		{"a.prom", `a_seconds`, `b_seconds`, false},
	} {
		released := map[string]string{"a.json": report, "a.prom": metrics}[edit.name]
		faults := mismatches(edit.name, released, strings.Replace(released, edit.old, edit.replacement, 1))
		if (faults == nil) != edit.matches {
			t.Errorf("with %s for %s: got %q", edit.replacement, edit.old, faults)
		}
	}
}
