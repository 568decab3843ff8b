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
	files := ReadFactsFolder(ctx, factsDir)
	for _, file := range files {
		if file.Err != nil {
			return cty.NilVal, file.Err
		}
	}
	return FactsFrom(files)
}

// A FactsFile is one file of a facts folder: its text or what it printed, and the facts
// in that, or else why it gave none.
type FactsFile = facts.File

// ReadFactsFolder reads or runs each file of factsDir, whether or not another fails.
func ReadFactsFolder(ctx context.Context, factsDir string) []FactsFile {
	return facts.ReadFolder(ctx, factsDir)
}

// FactsFrom returns the built-in facts under those of files.
func FactsFrom(files []FactsFile) (cty.Value, error) {
	builtIn, err := facts.BuiltIn()
	if err != nil {
		return cty.NilVal, err
	}
	return facts.Overlay(builtIn, files), nil
}

// ParseFacts reads one facts or scope file into an object. The extension of
// name gives the format; failing that, the content does.
func ParseFacts(name string, data []byte) (cty.Value, error) { return facts.Parse(name, data) }
