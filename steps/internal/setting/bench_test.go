package setting

import (
	"fmt"
	"strings"
	"testing"
)

// BenchmarkFiftyConverged checks 50 keys of one file of 500.
func BenchmarkFiftyConverged(b *testing.B) {
	for file, line := range map[string]string{"a.ini": "k%d = v\n", "a.env": "k%d=v\n", "a.yml": "k%d: v\n", "a.jsonc": "\"k%d\": \"v\",\n", "sshd_config": "k%d v\n"} {
		b.Run(file, func(b *testing.B) {
			var lines strings.Builder
			for i := range 500 {
				fmt.Fprintf(&lines, line, i)
			}
			text := lines.String()
			if file == "a.jsonc" {
				text = "{" + text + "}"
			}
			f := newFixture(b, file, text)
			var steps []*Setting
			for i := range 50 {
				steps = append(steps, f.text(fmt.Sprint("k", i*10), "v"))
				f.Converge(steps[i], "")
			}
			for b.Loop() {
				f.InvalidateCache()
				for _, s := range steps {
					if change, err := s.Check(b.Context(), f.Host.Host, f.Turn(s)); err != nil || change.Action != "" || change.Record != nil {
						b.Fatal(change, err)
					}
				}
			}
		})
	}
}
