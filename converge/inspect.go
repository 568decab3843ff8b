package converge

import (
	"context"
	"encoding/json"

	"github.com/hpt-agent/hpt-agent/converge/internal/inspect"
	"github.com/hpt-agent/hpt-agent/converge/internal/preview"
	"github.com/hpt-agent/hpt-agent/hieradata"
)

// The options and results of the commands that change nothing.
type (
	ValidateOptions = inspect.ValidateOptions
	Validation      = inspect.Validation
	HostValidation  = inspect.HostValidation
	RenderOptions   = inspect.RenderOptions
	Rendering       = inspect.Rendering
	RenderedStep    = inspect.RenderedStep
	Query           = inspect.Query
	PreviewOptions  = preview.Options
	Preview         = preview.Preview
	FailureGroup    = preview.FailureGroup
	StepChange      = preview.Change
)

// ErrNotFound is wrapped by the error for a key that Hiera does not have.
var ErrNotFound = inspect.ErrNotFound

// Validate compiles config files or one repository, for this host or for saved ones.
func (a *Agent) Validate(ctx context.Context, paths []string, options ValidateOptions) *Validation {
	return inspect.Validate(ctx, a.options(), paths, options)
}

// Render returns the merged steps of config files, one repository or the enforced revision.
func (a *Agent) Render(ctx context.Context, paths []string, options RenderOptions) *Rendering {
	return inspect.Render(ctx, a.options(), paths, options)
}

// Preview compares two revisions for every saved host.
func (a *Agent) Preview(ctx context.Context, options PreviewOptions) *Preview {
	return preview.Run(ctx, a.options(), options)
}

// Lookup returns the value of a Hiera key for this host.
func (a *Agent) Lookup(ctx context.Context, query Query) (json.RawMessage, error) {
	env, err := a.open()
	if err != nil {
		return nil, err
	}
	defer env.Close()
	return inspect.Lookup(ctx, env, query)
}

// Explain tells how a lookup comes to its answer.
func (a *Agent) Explain(ctx context.Context, query Query) (hieradata.Explanation, error) {
	env, err := a.open()
	if err != nil {
		return hieradata.Explanation{}, err
	}
	defer env.Close()
	return inspect.Explain(ctx, env, query)
}

// Facts returns the host's facts, or the one called name.
func (a *Agent) Facts(ctx context.Context, name string) (json.RawMessage, error) {
	env, err := a.open()
	if err != nil {
		return nil, err
	}
	defer env.Close()
	return inspect.Facts(ctx, env, name)
}

// SecretKeys returns the keys that the agent config names.
func (a *Agent) SecretKeys() (hieradata.Keys, error) {
	env, err := a.open()
	if err != nil {
		return hieradata.Keys{}, err
	}
	defer env.Close()
	return env.Settings.Keys, nil
}
