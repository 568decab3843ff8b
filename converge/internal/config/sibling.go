package config

import (
	"fmt"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/diag"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/schema"
)

// A loadedFile is a config file's place among the files of one module.
type loadedFile struct {
	// layer counts the site file, each hpt::configs list and each argument. A
	// file is in the layer that first mentions it.
	layer   int
	imports []*loadedFile
}

// outranks reports whether f, which loads after other, is meant to override it.
// If it is not, the two are siblings, and neither need know of the other.
func (f *loadedFile) outranks(other *loadedFile) bool {
	if f.layer != other.layer {
		return true
	}
	seen := map[*loadedFile]bool{}
	for queue := []*loadedFile{f}; len(queue) > 0 && !seen[other]; queue = queue[1:] {
		for _, imported := range queue[0].imports {
			if !seen[imported] {
				seen[imported] = true
				queue = append(queue, imported)
			}
		}
	}
	return seen[other]
}

type siblingCheck struct {
	values *evaluator
	diags  *diag.Collector
	files  *fileReader
}

// checkSiblings refuses two sibling files that give one address another dest or
// command. They most likely mean two steps, and merging would drop the first.
func checkSiblings(values *evaluator, written []*node) {
	c := siblingCheck{values: values, diags: values.diags, files: values.files}
	for _, n := range written {
		if len(n.merged) < 2 || n.nameErrors != nil {
			continue
		}
		for _, fields := range n.kind.identifying {
			// standing holds the parts that set one of fields, and that no later
			// part has overridden on purpose.
			var standing []*part
			for position, p := range n.merged {
				i := c.indexOfAny(p, fields)
				if i < 0 || p.file == nil || position > 0 && p.onlyAddresses(p.settings[i].field) {
					continue
				}
				standing = slices.DeleteFunc(standing, func(earlier *part) bool {
					return c.mayReplace(n, p, earlier) || c.reportClash(n, p, earlier, fields)
				})
				standing = append(standing, p)
			}
		}
	}
}

// indexOfAny returns the setting of p for one of fields, or -1. Of several
// alternatives it takes the one that is not null.
func (c *siblingCheck) indexOfAny(p *part, fields []*schema.Field) int {
	found := -1
	for i, s := range p.settings {
		if slices.Contains(fields, s.field) && (found < 0 || c.isSet(p, i)) {
			found = i
		}
	}
	return found
}

func (c *siblingCheck) isSet(p *part, i int) bool {
	return i >= 0 && choice{part: p, result: c.values.value(p, i)}.isSet()
}

// mayReplace reports whether later drops nothing that anyone wants of earlier.
func (c *siblingCheck) mayReplace(n *node, later, earlier *part) bool {
	if later.file.outranks(earlier.file) {
		return true
	}
	if i := later.index("override"); i >= 0 {
		r := c.values.value(later, i)
		if c.diags.Report(r.diags); r.failed() || !r.value.IsNull() && !r.value.RawEquals(cty.False) {
			return true
		}
	}
	// The earlier is not for this host, and the later decides for itself.
	if isOff(c.values.when(earlier)) && c.isSet(later, later.index("when")) {
		return true
	}
	// A third file, or Hiera, has switched off both.
	when := c.values.choose(n, n.kind.common.Field("when"))
	return when.isSet() && isOff(when.result) && slices.Index(n.merged, when.part) > slices.Index(n.merged, later)
}

// reportClash reports whether two parts differ in fields, and if so refuses the later.
func (c *siblingCheck) reportClash(n *node, later, earlier *part, fields []*schema.Field) bool {
	i, j := c.indexOfAny(later, fields), c.indexOfAny(earlier, fields)
	differs := !c.sameValue(later, i, earlier, j)
	isCommand := fields[0].Name != "dest" && !fields[0].Defined
	if isCommand && !differs {
		// A program with arguments is another command than the program alone.
		differs = c.isSet(later, later.index("args")) != c.isSet(earlier, earlier.index("args"))
	}
	if !differs {
		return false
	}
	what := "command"
	if !isCommand {
		what = fields[0].Name
	}
	c.diags.Report(diag.About("sibling", later.settings[i].Error(
		fmt.Sprintf("%s has another %s in %s, which this one would replace", n.address, what, earlier.File),
		fmt.Sprintf("It is set at %s. To keep both steps, rename one. To replace it, set override = true here, or import that file in this one.", earlier.settings[j].Pos))))
	return true
}

// sameValue compares setting i of a with setting j of b. What an offline compile
// cannot know counts as the same.
func (c *siblingCheck) sameValue(a *part, i int, b *part, j int) bool {
	first, second := c.values.value(a, i), c.values.value(b, j)
	field := a.settings[i].field
	x, _ := first.value.UnmarkDeep()
	y, _ := second.value.UnmarkDeep()
	switch {
	case first.failed() || second.failed() || field != b.settings[j].field:
		return false
	case !x.IsWhollyKnown() || !y.IsWhollyKnown():
		return true
	case x.IsNull() || y.IsNull():
		return x.IsNull() == y.IsNull()
	case field.Path:
		return c.files.hostRef(x.AsString()) == c.files.hostRef(y.AsString())
	case field.Type == schema.Ref:
		one, errOne := c.files.options.Content.Resolve(a.source.ref, x.AsString())
		other, errOther := c.files.options.Content.Resolve(b.source.ref, y.AsString())
		return errOne == nil && errOther == nil && c.files.sameFile(one, other)
	}
	return x.RawEquals(y)
}
