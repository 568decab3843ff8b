// Package merge combines the values that several files give for one key, by
// Puppet's four strategies. It does not know how values are found.
package merge

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/hpt-agent/hpt-agent/hieradata/internal/tree"
	"github.com/hpt-agent/hpt-agent/internal/doubt"
)

// The names of the strategies.
const (
	First  = "first"
	Unique = "unique"
	Hash   = "hash"
	Deep   = "deep"
)

// A Strategy says how to merge. The zero Strategy is unset, and acts as First.
type Strategy struct {
	Name            string
	KnockoutPrefix  string
	SortArrays      bool
	MergeHashArrays bool
}

// Parse reads a name, or a hash of "strategy" and options. Null is unset.
func Parse(v *tree.Value) (Strategy, error) {
	name := v
	switch v.Kind {
	case tree.Null:
		return Strategy{}, nil
	case tree.Hash:
		if name = v.Get("strategy"); name == nil {
			return Strategy{}, v.Errorf(`a merge with options needs a "strategy", such as "deep"`)
		}
	default:
	}
	if name.Kind != tree.String || name.Secret {
		return Strategy{}, name.Errorf("a merge strategy is the plain name first, unique, hash or deep, not %s", name.Kind)
	}
	s := Strategy{Name: name.Text}
	if s.Name == "default" {
		s.Name = First
	}
	if !slices.Contains([]string{First, Unique, Hash, Deep}, s.Name) {
		return Strategy{}, name.Errorf("unknown merge strategy %q; use first, unique, hash or deep", name.Text)
	}
	for i, key := range v.Keys {
		if err := s.setOption(key, v.Items[i]); err != nil {
			return Strategy{}, err
		}
	}
	return s, nil
}

func (s *Strategy) setOption(key, v *tree.Value) error {
	want := tree.Bool
	switch key.Text {
	case "strategy":
		return nil
	case "knockout_prefix":
		want, s.KnockoutPrefix = tree.String, v.Text
		if _, err := knockout(v.Text); err != nil || v.Kind == tree.String && v.Text == "" {
			return key.Errorf(`knockout_prefix must be a regular expression that is not empty, such as "--"`)
		}
	case "sort_merged_arrays":
		s.SortArrays = v.Text == "true"
	case "merge_hash_arrays":
		s.MergeHashArrays = v.Text == "true"
	case "merge_debug":
	default:
		return key.Errorf("unknown merge option %q; a deep merge takes knockout_prefix, sort_merged_arrays and merge_hash_arrays", key.Text)
	}
	if s.Name != Deep {
		return key.Errorf("the option %s belongs to the deep strategy, not to %s", key.Text, s.Name)
	}
	if v.Kind != want && v.Kind != tree.Null {
		return key.Errorf("%s must be %s, not %s", key.Text, want, v.Kind)
	}
	return nil
}

// Options lists the options that are set, for people to read.
func (s Strategy) Options() []string {
	var options []string
	if s.KnockoutPrefix != "" {
		options = append(options, "knockout_prefix="+s.KnockoutPrefix)
	}
	if s.SortArrays {
		options = append(options, "sort_merged_arrays")
	}
	if s.MergeHashArrays {
		options = append(options, "merge_hash_arrays")
	}
	return options
}

func knockout(prefix string) (*regexp.Regexp, error) { return regexp.Compile("(?m)^" + prefix) }

// Fold merges what find gives for 0 to count-1, most specific first, and stops
// at the first value if the strategy is First. A nil value is "not found".
//
// Puppet folds the files of each level, then the levels, then its layers. The
// grouping shows in the result, so callers must keep it.
func (s Strategy) Fold(count int, find func(int) (*tree.Value, error)) (*tree.Value, error) {
	var merged *tree.Value
	for i := range count {
		v, err := find(i)
		switch {
		case err != nil:
			return nil, err
		case v == nil:
		case s.Name == First || s.Name == "":
			return v, nil
		case count == 1:
			return s.FoldOnly(v), nil
		case merged == nil:
			merged = s.FoldFirst(v)
		default:
			if merged, err = s.pair(merged, v); err != nil {
				return nil, err
			}
		}
	}
	return merged, nil
}

// FoldOnly returns the result of a fold over one place, which gave v.
func (s Strategy) FoldOnly(v *tree.Value) *tree.Value {
	if s.Name == Unique && v.Kind == tree.List {
		return v.WithItems(distinct(v.Items))
	}
	return v
}

// FoldFirst returns the result of a fold over several places, of which only one gave v.
func (s Strategy) FoldFirst(v *tree.Value) *tree.Value {
	if s.Name == Unique {
		return &tree.Value{Place: v.Place, Kind: tree.List, Doubt: listDoubt(v), Items: flatten(nil, v)}
	}
	return v
}

func (s Strategy) pair(upper, lower *tree.Value) (*tree.Value, error) {
	if upper.Kind == tree.Unknown {
		return upper, nil
	}
	if lower.Kind == tree.Unknown {
		return lower, nil
	}
	if s.Name == Deep {
		return s.deep(upper, lower)
	}
	for _, v := range []*tree.Value{upper, lower} {
		if err := s.accept(v); err != nil {
			return nil, err
		}
	}
	if s.Name == Unique {
		return upper.WithItems(distinct(flatten(flatten(nil, upper), lower))).WithDoubt(listDoubt(upper)).WithDoubt(listDoubt(lower)), nil
	}
	merged := upper.Empty()
	merged.SetAll(lower)
	merged.SetAll(upper)
	return merged, nil
}

func (s Strategy) accept(v *tree.Value) error {
	if s.Name == Hash && v.Kind != tree.Hash {
		return v.Errorf("a hash merge takes only hashes, and this is %s; change it, or merge with deep", v.Kind)
	}
	if s.Name == Unique && (v.Kind == tree.Hash || v.Kind == tree.Null) {
		return v.Errorf("a unique merge takes only lists and single values, and this is %s; change it, or merge with deep", v.Kind)
	}
	if key := numericKey(v); key != nil {
		return key.Errorf("a %s merge takes only string keys, and this is %s; quote it, or merge with deep", s.Name, key.Kind)
	}
	return nil
}

func numericKey(v *tree.Value) *tree.Value {
	for i, item := range v.Items {
		if v.Kind == tree.Hash && (v.Keys[i].Kind == tree.Int || v.Keys[i].Kind == tree.Float) {
			return v.Keys[i]
		}
		if key := numericKey(item); key != nil {
			return key
		}
	}
	return nil
}

// listDoubt returns a doubt about v, or about a list in it, that flattening would lose.
func listDoubt(v *tree.Value) *doubt.Doubt {
	if v.Kind != tree.List {
		return nil
	}
	found := v.Doubt
	for _, item := range v.Items {
		found = cmp.Or(found, listDoubt(item))
	}
	return found
}

func flatten(out []*tree.Value, v *tree.Value) []*tree.Value {
	if v.Kind != tree.List {
		return append(out, v)
	}
	for i := range v.Items {
		out = flatten(out, v.Item(i))
	}
	return out
}

func distinct(items []*tree.Value) []*tree.Value {
	seen := make(map[string]int, len(items))
	out := make([]*tree.Value, 0, len(items))
	for _, item := range items {
		id := item.Identity()
		if i, twice := seen[id]; !twice {
			seen[id] = len(out)
			out = append(out, item)
		} else if item.Doubt != nil || item.Written != "" && out[i].Doubt == nil {
			// Of 1.1 and 1.10, keep the one that a compile refuses.
			if out[i].Secret {
				item = item.AsSecret()
			}
			out[i] = item
		}
	}
	return out
}
