package inspect

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/hpt-agent/hpt-agent/converge/internal/config"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/steps"
)

// Schema returns the JSON Schema of the TOML configs in a repository, and warnings of the kinds
// that it lacks. If dir is "" it has the built-in kinds and the library's, and reads nothing.
func Schema(ctx context.Context, options runenv.Options, dir string) (json.RawMessage, []config.Diagnostic, error) {
	if dir == "" {
		root, warnings := config.JSONSchema(ctx, config.Options{Kinds: steps.Kinds(), Offline: true})
		text, err := json.MarshalIndent(root, "", "  ")
		return text, warnings, err
	}
	env, err := runenv.Open(options)
	if err != nil {
		return nil, nil, err
	}
	defer env.Close()
	tree, err := env.LocalTree([]string{dir})
	if err != nil {
		return nil, nil, err
	}
	if tree.Files != nil {
		return nil, nil, fmt.Errorf("%s is a file; name the repository's folder", dir)
	}
	scope, err := env.ReadScope(ctx)
	if err != nil {
		return nil, nil, err
	}
	root, diagnostics := env.JSONSchema(ctx, tree, scope)
	if root == nil {
		return nil, nil, errors.New(runenv.FirstError(diagnostics))
	}
	text, err := json.MarshalIndent(root, "", "  ")
	return text, diagnostics, err
}
