package config

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
)

// uses are the steps, Hiera keys and targets that went into a value.
type uses struct {
	steps []*node
	// keys may have repeats after the first distinctKeys.
	keys         []string
	distinctKeys int
	// data holds the Hiera values themselves, if the compile explains.
	data []*datum
	// targets are the addresses of substrates and data sources.
	targets []string
	// private says that some of it was read from a host file that not everyone can read.
	private bool
}

// A result is a value, or else errors. Errors travel with it rather than being
// reported at once, because whoever asked may not need the value after all.
type result struct {
	value cty.Value
	diags hcl.Diagnostics
	uses
	// blocks are the nested blocks that the value stands for.
	blocks []nestedBlock
}

func failure(diags hcl.Diagnostics) result { return result{value: cty.DynamicVal, diags: diags} }

func (r *result) failed() bool { return r.diags.HasErrors() }

// include adds the errors and uses of other.
func (r *result) include(other result) {
	r.diags = append(r.diags, other.diags...)
	r.add(other.uses)
}

func (u *uses) add(other uses) {
	u.steps = append(u.steps, other.steps...)
	u.private = u.private || other.private
	// Dropping repeats only when the list has doubled keeps that linear.
	if u.keys = append(u.keys, other.keys...); len(u.keys) > 2*u.distinctKeys+1 {
		u.keys = u.hieraKeys()
		u.distinctKeys = len(u.keys)
	}
	if other.data != nil {
		u.data = distinct(slices.Concat(u.data, other.data))
	}
	if other.targets != nil {
		u.targets = distinct(slices.Concat(u.targets, other.targets))
	}
}

func (u *uses) hieraKeys() []string { return distinct(slices.Clone(u.keys)) }

func distinct[T comparable](items []T) []T {
	if len(items) < 2 {
		return items
	}
	seen := make(map[T]bool, len(items))
	return slices.DeleteFunc(items, func(item T) bool {
		repeated := seen[item]
		seen[item] = true
		return repeated
	})
}
