package testhost

import "testing"

func TestNarrow(t *testing.T) {
	for pattern, want := range map[string]string{
		"":                        "^TestA$",
		"Test":                    "^TestA$",
		"A/one/two":               "^TestA$/one/two",
		"/one":                    "^TestA$/one",
		"Test(A|B)/(x|y)":         "^TestA$/(x|y)",
		"TestB/x|TestA/y|TestA/z": "^TestA$/y|^TestA$/z",
		`TestA/[|]\|`:             `^TestA$/[|]\|`,
	} {
		if got := narrow(pattern, "TestA"); got != want {
			t.Errorf("narrow(%q) = %q, want %q", pattern, got, want)
		}
	}
}
