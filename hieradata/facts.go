package hieradata

import (
	"context"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/hieradata/internal/facts"
)

// GatherFacts returns the built-in facts under those of factsDir, which may be
// missing or empty. A broken file in it is an error. Values that are probably
// not what was meant have marks, which are not those of secrets.
func GatherFacts(ctx context.Context, factsDir string) (cty.Value, error) {
	builtIn, err := facts.BuiltIn()
	if err != nil {
		return cty.NilVal, err
	}
	return facts.Overlay(ctx, builtIn, factsDir)
}

// ParseFacts reads one facts or scope file into an object. The extension of
// name gives the format; failing that, the content does.
func ParseFacts(name string, data []byte) (cty.Value, error) { return facts.Parse(name, data) }
