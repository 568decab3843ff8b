package hieradata_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/input"
)

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := files{
		"hiera.yaml":    "version: 5\nhierarchy:\n  - {name: é, path: été.yaml}\n  - {name: j, path: j.json, data_hash: json_data}\n",
		"data/été.yaml": "clé:\n  text: |\n    a\n    b\n  from: \"%{lookup('j')}\"\n",
		"data/j.json":   "{\n\"j\": \"ü\"\n}\n",
	}
	for name, save := range saveStyles() {
		t.Run(name, func(t *testing.T) {
			saved := files{}
			for name, text := range clean {
				saved[name] = save(text)
			}
			wantValue(t, saved.options(), "clé", `{"from":"ü","text":"a\nb\n"}`)
		})
	}
}

func saveStyles() map[string]func(string) string {
	return map[string]func(string) string{
		"clean":           func(s string) string { return s },
		"byte-order mark": func(s string) string { return "\uFEFF" + s },
		"CRLF":            func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"no last newline": func(s string) string { return strings.TrimSuffix(s, "\n") },
	}
}

func TestErrorsInDataNameTheirLine(t *testing.T) {
	for _, c := range []struct{ text, line, cause string }{
		{"a: 1\nk:\n  b: 1\n c: 2\nd: 3\n", ":4", "invalid YAML"},
		{"a: 1\nk:\n\tb: 1\n", ":3", "not tabs"},
		{"a: 1\nk: %{role}\n", ":2", "quote a value"},
		{"a: 1\nk: [1, 2\nb: 3\n", ":2", "invalid YAML"},
		{"a: 1\nk: *nowhere\n", ":2", "no anchor"},
		{"a:\u00a01\nk: 2\n", ":2", "no-break space"},
		{"k:\n\u00a0\u00a0b: 1\n", ":2", "no-break space"},
		{"k:\n  b:\u00a01\n", ":2", "no-break space"},
		{"k:\n  -\u00a0b\n", ":2", "no-break space"},
		{"a: 1\n\ufeffk: 2\n", ":2", "U+FEFF"},
		{"a: 1\nk\u200b: 2\n", ":2", "U+200B"},
		{"a: 1\n“k”: 2\n", ":2", "curly quotes"},
		{"a: 1\n<<<<<<< HEAD\nk: 2\n=======\nk: 3\n>>>>>>> main\n", ":2", "merge conflict"},
		{"a: 'b'#c\nk: [1\n", ":2", "invalid YAML"},
		{"a: éééééé\nk: 2\n\x1a", ":3", "control characters"},
		{"a: 1\nk: \"C:\\data\"\n", ":2", "single quotes"},
		{"a: 1\nk: note: this\n", ":2", "quote"},
		{"a: 1\nk:2\nb: 3\n", ":2", "space after"},
		{"---\n a: 1\nk: 2\n", ":3", "same column"},
		{"k: &a [*a]", ":1", "inside its own anchor"},
		{"k: 1\nborn: 2020-01-31", ":2", "date"},
		{"k:\n  - ::1", ":2", "quote it"},
		{"k:\n  on: 1", ":2", "a boolean"},
		{"k: .nan", ":1", "finite"},
		{"k: !!binary /w==", ":1", "binary"},
		{"k: \"%{lookup('b')}\"\nb: \"%{lookup('k')}\"", ":2", "k -> b -> k"},
		{"k: 1\nlookup_options:\n  k: deep", ":3", "must be a hash"},
		{"k: 1\nlookup_options:\n  k: {merge: deeper}", ":3", "use first, unique"},
		{"k: 1\nlookup_options:\n  '^(?!x)': {}", ":3", "look-around"},
		{"\xff\xfek\x00:\x00", ":1", "UTF-16"},
		{"a: 1\nk: caf\xe9", ":2", "UTF-8"},
	} {
		_, err := lookup(files{"data/common.yaml": c.text}.options(), "k")
		wantError(t, err, "data/common.yaml"+c.line, c.cause)
	}
}

