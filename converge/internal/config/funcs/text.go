package funcs

import (
	"errors"
	"path"
	"regexp"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

func texts() Table {
	return Table{
		"basename":    transform(path.Base),
		"dirname":     transform(path.Dir),
		"endswith":    predicate(strings.HasSuffix),
		"startswith":  predicate(strings.HasPrefix),
		"strcontains": predicate(strings.Contains),
		"replace":     define(cty.String, replace, text("string"), text("search"), text("replacement")),
		"shellquote":  define(cty.String, shellquote, typed("words", cty.DynamicPseudoType)),
	}
}

func transform(change func(string) string) function.Function {
	return define(cty.String, func(args []cty.Value) (cty.Value, error) {
		return cty.StringVal(change(args[0].AsString())), nil
	}, text("string"))
}

func predicate(test func(whole, part string) bool) function.Function {
	return define(cty.Bool, func(args []cty.Value) (cty.Value, error) {
		return cty.BoolVal(test(args[0].AsString(), args[1].AsString())), nil
	}, text("string"), text("part"))
}

// asPattern returns the regular expression in /.../.
func asPattern(search string) (string, bool) {
	if len(search) > 1 && search[0] == '/' && search[len(search)-1] == '/' {
		return search[1 : len(search)-1], true
	}
	return "", false
}

func replace(args []cty.Value) (cty.Value, error) {
	if pattern, ok := asPattern(args[1].AsString()); ok {
		return stdlib.RegexReplace(args[0], cty.StringVal(pattern), args[2])
	}
	return stdlib.Replace(args[0], args[1], args[2])
}

func replaceGrowth(whole, search, replacement string) int {
	pattern, ok := asPattern(search)
	if !ok {
		return strings.Count(whole, search) * len(replacement)
	}
	matches := countMatches(pattern, whole)
	if matches > maxMade {
		matches = len(whole) + 1
	}
	return matches*len(replacement) + strings.Count(replacement, "$")*len(whole)
}

// countMatches stops above maxMade.
func countMatches(pattern, whole string) int {
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		return 0 // the function itself will say so
	}
	return len(compiled.FindAllStringIndex(whole, maxMade+1))
}

// shellquote quotes one word, or each of a list.
func shellquote(args []cty.Value) (cty.Value, error) {
	words := args[0]
	if words.Type().IsPrimitiveType() {
		words = cty.TupleVal(args)
	}
	words, err := convert.Convert(words, cty.List(cty.String))
	if err != nil {
		return cty.NilVal, errors.New("the argument must be a string or a list of strings")
	}
	if !words.IsWhollyKnown() {
		return cty.UnknownVal(cty.String), nil
	}
	var quoted []string
	for _, word := range words.Elements() {
		if word.IsNull() || strings.Contains(word.AsString(), "\x00") {
			return cty.NilVal, errors.New("a word cannot be null or hold a zero byte")
		}
		quoted = append(quoted, "'"+strings.ReplaceAll(word.AsString(), "'", `'\''`)+"'")
	}
	return cty.StringVal(strings.Join(quoted, " ")), nil
}
