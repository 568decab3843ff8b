package funcs

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/conform"
	"github.com/hpt-agent/hpt-agent/internal/doubt"
)

// callWithDoubts calls a function that was given doubtful data. The evaluator has
// settled the arguments that have a fixed type. A function that is not named here
// only moves values about, and their doubts move with them.
func callWithDoubts(name string, run implementation, given []cty.Value) (cty.Value, error) {
	args := slices.Clone(given)
	for i := range args {
		var refusal *doubt.Error
		if args[i], refusal = prepareArgument(name, given, i); refusal != nil {
			return cty.NilVal, refusal
		}
	}
	switch name {
	case "jsonencode", "yamlencode":
		return doubt.Encode(args[0], func(value cty.Value) (cty.Value, error) { return run([]cty.Value{value}) })
	case "jsondecode":
		if value, ok := doubt.DecodeJSON(args[0]); ok {
			return value, nil
		}
	case "tolist", "tomap", "toset", "nonsensitive":
		result, err := run([]cty.Value{doubt.Strip(args[0])})
		if err == nil {
			return doubt.Carry(args[0], result), nil
		}
	}
	result, err := run(args)
	if err == nil {
		return result, nil
	}
	// If an argument is null or misread, that is the likely cause.
	for _, arg := range given {
		if _, refusal := doubt.Open(arg); refusal != nil {
			return cty.NilVal, refusal
		}
	}
	return cty.NilVal, err
}

func prepareArgument(name string, args []cty.Value, i int) (cty.Value, *doubt.Error) {
	arg := args[i]
	switch {
	case name == "contains", name == "index", name == "hiera" && i == 2:
		return doubt.Settle(arg, doubt.Whole)
	case (name == "setintersection" || name == "setsubtract") && slices.ContainsFunc(args, isSetOfText):
		return asSetOfText(arg)
	case name == "format", name == "formatlist":
		return doubt.Settle(arg, formatUse(plainText(args[0]), i))
	case name == "shellquote", name == "tostring" && !arg.IsNull():
		return doubt.Settle(arg, doubt.AsText)
	case (name == "tonumber" || name == "tobool") && !arg.IsNull():
		return doubt.Settle(arg, doubt.AsNumber)
	case name == "length", name == "merge", name == "templatefile", name == "jsonencode", name == "yamlencode":
		return doubt.Open(arg)
	case arg.IsNull() && (name == "coalesce" || name == "coalescelist"):
		return doubt.Settle(arg, doubt.Whole) // these skip it
	}
	return arg, nil
}

func isSetOfText(set cty.Value) bool { return set.Type().Equals(cty.Set(cty.String)) }

// asSetOfText prepares a set whose items are about to be compared with text.
func asSetOfText(set cty.Value) (cty.Value, *doubt.Error) {
	set, refusal := doubt.Settle(set, doubt.AsText)
	if converted, err := conform.To(set, cty.Set(cty.String)); refusal == nil && err == nil {
		set = converted
	}
	return set, refusal
}

// checkSearch refuses a call of contains or index whose answer would rest on misread data.
func checkSearch(name string, args []cty.Value) *doubt.Error {
	if name != "contains" && name != "index" {
		return nil
	}
	return doubt.CheckCompared(args[1], doubt.Items(args[0])...)
}

var formatVerb = regexp.MustCompile(`%[-+# 0-9.]*(?:\[(\d+)\])?(.)`)

// formatUse says whether format writes argument number position only as a number.
func formatUse(format string, position int) doubt.Use {
	current := 0
	for _, verb := range formatVerb.FindAllStringSubmatch(format, -1) {
		if verb[2] == "%" {
			continue
		}
		current++
		if chosen, err := strconv.Atoi(verb[1]); err == nil {
			current = chosen
		}
		if current == position && strings.Contains("svq", verb[2]) {
			return doubt.AsText
		}
	}
	return doubt.AsNumber
}
