package scripted

import "testing"

// What was read must read the same once it has been handed back as JSON, as in a rollback.
func FuzzOutput(f *testing.F) {
	for _, seed := range []string{"string=a\nb\nlist=1\nlist=2\nnumber=0.10", `{"map": {"a": true}, "set": [], "number": 1e-400}`, `[{"string": 1}]`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, output string) {
		d := everyType()
		_, _ = parseAll(d, output)
		have, err := parseOne(d, output, map[string]string{"string": "a\nb"})
		if err != nil {
			return
		}
		again, err := parseOne(d, asJSON(d, have), nil)
		for name, want := range have {
			if err != nil || again[name] != want {
				t.Fatalf("%s was %s, and then %s, %v", name, want, again[name], err)
			}
		}
	})
}
