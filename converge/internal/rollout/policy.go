package rollout

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/zclconf/go-cty/cty"
)

// Key is the Hiera key that holds a host's Policy.
const Key = "hpt::rollout"

// A Policy is a host's place in a rollout. The zero Policy follows the tip.
type Policy struct {
	Ring string `json:"ring,omitempty"`
	// After is the ring that must pass a revision first.
	After string        `json:"after,omitempty"`
	Soak  time.Duration `json:"soak,omitempty"`
	// MinHosts is at least 1 if After is set, and otherwise 0.
	MinHosts int `json:"min_hosts,omitempty"`
}

// IsZero reports whether the host takes no part in rings.
func (p Policy) IsZero() bool { return p == Policy{} }

// ParsePolicy reads the value of Key. With an error, it returns the field at fault.
func ParsePolicy(value cty.Value) (p Policy, field string, err error) {
	switch {
	case value.ContainsMarked() || !value.IsWhollyKnown():
		return p, "", errors.New("it cannot hold a secret")
	case !value.Type().IsObjectType() && !value.Type().IsMapType():
		return p, "", errors.New("it must be a hash, such as {ring: main, after: canary}")
	}
	fields := value.AsValueMap()
	for _, field := range slices.Sorted(maps.Keys(fields)) {
		if err := p.set(field, fields[field]); err != nil {
			return p, field, err
		}
	}
	switch {
	case p.After != "" && p.After == p.Ring:
		return p, "after", fmt.Errorf("ring %q would wait for itself; in the first ring, leave after out or set it to null", p.Ring)
	case p.After != "":
		p.MinHosts = max(p.MinHosts, 1)
	case p.Ring == "" && (p.Soak > 0 || p.MinHosts > 0):
		return p, "", errors.New("soak and min_hosts mean nothing without ring or after; name the host's ring")
	default:
		p.MinHosts = 0
	}
	return p, "", nil
}

// set takes every value as text, since that is what Hiera's interpolation gives.
func (p *Policy) set(field string, value cty.Value) (err error) {
	text, scalar := textOf(value)
	switch {
	case !slices.Contains([]string{"ring", "after", "soak", "min_hosts"}, field):
		return fmt.Errorf("unknown key %q; the keys are ring, after, soak and min_hosts", field)
	case !scalar:
		return fmt.Errorf("%s must be one word or number", field)
	case text == "":
	case field == "ring":
		p.Ring, err = text, checkRingName(text)
	case field == "after":
		p.After, err = text, checkRingName(text)
	case field == "soak":
		if p.Soak, err = time.ParseDuration(text); err != nil || p.Soak < 0 {
			return fmt.Errorf(`soak is %q; write a length of time with its unit, such as "10m" or "2h"`, text)
		}
	default:
		if p.MinHosts, err = strconv.Atoi(text); err != nil || p.MinHosts < 1 || p.MinHosts > maxPasses {
			return fmt.Errorf("min_hosts is %q; write a whole number from 1 to %d", text, maxPasses)
		}
	}
	return err
}

func textOf(value cty.Value) (text string, ok bool) {
	switch {
	case value.IsNull():
		return "", true
	case value.Type() == cty.String:
		return value.AsString(), true
	case value.Type() == cty.Number:
		return value.AsBigFloat().Text('f', -1), true
	}
	return "", false
}

// checkRingName keeps to what is safe in the key of an object.
func checkRingName(name string) error {
	if !regexp.MustCompile(`^[A-Za-z0-9][\w.-]*$`).MatchString(name) || len(name) > 64 {
		return fmt.Errorf("%q cannot name a ring; use up to 64 letters, digits, dots, dashes and underscores", name)
	}
	return nil
}

func ringName(ring string) string {
	if ring == "" {
		return "a host without a ring"
	}
	return fmt.Sprintf("ring %q", ring)
}
