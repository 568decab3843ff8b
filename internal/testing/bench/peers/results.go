package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const resultsFile = "peers.jsonl"

// results are all that the page and the chart are drawn from.
type results []finding

// A finding is what came of one visit.
type finding struct {
	visit
	// Began is when the whole comparison did.
	Began   time.Time            `json:"began,omitzero"`
	Version string               `json:"version"`
	Machine string               `json:"machine"`
	Samples map[rowName][]sample `json:"samples"`
	// Checks has a key for each check that was made, with what it found wrong.
	Checks map[checkName][]string `json:"checks"`
	Error  string                 `json:"error,omitempty"`
}

// A sample is one run.
type sample struct {
	Microseconds    int64 `json:"us"`
	CPUMicroseconds int64 `json:"cpu_us,omitempty"`
	PeakKiB         int   `json:"kib"`
}

type checkName string

const (
	reached   checkName = "reached"
	untouched checkName = "untouched"
	repaired  checkName = "repaired"
)

func checks() []checkName { return []checkName{reached, untouched, repaired} }

func (f finding) faults() []string {
	var faults []string
	for _, name := range checks() {
		if wrong := f.Checks[name]; len(wrong) > 0 {
			faults = append(faults, fmt.Sprintf("%s at %d is not %s: %s", f.Tool, f.Size, name, strings.Join(wrong, "; ")))
		}
	}
	if f.Error != "" {
		faults = append(faults, fmt.Sprintf("%s at %d: %s", f.Tool, f.Size, f.Error))
	}
	return faults
}

func (r results) faults() (faults []string) {
	for _, f := range r {
		faults = append(faults, f.faults()...)
	}
	return faults
}

// size is the usual one.
func (r results) size() int {
	if slices.Contains(r[0].Rows, large) {
		return r[0].Size / largeFactor
	}
	return r[0].Size
}

// A figure sums up the runs of one tool in one row, in seconds. It is zero if there were none.
type figure struct {
	runs                     int
	median, fastest, slowest float64
	// cpu is the mean.
	cpu, peakMiB float64
}

func (r results) figure(tool string, name rowName) figure {
	var seconds []float64
	var cpu float64
	var peak int
	for _, f := range r {
		if f.Tool != tool {
			continue
		}
		for _, taken := range f.Samples[name] {
			seconds, peak = append(seconds, float64(taken.Microseconds)/1e6), max(peak, taken.PeakKiB)
			cpu += float64(taken.CPUMicroseconds) / 1e6
		}
	}
	n := len(seconds)
	if n == 0 {
		return figure{}
	}
	slices.Sort(seconds)
	return figure{n, (seconds[(n-1)/2] + seconds[n/2]) / 2, seconds[0], seconds[n-1], cpu / float64(n), float64(peak) / 1024}
}

func (r results) save(dir string) error {
	var lines strings.Builder
	for _, f := range r {
		if err := json.NewEncoder(&lines).Encode(f); err != nil {
			return err
		}
	}
	return writeFile(filepath.Join(dir, resultsFile), lines.String())
}

// load returns at least one finding.
func load(dir string) (results, error) {
	path := filepath.Join(dir, resultsFile)
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	lines := bytes.Split(bytes.TrimSpace(text), []byte("\n"))
	found := make(results, len(lines))
	for i, line := range lines {
		if err := json.Unmarshal(line, &found[i]); err != nil {
			return nil, fmt.Errorf("cannot read %s line %d: %w", path, i+1, err)
		}
	}
	return found, nil
}

func writeFile(path, content string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), 0o644)
}
