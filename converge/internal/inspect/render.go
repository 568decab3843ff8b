package inspect

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config"
	"github.com/hpt-agent/hpt-agent/converge/internal/deploy"
	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/converge/internal/jsonvalue"
	"github.com/hpt-agent/hpt-agent/converge/internal/revision"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/internal/secret"
)

// A Rendering is the merged steps, in run order. It holds no secret, and no
// password or token that is written in a URL.
type Rendering struct {
	Steps   []RenderedStep             `json:"steps"`
	Outputs map[string]json.RawMessage `json:"outputs,omitempty"`
	Exports map[string]json.RawMessage `json:"exports,omitempty"`
	// Error is set if there are no steps to show.
	Error       string              `json:"error,omitempty"`
	Diagnostics []config.Diagnostic `json:"diagnostics,omitempty"`
	Warnings    []string            `json:"warnings,omitempty"`
}

// A RenderedStep is one step with its final attributes.
type RenderedStep struct {
	Address    string                     `json:"address"`
	Kind       string                     `json:"kind"`
	Origin     string                     `json:"origin"`
	Attributes map[string]json.RawMessage `json:"attributes"`
	// Origins says where each attribute was set, in the order of the reference.
	Origins []AttributeOrigin `json:"origins"`
	// Text is a JSON string with what its template gave. Only RenderOptions.Step fills it in.
	Text json.RawMessage `json:"text,omitempty"`
}

// An AttributeOrigin says where an attribute's value came from.
type AttributeOrigin struct {
	Attribute string `json:"attribute"`
	Origin    string `json:"origin"`
	// Overridden, HieraKeys and Data are filled in by RenderOptions.Explain.
	Overridden []OverriddenValue `json:"overridden,omitempty"`
	HieraKeys  []string          `json:"hiera_keys,omitempty"`
	Data       []DataOrigin      `json:"data,omitempty"`
}

// A DataOrigin is the file and line of a Hiera value, or of the part of one that a dotted key names.
type DataOrigin struct {
	Key    string `json:"key"`
	Origin string `json:"origin"`
}

// An OverriddenValue is one that a later file replaced.
type OverriddenValue struct {
	Value  json.RawMessage `json:"value"`
	Origin string          `json:"origin"`
}

// RenderOptions narrow or widen a rendering.
type RenderOptions struct {
	// Step is the address of the only step to show.
	Step    string
	Explain bool
}

// Render compiles config files, one repository or, with no paths, the enforced
// revision. It needs no keys and no secrets.
func Render(ctx context.Context, agent runenv.Options, paths []string, options RenderOptions) *Rendering {
	rendering := &Rendering{Steps: []RenderedStep{}}
	env, err := runenv.Open(agent)
	if err == nil {
		defer env.Close()
		err = rendering.compile(ctx, env, paths, options)
	}
	if err != nil {
		rendering.Error = err.Error()
	}
	rendering.mask(secret.MaskURLs)
	return rendering
}

func (r *Rendering) compile(ctx context.Context, env *runenv.Env, paths []string, options RenderOptions) (err error) {
	var tree runenv.Tree
	if len(paths) > 0 {
		tree, err = env.LocalTree(paths)
	} else {
		tree, err = revision.EnforcedTree(env)
		if err != nil {
			return fmt.Errorf("%w (for a working copy: hpt-agent render .)", err)
		}
		deploy.RecallExports(env)
	}
	if err != nil {
		return err
	}
	scope, err := env.ReadScope(ctx)
	if err != nil {
		return err
	}
	purpose := runenv.ToShow
	if options.Explain {
		purpose = runenv.ToExplain
	}
	compiled := env.Compile(ctx, tree, scope, purpose)
	r.Diagnostics, r.Warnings = compiled.Diagnostics, env.Warnings()
	if err := compiled.Err(); err != nil {
		return err
	}
	return r.fill(compiled.Desired, desired.Address(options.Step))
}

func (r *Rendering) fill(compiled *desired.State, only desired.Address) error {
	if only != "" {
		i := slices.IndexFunc(compiled.Steps, func(s *desired.Step) bool { return s.Address == only })
		if i < 0 {
			return fmt.Errorf("no step has the address %s on this host; render without --step lists them", only)
		}
		rendered := renderStep(compiled.Steps[i])
		rendered.Text = templateText(compiled.Steps[i])
		r.Steps = append(r.Steps, rendered)
		return nil
	}
	for _, s := range compiled.Steps {
		r.Steps = append(r.Steps, renderStep(s))
	}
	r.Outputs = map[string]json.RawMessage{}
	for _, output := range compiled.Outputs {
		r.Outputs[output.Name] = jsonvalue.Encode(output.Value)
	}
	r.Exports = map[string]json.RawMessage{}
	for _, export := range compiled.Exports {
		r.Exports[export.Name] = jsonvalue.Encode(export.Value)
	}
	return nil
}

func templateText(s *desired.Step) json.RawMessage {
	switch {
	case s.Rendered.Type() == cty.NilType:
		return nil
	case s.Sensitive:
		return jsonvalue.String(secret.Placeholder)
	}
	return jsonvalue.Encode(s.Rendered)
}

func renderStep(s *desired.Step) RenderedStep {
	rendered := RenderedStep{
		Address: string(s.Address), Kind: s.Kind.Title(), Origin: s.Origin,
		Attributes: map[string]json.RawMessage{}, Origins: []AttributeOrigin{},
	}
	for _, attribute := range s.Attributes {
		rendered.Attributes[attribute.Name] = jsonvalue.Encode(attribute.Value)
		origin := AttributeOrigin{Attribute: attribute.Name, Origin: attribute.Origin}
		if explained := attribute.Explained; explained != nil {
			origin.HieraKeys = explained.HieraKeys
			for _, found := range explained.Data {
				origin.Data = append(origin.Data, DataOrigin(found))
			}
			for _, lost := range explained.Overridden {
				origin.Overridden = append(origin.Overridden, OverriddenValue{jsonvalue.Encode(lost.Value), lost.Origin})
			}
		}
		rendered.Origins = append(rendered.Origins, origin)
	}
	return rendered
}

// mask passes every text that may come from a config through hide. The compiler
// has masked its diagnostics already.
func (r *Rendering) mask(hide func(string) string) {
	hideInJSON := inJSONStrings(hide)
	for i, s := range r.Steps {
		r.Steps[i].Address, r.Steps[i].Text = hide(s.Address), hideInJSON(s.Text)
		for _, origin := range s.Origins {
			s.Attributes[origin.Attribute] = hideInJSON(s.Attributes[origin.Attribute])
			for k, found := range origin.Data {
				origin.Data[k].Key = hide(found.Key)
			}
			for k, lost := range origin.Overridden {
				origin.Overridden[k].Value = hideInJSON(lost.Value)
			}
		}
	}
	for name, value := range r.Outputs {
		r.Outputs[name] = hideInJSON(value)
	}
	for i, warning := range r.Warnings {
		r.Warnings[i] = hide(warning)
	}
	r.Error = hide(r.Error)
}

// inJSONStrings applies edit to each string and key of a JSON value. They are
// decoded first, since an edit of the encoded text could cut an escape in two.
func inJSONStrings(edit func(string) string) func(json.RawMessage) json.RawMessage {
	quoted := regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	return func(value json.RawMessage) json.RawMessage {
		return quoted.ReplaceAllFunc(value, func(encoded []byte) []byte {
			var text string
			_ = json.Unmarshal(encoded, &text) // jsonvalue wrote it
			return jsonvalue.String(edit(text))
		})
	}
}
