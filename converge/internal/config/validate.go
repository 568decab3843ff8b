package config

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/diag"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// eachError visits the errors that err joins.
func eachError(err error, visit func(error)) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, one := range joined.Unwrap() {
			eachError(one, visit)
		}
	} else if err != nil {
		visit(err)
	}
}

// placeErrors places the errors of a Validator or of crossValidate at the lines that set their
// attributes, and drops those that may only follow from an unknown value.
func (b nestedBlock) placeErrors(err error) hcl.Diagnostics {
	var diags hcl.Diagnostics
	eachError(err, func(err error) {
		if fault, ok := errors.AsType[*step.AttributeError](err); ok {
			diags = append(diags, b.placeAtAttribute(fault.Attribute, fault.Cause)...)
		} else {
			diags = append(diags, b.placeAtBlock(err.Error())...)
		}
	})
	return diags
}

func (b nestedBlock) placeAtBlock(cause string) hcl.Diagnostics {
	if slices.ContainsFunc(b.chosen, func(c choice) bool { return !c.value.IsWhollyKnown() }) {
		return nil
	}
	return diag.About("invalid", b.Error(fmt.Sprintf("invalid %s: %s", b.title(), cause), ""))
}

// placeAtAttribute follows a path such as link[1].ip as far as it is written.
func (b nestedBlock) placeAtAttribute(path, cause string) hcl.Diagnostics {
	first, rest, _ := strings.Cut(path, ".")
	name, index, indexed := strings.Cut(strings.TrimSuffix(first, "]"), "[")
	number, _ := strconv.Atoi(index)
	chosen, isSet := findChoice(b.chosen, name)
	at := b.Pos
	switch inBlock := number >= 0 && number < len(chosen.blocks); {
	case inBlock && rest != "":
		return chosen.blocks[number].placeAtAttribute(rest, cause)
	case inBlock && indexed:
		return chosen.blocks[number].placeAtBlock(cause)
	case isSet && !chosen.value.IsWhollyKnown():
		return nil
	case isSet:
		at = chosen.Pos
	}
	return diag.About(path, at.Error(fmt.Sprintf("invalid %s in %s: %s", path, b.title(), cause), ""))
}

// crossValidate lets each kind that has a step look at all resources together.
func crossValidate(diags *diag.Collector, enabled []*node) {
	var resources []step.Step
	var kinds []*kind
	byStep := map[step.Step]*node{}
	for _, n := range enabled {
		if n.kind.Resource && n.valid && !n.unknownBlocks {
			resources, byStep[n.step.Impl] = append(resources, n.step.Impl), n
			kinds = append(kinds, n.kind)
		}
	}
	for _, k := range distinct(kinds) {
		if k.CrossValidate == nil {
			continue
		}
		eachError(k.CrossValidate(slices.Clone(resources)), func(err error) {
			offender := byStep[resources[0]]
			if fault, ok := errors.AsType[*step.AttributeError](err); ok && byStep[fault.Step] != nil {
				offender = byStep[fault.Step]
			}
			diags.Report(offender.asBlock(offender.chosen).placeErrors(err))
		})
	}
}

func (n *node) asBlock(chosen []choice) nestedBlock {
	return nestedBlock{Pos: n.origin(), title: n.title, chosen: chosen}
}
