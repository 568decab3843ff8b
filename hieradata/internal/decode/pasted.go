package decode

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"github.com/hpt-agent/hpt-agent/hieradata/internal/tree"
)

// Characters that come with text pasted from a web page, a chat or a word processor.
const (
	noBreakSpace = "\u00a0"
	invisible    = noBreakSpace + "\u200b\u200e\u200f\u202f\u2060\ufeff"
	curlyQuotes  = "“”„‘’"
)

// pasteDamage describes what pasting has probably done to unquoted text, or returns "".
func pasteDamage(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	last, _ := utf8.DecodeLastRuneInString(text)
	for _, r := range []rune{first, last} {
		if r == '\u00a0' {
			return "has a no-break space (U+00A0) at one end"
		} else if strings.ContainsRune(invisible, r) {
			return fmt.Sprintf("has the invisible character %U at one end", r)
		}
	}
	if len(text) > size && strings.ContainsRune(curlyQuotes, first) && strings.ContainsRune(curlyQuotes, last) {
		return "is in curly quotes, which become part of it"
	}
	return ""
}

// markPasted puts a doubt on the unquoted string v, which is being built, if pasting damaged it.
func markPasted(v *tree.Value) *tree.Value {
	if damage := pasteDamage(v.Text); damage != "" {
		v.Doubt = v.Misread("the value "+damage, "Retype it, or put it in straight quotes if it is meant as it stands.")
	}
	return v
}

// checkKey refuses an unquoted key that pasting damaged, since no lookup would find it.
func checkKey(at tree.Place, key string) error {
	if damage := pasteDamage(key); damage != "" {
		return at.Errorf("the key %s; retype it and the spaces around it", damage)
	}
	return nil
}

// checkPasted refuses a YAML entry whose key or layout pasting has changed. It is
// valid YAML, but never what was meant.
func checkPasted(file *tree.File, key, value *yaml.Node) error {
	isPlain := func(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Style == 0 }
	if isPlain(value) && value.Line > key.Line {
		word, _, found := strings.Cut(value.Value, noBreakSpace)
		if found && !strings.Contains(word, " ") && (word == "-" || strings.HasSuffix(word, ":")) {
			return tree.Place{File: file, Line: value.Line}.Errorf("a no-break space (U+00A0) stands where YAML needs a plain one; retype the line's spaces, or quote the text")
		}
	}
	if !isPlain(key) {
		return nil
	}
	return checkKey(tree.Place{File: file, Line: key.Line}, key.Value)
}
