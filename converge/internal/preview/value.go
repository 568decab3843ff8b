package preview

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/engine"
	"github.com/hpt-agent/hpt-agent/internal/secret"
)

// maxPatchInput is the size of the largest text that is compared line by line.
const maxPatchInput = 256 << 10

// compareValue takes cty.NilVal for a value that is not set. What is a secret on
// one side is hidden on both, since it may be the same text.
func (d *Diff) compareValue(address, name string, from, to cty.Value, private bool) (engine.FieldChange, bool) {
	both := from != cty.NilVal && to != cty.NilVal
	if to != cty.NilVal && !to.IsWhollyKnown() || both && !from.IsWhollyKnown() {
		d.uncheck(address, name, "its value is known only on the host")
	}
	if from == cty.NilVal && to == cty.NilVal || both && !knownToDiffer(from, to) {
		return engine.FieldChange{}, false
	}
	hidden := private || from != cty.NilVal && secret.In(from) || to != cty.NilVal && secret.In(to)
	show := func(v cty.Value) string {
		switch {
		case v == cty.NilVal:
			return ""
		case private || v.IsMarked() || hidden && !sameMarks(from, to):
			return secret.Placeholder
		}
		return d.show(v)
	}
	before, wasText := textOf(from)
	after, isText := textOf(to)
	if !hidden && wasText && isText && strings.Contains(before+after, "\n") {
		return engine.FieldChange{Field: name, Diff: patch(before, after)}, true
	}
	return engine.FieldChange{Field: name, From: show(from), To: show(to)}, true
}

// knownToDiffer looks past unknown parts, at the first of which cty's Equals stops.
func knownToDiffer(from, to cty.Value) bool {
	if from.RawEquals(to) || !from.IsKnown() || !to.IsKnown() {
		return false
	}
	if from.IsWhollyKnown() && to.IsWhollyKnown() || from.IsNull() || to.IsNull() || !from.CanIterateElements() || !to.CanIterateElements() {
		return true
	}
	from, _ = from.Unmark()
	to, _ = to.Unmark()
	before, after := from.ElementIterator(), to.ElementIterator()
	for before.Next() {
		if !after.Next() {
			return true
		}
		oldKey, old := before.Element()
		if key, now := after.Element(); knownToDiffer(oldKey, key) || knownToDiffer(old, now) {
			return true
		}
	}
	return after.Next()
}

// sameMarks reports whether the secrets of two values are in the same places.
func sameMarks(from, to cty.Value) bool {
	if from == cty.NilVal || to == cty.NilVal {
		return true
	}
	_, before := from.UnmarkDeepWithPaths()
	_, after := to.UnmarkDeepWithPaths()
	paths := func(marks []cty.PathValueMarks) cty.PathSet {
		set := cty.NewPathSet()
		for _, mark := range marks {
			set.Add(mark.Path)
		}
		return set
	}
	return paths(before).Equal(paths(after))
}

func textOf(v cty.Value) (string, bool) {
	if v == cty.NilVal {
		return "", true
	}
	if v.IsMarked() || !v.IsKnown() || v.IsNull() || v.Type() != cty.String {
		return "", false
	}
	return v.AsString(), true
}

// patch has neither context nor line numbers, so that one edit to a template
// reads the same for every host.
func patch(before, after string) string {
	switch both := before + after; {
	case len(before) > maxPatchInput || len(after) > maxPatchInput:
		return fmt.Sprintf("(not shown: larger than %d KiB)\n", maxPatchInput>>10)
	case !utf8.ValidString(both) || strings.Contains(both, "\x00"):
		return "(not shown: binary content)\n"
	case secret.IsPrivateKey([]byte(both)):
		return "(not shown: a private key)\n"
	}
	unified, err := udiff.ToUnifiedDiff("", "", before, udiff.Lines(before, after), 0)
	if err != nil {
		return fmt.Sprintf("(not shown: %v)\n", err)
	}
	var out strings.Builder
	for _, hunk := range unified.Hunks {
		for _, line := range hunk.Lines {
			sign := map[udiff.OpKind]string{udiff.Delete: "-", udiff.Insert: "+"}[line.Kind]
			if sign == "" {
				continue
			}
			out.WriteString(sign + line.Content)
			if !strings.HasSuffix(line.Content, "\n") {
				out.WriteString("\n\\ No newline at end of file\n")
			}
		}
	}
	return out.String()
}
