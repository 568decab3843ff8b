package input

import (
	"strings"
	"testing"
)

func TestReadCleansText(t *testing.T) {
	for saved, want := range map[string]string{
		"":                 "",
		"\xef\xbb\xbfa\n":  "a\n",
		BOM + BOM + "a":    "a",
		"a\r\nb\r\n":       "a\nb\n",
		"# old Mac\ra\r":   "# old Mac\na\n",
		"a\rb\n":           "a\rb\n",
		"café, no newline": "café, no newline",
	} {
		if got, err := Read("f", strings.NewReader(saved)); err != nil || string(got) != want {
			t.Errorf("%q: got %q, %v; want %q", saved, got, err, want)
		}
	}
}

func TestReadNamesWhatItRefuses(t *testing.T) {
	for saved, want := range map[string]string{
		"\xff\xfea\x00":                 "f:1: the file is saved as UTF-16",
		"a\x00b\x00":                    "f:1: the file is saved as UTF-16",
		"\xff\xfe\x00\x00a\x00\x00\x00": "f:1: the file is saved as UTF-32",
		"a\ncaf\xe9\n":                  "f:2: byte 0xE9 is not UTF-8",
		strings.Repeat("a", MaxSize+1):  "f: the file is larger than the limit of 32 MiB",
	} {
		if _, err := Read("f", strings.NewReader(saved)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.20q: got %v, want %s", saved, err, want)
		}
	}
}
