package setting

import "testing"

func TestEnvEdits(t *testing.T) {
	testEdits(t, "app.env", []editCase{
		{"quotes and comment stay", "A=\"x\" # c\n", "", "A", `"y z"`, "A=\"y z\" # c\n"},
		{"export", "export A=1\r\n", "", "B", `"a b"`, "export A=1\r\nexport B='a b'\r\n"},
		{"right in other quotes", "A='1'\n", "", "A", "1", "A='1'\n"},
		{"would be expanded", "A=\"$x\"\n", "", "A", `"$x"`, "A='$x'\n"},
		{"inside another value", "K=\"a\nA=1\n\"\nA=2\n", "", "A", "3", "K=\"a\nA=1\n\"\nA=3\n"},
		{"several lines go", "K='a\nb'\nA=1\n", "", "K", "", "A=1\n"},
		{"unquoted neighbours", "N=My App\nU=a?b=1&c=(2\nA=\n", "", "A", "1", "N=My App\nU=a?b=1&c=(2\nA=1\n"},
		{"a script", "if true; then\n  B=1\nfi\n#A=0\n", "", "A", "1", "if true; then\n  B=1\nfi\n#A=0\nA=1\n"},
	})
}

func TestEnvRefusals(t *testing.T) {
	testRefusals(t, "app.env", []editCase{
		{"twice", "A=1\nexport A=2\n", "", "A", "2", "twice, on lines 1 and 2"},
		{"open quote", "B=1\nC=\"x\n", "", "A", "1", "line 2: a quote is not closed"},
		{"shared line", "A=1; B=2\n", "", "A", "3", "shares its line"},
		{"on a condition", "if x; then\n  A=1\nfi\n", "", "A", "1", "condition"},
		{"no script", "A=1\n)\n", "", "A", "2", "line 2 is no NAME=value"},
		{"name", "", "", "-A", "1", "a variable's name"},
	})
}

func TestShellReadsEachValueAsText(t *testing.T) {
	f := newFixture(t, "app.env", "A=\"\"\n")
	for _, text := range awkward {
		f.run(f.text("A", text))
		f.Expect(`. "$1"; printf '<%s>' "$A"`, "<"+text+">", f.dest)
	}
}
