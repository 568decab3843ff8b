package converge

import (
	"context"
	"encoding/json"

	"github.com/hpt-agent/hpt-agent/converge/internal/config"
	"github.com/hpt-agent/hpt-agent/converge/internal/inspect"
)

// Schema returns the JSON Schema of the TOML configs in the repository dir, and warnings of
// the kinds that it lacks. If dir is "" it has only the built-in kinds and the library's.
func (a *Agent) Schema(ctx context.Context, dir string) (json.RawMessage, []Diagnostic, error) {
	return inspect.Schema(ctx, a.options(), dir)
}

// Format returns the text of an HCL file in the standard layout, or why it does not parse.
func Format(name string, text []byte) ([]byte, []Diagnostic) { return config.Format(name, text) }
