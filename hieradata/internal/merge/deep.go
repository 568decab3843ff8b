package merge

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/hpt-agent/hpt-agent/hieradata/internal/tree"
)

// deepMerge gives the results of Ruby's deep_merge gem, which Puppet uses.
type deepMerge struct {
	Strategy
	knockout *regexp.Regexp // nil without a prefix
	err      error          // the first list that could not be sorted
}

func (s Strategy) deep(upper, lower *tree.Value) (*tree.Value, error) {
	d := deepMerge{Strategy: s}
	if s.KnockoutPrefix != "" {
		var err error
		if d.knockout, err = knockout(s.KnockoutPrefix); err != nil {
			return nil, err
		}
	}
	merged := d.values(upper, lower)
	return merged, d.err
}

func (d *deepMerge) values(upper, lower *tree.Value) *tree.Value {
	switch {
	case upper.Kind == tree.Null:
		return lower
	case falsy(lower):
		return upper
	case upper.Kind == tree.Hash && lower.Kind == tree.Hash:
		return d.hashes(upper, lower)
	case upper.Kind == tree.Hash && len(upper.Keys) == 0:
		return lower
	case upper.Kind == tree.List:
		return d.lists(upper, lower)
	case d.knocksOut(upper):
		return tree.Text("").At(upper.Place)
	}
	return upper
}

func falsy(v *tree.Value) bool {
	return v.Kind == tree.Null || v.Kind == tree.Bool && v.Text == "false"
}

func (d *deepMerge) knocksOut(v *tree.Value) bool {
	return d.knockout != nil && v.Kind == tree.String && d.knockout.ReplaceAllString(v.Text, "") != v.Text
}

func (d *deepMerge) hashes(upper, lower *tree.Value) *tree.Value {
	merged := upper.Empty()
	merged.SetAll(lower)
	for i, key := range upper.Keys {
		// A value with nothing under it is merged with itself, which sorts it
		// and drops its duplicates and knockouts.
		over, under := upper.Items[i], upper.Items[i]
		if j := lower.Find(key.Kind, key.Text); j >= 0 && !falsy(lower.Items[j]) {
			under = lower.Items[j]
			if over.Kind == tree.Null {
				continue
			}
		}
		merged.Set(key, d.values(over, under))
	}
	return merged
}

func (d *deepMerge) lists(upper, lower *tree.Value) *tree.Value {
	over, under := d.applyKnockouts(upper.Items, lower.Items)
	if lower.Kind != tree.List {
		return upper.With(over)
	}
	merged := upper.With(nil)
	merged.Secret = upper.Secret || lower.Secret
	if d.MergeHashArrays && allHashes(over) && allHashes(under) {
		merged.Items = slices.Concat(under, over[min(len(under), len(over)):])
		for i := range min(len(under), len(over)) {
			merged.Items[i] = d.values(over[i], under[i])
		}
	} else {
		merged.Items = distinct(slices.Concat(under, over))
	}
	if d.SortArrays {
		slices.SortStableFunc(merged.Items, d.compare)
	}
	return merged
}

// applyKnockouts removes from under what over knocks out, and from over the
// knockouts themselves. The bare prefix knocks out everything.
func (d *deepMerge) applyKnockouts(over, under []*tree.Value) (keptOver, keptUnder []*tree.Value) {
	if d.knockout == nil {
		return over, under
	}
	gone := map[string]bool{}
	for _, item := range over {
		switch {
		case item.Kind == tree.String && item.Text == d.KnockoutPrefix:
			under = nil
		case d.knocksOut(item):
			gone[item.Text], gone[d.knockout.ReplaceAllString(item.Text, "")] = true, true
		default:
			keptOver = append(keptOver, item)
		}
	}
	return keptOver, slices.DeleteFunc(slices.Clone(under), func(v *tree.Value) bool {
		return v.Kind == tree.String && gone[v.Text]
	})
}

func allHashes(items []*tree.Value) bool {
	return !slices.ContainsFunc(items, func(v *tree.Value) bool { return v.Kind != tree.Hash })
}

func (d *deepMerge) compare(a, b *tree.Value) int {
	switch {
	case !a.Known() || !b.Known():
	case a.Kind == tree.String && b.Kind == tree.String:
		return cmp.Compare(a.Text, b.Text)
	case numeric(a) && numeric(b):
		return cmp.Compare(a.Float(), b.Float())
	case a.Kind == tree.List && b.Kind == tree.List:
		return slices.CompareFunc(a.Items, b.Items, d.compare)
	case d.err == nil && a.Identity() != b.Identity():
		d.err = a.Errorf("sort_merged_arrays cannot order %s and %s; make the items all strings or all numbers", a.Kind, b.Kind)
	}
	return 0
}

func numeric(v *tree.Value) bool { return v.Kind == tree.Int || v.Kind == tree.Float }
