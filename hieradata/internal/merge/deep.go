package merge

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/hpt-agent/hpt-agent/hieradata/internal/tree"
	"github.com/hpt-agent/hpt-agent/internal/doubt"
)

// deepMerge gives the results of Ruby's deep_merge gem, which Puppet uses.
type deepMerge struct {
	Strategy
	knockout *regexp.Regexp // nil without a prefix
	err      error          // the first error
	scanned  int            // items that knockOutInPlace has looked at
}

// Knocking out in place takes quadratic time.
const maxScanned = 50_000_000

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

// values merges two values, and keeps the doubt of each that contributes to the result.
func (d *deepMerge) values(upper, lower *tree.Value) *tree.Value {
	merged := d.combine(upper, lower).WithDoubt(upper.Doubt)
	if upper.Kind == tree.Hash || upper.Kind == tree.List {
		return merged.WithDoubt(lower.Doubt)
	}
	return merged
}

func (d *deepMerge) combine(upper, lower *tree.Value) *tree.Value {
	switch {
	case upper.Kind == tree.Null:
		return lower
	case falsy(lower):
		return upper
	case upper.Kind == tree.Hash && lower.Kind == tree.Hash:
		return d.hashes(upper, lower)
	case upper.Kind == tree.Hash && len(upper.Keys) == 0:
		return lower
	case upper.Kind == tree.Hash:
		// In the gem, the first entry replaces lower and each other entry is merged with itself.
		return d.selfMergeEntries(upper, 1)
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
		over := upper.Items[i]
		switch j := lower.Find(key.Kind, key.Text); {
		case j < 0 || falsy(lower.Items[j]):
			merged.Set(key, d.selfMerge(over, false))
		case over.Kind != tree.Null:
			merged.Set(key, d.values(over, lower.Items[j]))
		default:
			merged.Set(lower.Keys[j], lower.Items[j].WithDoubt(over.Doubt))
		}
	}
	return merged
}

// selfMerge merges v with itself, as the gem does with a value that has nothing
// under it. That sorts it, and drops its duplicates and knockouts. The gem copies
// only the outermost value, and works on those inside it in place.
func (d *deepMerge) selfMerge(v *tree.Value, inPlace bool) *tree.Value {
	switch {
	case v.Kind == tree.Hash:
		return d.selfMergeEntries(v, 0)
	case v.Kind == tree.List && d.MergeHashArrays && allHashes(v.Items):
		merged := v.WithItems(nil)
		for _, item := range v.Items {
			merged.Items = append(merged.Items, d.selfMerge(item, true))
		}
		return d.sorted(merged)
	case v.Kind == tree.List && inPlace:
		kept := distinct(d.knockOutInPlace(v.Items))
		return d.sorted(v.WithItems(kept)).WithDoubt(d.doubtIfDropped(v, kept))
	}
	return d.values(v, v)
}

func (d *deepMerge) selfMergeEntries(hash *tree.Value, from int) *tree.Value {
	merged := hash.Empty()
	for i, item := range hash.Items {
		if i >= from {
			item = d.selfMerge(item, true)
		}
		merged.Set(hash.Keys[i], item)
	}
	return merged
}

// knockOutInPlace deletes from a list while walking it, as the gem does, so a
// knockout can take the items after it along.
func (d *deepMerge) knockOutInPlace(items []*tree.Value) []*tree.Value {
	if d.knockout == nil {
		return items
	}
	if slices.ContainsFunc(items, d.isBarePrefix) {
		return nil
	}
	items = slices.Clone(items)
	read, kept := 0, 0
	for ; read < len(items) && d.err == nil; read++ {
		item := items[read]
		if !d.knocksOut(item) {
			items[kept] = item
			kept++
			continue
		}
		if d.scanned += len(items); d.scanned > maxScanned {
			d.err = item.Errorf("the list has too many knockouts with nothing under them; remove them")
		}
		target := d.knockout.ReplaceAllString(item.Text, "")
		items = slices.DeleteFunc(items, func(v *tree.Value) bool {
			return v.Kind == tree.String && (v.Text == target || v.Text == item.Text)
		})
	}
	return items[:min(kept, len(items))]
}

// doubtIfDropped returns a doubt if kept lacks an item of list that no knockout names.
func (d *deepMerge) doubtIfDropped(list *tree.Value, kept []*tree.Value) *doubt.Doubt {
	if !slices.ContainsFunc(list.Items, d.knocksOut) {
		return nil
	}
	_, wanted := d.applyKnockouts(slices.DeleteFunc(slices.Clone(list.Items), d.isBarePrefix), slices.DeleteFunc(slices.Clone(list.Items), d.knocksOut))
	if len(distinct(slices.Concat(kept, wanted))) == len(kept) {
		return nil
	}
	return list.Misread("a knockout in this list has nothing under it, and drops other items of the list as it does in Puppet",
		"Remove the knockout, or put one that names an item last.")
}

func (d *deepMerge) lists(upper, lower *tree.Value) *tree.Value {
	over, under := d.applyKnockouts(upper.Items, lower.Items)
	if lower.Kind != tree.List {
		return upper.WithItems(over)
	}
	merged := upper.WithItems(nil)
	merged.Secret = upper.Secret || lower.Secret
	if d.MergeHashArrays && allHashes(over) && allHashes(under) {
		merged.Items = slices.Concat(under, over[min(len(under), len(over)):])
		for i := range min(len(under), len(over)) {
			merged.Items[i] = d.values(over[i], under[i])
		}
	} else {
		merged.Items = distinct(slices.Concat(under, over))
	}
	return d.sorted(merged)
}

func (d *deepMerge) sorted(fresh *tree.Value) *tree.Value {
	if d.SortArrays {
		slices.SortStableFunc(fresh.Items, d.compare)
	}
	return fresh
}

// isBarePrefix reports whether v is the bare prefix, which knocks out everything.
func (d *deepMerge) isBarePrefix(v *tree.Value) bool {
	return v.Kind == tree.String && v.Text == d.KnockoutPrefix
}

// applyKnockouts removes from under what over knocks out, and from over the
// knockouts themselves.
func (d *deepMerge) applyKnockouts(over, under []*tree.Value) (keptOver, keptUnder []*tree.Value) {
	if d.knockout == nil {
		return over, under
	}
	removed := map[string]bool{}
	for _, item := range over {
		switch {
		case d.isBarePrefix(item):
			under = nil
		case d.knocksOut(item):
			removed[item.Text], removed[d.knockout.ReplaceAllString(item.Text, "")] = true, true
		default:
			keptOver = append(keptOver, item)
		}
	}
	return keptOver, slices.DeleteFunc(slices.Clone(under), func(v *tree.Value) bool {
		return v.Kind == tree.String && removed[v.Text]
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