func TestErrorsInHieraYAMLNameTheirLine(t *testing.T) {
	const level = "version: 5\nhierarchy:\n  - name: a\n"
	for _, c := range []struct{ text, line, cause string }{
		{"", ":1", "version: 5"},
		{"version: 5\n---\nhierarchy: []", ":3", "second YAML document"},
		{"version: '5'", ":1", "without quotes"},
		{":backends: [yaml]", ":1", "version: 5"},
		{"version: 5\nlevels: []", ":2", "hierarchy"},
		{"version: 5\ndefault_hierarchy: []", ":2", "modules"},
		{"version: 5\nhierarchy: [common]", ":2", "hash of settings"},
		{"version: 5\ndefaults: {datadir: d}\nhierarchy:\n  - {name: a, path: a}", ":4", "no function"},
		{level, ":3", "names no file"},
		{level + "    path: [a]", ":4", "takes text"},
		{level + "    path: a\n    glob: b", ":5", "not both"},
		{level + "    path: a\n  - {name: a, path: b}", ":5", "two levels"},
		{level + "    path: a\n    lookup_key: vault", ":5", "never loaded"},
		{level + "    path: a\n    pluginfile: x", ":5", "unknown setting"},
		{level + "    path: \"%{lookup('a')}\"", ":4", "not allowed"},
		{level + "    mapped_paths: ['a..b', x, y.yaml]", ":3", "not a valid key"},
		{level + "    glob: '" + strings.Repeat("{a,b}", 40) + "'", ":3", "too many"},
	} {
		_, err := lookup(files{"hiera.yaml": c.text}.options(), "k")
		wantError(t, err, "hiera.yaml"+c.line, c.cause)
	}
}

// chain returns first and then count lines, each with its number and the one before.
func chain(first, line string, count int) string {
	var text strings.Builder
	text.WriteString(first + "\n")
	for i := 1; i <= count; i++ {
		text.WriteString(strings.NewReplacer("THIS", fmt.Sprint(i), "LAST", fmt.Sprint(i-1)).Replace(line) + "\n")
	}
	return text.String() + fmt.Sprintf("k: \"%%{alias('k%d')}\"\n", count)
}

type oversized struct{ name, text, cause string }

func oversizedInputs() []oversized {
	return []oversized{
		{"size", strings.Repeat("#", input.MaxSize+1), "32 MiB"},
		{"depth", "k: " + strings.Repeat("[", 100) + strings.Repeat("]", 100), "100 levels"},
		{"endless brackets", "k: " + strings.Repeat("[", 30<<20), "100 levels"},
		{"endless dashes", "k:\n" + strings.Repeat("- ", 15<<20), "100 levels"},
		{"depth by aliases", chain("k0: &a0 x", "kTHIS: &aTHIS [*aLAST]", 120), "100 levels"},
		{"aliases", chain("k0: &a0 x", "kTHIS: &aTHIS [*aLAST, *aLAST, *aLAST]", 30), "million nodes"},
		{"aliased text", chain("k0: &a0 "+strings.Repeat("x", 1<<20), "kTHIS: &aTHIS [*aLAST, *aLAST]", 10), "64 MiB"},
		{"doubling text", chain("k0: x", `kTHIS: "%{lookup('kLAST')}%{lookup('kLAST')}"`, 60), "64 MiB"},
		{"doubling lists", chain("k0: x", `kTHIS: ["%{alias('kLAST')}", "%{alias('kLAST')}"]`, 60), "million nodes"},
		{"long chain", chain("k0: x", `kTHIS: "%{lookup('kLAST')}"`, 5000), "100 levels"},
		{"depth by interpolation", chain("k0: x", `kTHIS: [[["%{alias('kLAST')}"]]]`, 50), "100 levels"},
		{"digits", "k: " + strings.Repeat("9", 1<<20), "digits"},
	}
}

func TestLimits(t *testing.T) {
	for _, c := range oversizedInputs() {
		_, err := lookup(files{"data/common.yaml": c.text}.options(), "k")
		if err == nil || !strings.HasPrefix(err.Error(), "data/common.yaml") || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%s: %.200v", c.name, err)
		}
	}
	deepest := strings.Repeat("[", 99) + strings.Repeat("]", 99)
	if result, err := lookup(files{"data/common.yaml": "k: " + deepest}.options(), "k"); !result.Found {
		t.Errorf("100 levels: %v", err)
	}
}

func BenchmarkRefusals(b *testing.B) {
	for _, c := range oversizedInputs() {
		options := files{"data/common.yaml": c.text}.options()
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := lookup(options, "k"); err == nil {
					b.Fatal("accepted")
				}
			}
		})
	}
}
