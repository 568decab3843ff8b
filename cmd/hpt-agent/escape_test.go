package main

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"
)

func escaped(text string) string {
	var out strings.Builder
	_, _ = escapingWriter{&out}.Write([]byte(text))
	return out.String()
}

func TestOnlyOurOwnSequencesReachTheTerminal(t *testing.T) {
	for text, want := range map[string]string{
		"é 日本 עברית 👩\u200d💻\tb\n":           "é 日本 עברית 👩\u200d💻\tb\n",
		"\x1b[31m \u009b2J \r\a\x7f":         `\x1b[31m \u009b2J \r\a\u007f`,
		"\u202eb\u202c \u2066 \u200f \u2028": `\u202eb\u202c \u2066 \u200f \u2028`,
		"caf\xe9 \x9b":                       `caf\xe9 \x9b`,
		palette(true).in(red, "a\x1b[0m"):    "\x1b[31m" + `a\x1b[0m` + "\x1b[0m",
	} {
		if got := escaped(text); got != want {
			t.Errorf("%q is shown as %q, want %q", text, got, want)
		}
	}
}

func TestEscapedJSONKeepsItsMeaning(t *testing.T) {
	var all strings.Builder
	for r := range rune(0x10000) {
		if utf8.ValidRune(r) {
			all.WriteString(`\` + string(r))
		}
	}
	encoded, _ := json.Marshal(all.String())
	var decoded string
	if err := json.Unmarshal([]byte(escaped(string(encoded))), &decoded); err != nil || decoded != all.String() {
		t.Errorf("the text changed: %v", err)
	}
}
