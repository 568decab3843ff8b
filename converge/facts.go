package converge

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/hieradata"
	"github.com/hpt-agent/hpt-agent/internal/doubt"
	"github.com/hpt-agent/hpt-agent/internal/input"
)

// Facts returns the host's facts, or the one called name, which may dig with dots.
func (a *Agent) Facts(ctx context.Context, name string) (json.RawMessage, error) {
	j, err := a.begin()
	if err != nil {
		return nil, err
	}
	defer j.end()
	if err := j.readScope(ctx); err != nil {
		return nil, err
	}
	fact, ok := dig(j.scope.Facts, name)
	if !ok {
		return nil, fmt.Errorf("there is no fact %q; \"hpt-agent facts\" lists them all", name)
	}
	return toJSON(fact), nil
}

// dig follows a dotted path, in which a name may hold dots itself (eth0.100).
func dig(v cty.Value, path string) (cty.Value, bool) {
	if path == "" {
		return v, true
	}
	if v, _ = doubt.Split(v); v.IsNull() || !v.CanIterateElements() {
		return v, false
	}
	index := 0
	for key, element := range v.Elements() {
		name := strconv.Itoa(index)
		if index++; key.Type() == cty.String {
			name = key.AsString()
		}
		if rest, ok := strings.CutPrefix(path+".", name+"."); ok {
			if found, ok := dig(element, strings.TrimSuffix(rest, ".")); ok {
				return found, true
			}
		}
	}
	return v, false
}

// readObject reads a file of facts or of scope.
func readObject(path string) (cty.Value, error) {
	file, err := os.Open(path)
	if err != nil {
		return cty.NilVal, err
	}
	defer file.Close()
	text, err := input.Read(path, file)
	if err != nil {
		return cty.NilVal, err
	}
	return hieradata.ParseFacts(path, text)
}
