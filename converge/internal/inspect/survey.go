package inspect

import (
	"context"
	"slices"

	"github.com/hpt-agent/hpt-agent/converge/internal/config"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/hieradata"
)

// survey adds what is wrong in the files that no compile has judged.
func (v *Validation) survey(ctx context.Context, env *runenv.Env, tree runenv.Tree, scope hieradata.Scope) {
	if len(tree.Files) > 0 {
		return
	}
	var found config.Findings
	result := env.Offline(ctx, tree, scope, func(ctx context.Context, options config.Options) (diagnostics config.Diagnostics) {
		found, diagnostics = config.Survey(ctx, options)
		return diagnostics
	})
	known := v.Diagnostics
	for _, d := range result.Diagnostics {
		reported := slices.ContainsFunc(known, func(other config.Diagnostic) bool {
			return other.Severity == config.SeverityError && other.File == d.File
		})
		if d.Severity == config.SeverityError && !reported && (result.Overran || !v.compiledFiles[d.File]) {
			v.Valid, v.Diagnostics = false, append(v.Diagnostics, d)
		}
	}
	if result.Abandoned {
		return
	}
	if len(found.Mistyped) > 0 {
		v.Valid, v.Diagnostics = false, runenv.AddDiagnostics(v.Diagnostics, found.Mistyped)
	}
	if v.Valid {
		v.Unjudged = slices.DeleteFunc(found.Unjudged, func(u config.Unjudged) bool { return v.compiledFiles[u.File] })
	}
}
