package inspect

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/jsonvalue"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/internal/doubt"
)

// Facts returns the host's facts, or the one called name, which may dig with dots.
func Facts(ctx context.Context, env *runenv.Env, name string) (json.RawMessage, error) {
	scope, err := env.ReadScope(ctx)
	if err != nil {
		return nil, err
	}
	fact, ok := dig(scope.Facts, name)
	if !ok {
		return nil, fmt.Errorf("there is no fact %q; \"hpt-agent facts\" lists them all", name)
	}
	return jsonvalue.Encode(fact), nil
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
