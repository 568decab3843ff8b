// Package disruption decides when a host may make a disruptive change: inside a window, and
// with one of its group's leases. It is pure: it reads no clock, and reaches the bucket and
// the state only through what it is given. No decision on how many leases are out rests on a clock.
package disruption

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"github.com/zclconf/go-cty/cty"
)

const (
	// Key is the Hiera key that holds a host's Policy.
	Key = "hpt::disruption"

	defaultGroup = "default"
	// mostLeases keeps a group's ledger small, since each of its writers sends all of it.
	mostLeases = 1000
)

// A Policy says what a disruptive change waits for. Under the zero Policy, that is nothing.
type Policy struct {
	// Max is how many leases Group has. Both are zero if no lease is needed.
	Group string
	Max   int
	// Windows are alternatives. With none, any time will do.
	Windows Windows
}

// ParsePolicy reads the value of Key. With an error, it returns the field at fault.
func ParsePolicy(value cty.Value) (p Policy, field string, err error) {
	switch {
	case value.ContainsMarked() || !value.IsWhollyKnown():
		return p, "", errors.New("it cannot hold a secret")
	case !value.Type().IsObjectType() && !value.Type().IsMapType():
		return p, "", errors.New(`it must be a hash, such as {group: db, max: 1, window: "Sun 02:00-05:00 UTC"}`)
	}
	fields := value.AsValueMap()
	for _, field := range slices.Sorted(maps.Keys(fields)) {
		if err := p.set(field, fields[field]); err != nil {
			return Policy{}, field, err
		}
	}
	switch {
	case p.Group != "" && p.Max == 0:
		p.Max = 1
	case p.Group == "" && p.Max > 0:
		p.Group = defaultGroup
	}
	return p, "", nil
}

// set refuses an empty text, which an interpolation may leave, and which would lift a limit.
func (p *Policy) set(field string, value cty.Value) (err error) {
	text := textOf(value)
	switch {
	case !slices.Contains([]string{"group", "max", "window"}, field):
		return fmt.Errorf("unknown key %q; the keys are group, max and window", field)
	case value.IsNull():
	case field == "group":
		if p.Group = text; !regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,63}$`).MatchString(text) {
			return fmt.Errorf("%q cannot name a group; use up to 64 letters, digits, dots, dashes and underscores", text)
		}
	case field == "max":
		if p.Max, err = strconv.Atoi(text); err != nil || p.Max < 1 || p.Max > mostLeases {
			return fmt.Errorf("max is %q; write a whole number from 1 to %d", text, mostLeases)
		}
	default:
		p.Windows, err = parseWindows(value)
	}
	return err
}

func parseWindows(value cty.Value) (windows Windows, err error) {
	items := []cty.Value{value}
	if value.Type().IsTupleType() || value.Type().IsListType() {
		items = value.AsValueSlice()
	}
	if len(items) == 0 {
		return nil, errors.New("the list of windows is empty; leave window out to allow any time")
	}
	for _, item := range items {
		window, err := ParseWindow(textOf(item))
		if err != nil {
			return nil, err
		}
		windows = append(windows, window)
	}
	return windows, nil
}

// textOf returns "" for all but a string or a number.
func textOf(value cty.Value) string {
	switch {
	case value.IsNull():
	case value.Type() == cty.String:
		return value.AsString()
	case value.Type() == cty.Number:
		return value.AsBigFloat().Text('f', -1)
	}
	return ""
}
