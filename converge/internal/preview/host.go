package preview

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config"
	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/converge/internal/disruption"
	"github.com/hpt-agent/hpt-agent/converge/internal/jsonvalue"
	"github.com/hpt-agent/hpt-agent/converge/internal/rollout"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/hieradata"
	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/hostfs"
)

// A hostPreview is what two revisions come to for one host.
type hostPreview struct {
	Diff
	host                         string
	policy                       rollout.Policy
	errors, baseErrors, warnings []config.Diagnostic
	notices                      []string
	// endless says that a compile was given up, which ends the whole preview.
	endless error
	// provisional says that the host reads exports, which were not known yet.
	provisional bool
}

// A previewer compiles one revision for host after host.
type previewer struct {
	files *Files
	// The first series can tell secrets apart; the second leaves them unknown.
	fingerprinted, plain *config.Series
	place                config.Place
	notices              []string
	exports              *fleetExports
	// readsExports says that a compile has asked for some that were not known yet.
	readsExports bool
}

func newPreviewer(env *runenv.Env, files *Files, exported *fleetExports) *previewer {
	p := &previewer{files: files, exports: exported}
	host := &hostfs.FS{}
	store := &content.Store{
		Repo: files.FS, Host: host, LookupEnv: env.Settings.LookupEnv, Secrets: env.Secrets, MustPin: env.Settings.Verifies(),
		Warn: func(notice string) { p.notices = append(p.notices, notice) },
	}
	env.OnClose(func() {
		_ = store.Close()
		host.InvalidateCache()
	})
	options := config.Options{
		Kinds: env.Kinds, Content: store, Keys: env.Settings.Keys, Vars: env.Options.Vars, LookupEnv: env.Settings.LookupEnv, Offline: true, Secrets: env.Secrets,
		Place: &p.place, Exports: p.readExports,
	}
	p.plain = config.NewSeries(options)
	options.Fingerprints = true
	p.fingerprinted = config.NewSeries(options)
	return p
}

// compile believes an error only if it stays without fingerprints, since one
// cannot be parsed as the secret that it stands for might be.
func (p *previewer) compile(ctx context.Context, scope hieradata.Scope) (_ *desired.State, _ []config.Diagnostic, endless error) {
	result := runenv.Guard(ctx, &p.place, func(ctx context.Context) (*desired.State, config.Diagnostics) {
		if compiled, diagnostics := p.fingerprinted.Compile(ctx, scope); compiled != nil {
			return compiled, diagnostics
		}
		return p.plain.Compile(ctx, scope)
	})
	if result.Overran || result.Abandoned {
		return nil, nil, errors.New(runenv.FirstError(result.Diagnostics))
	}
	if result.Desired != nil {
		p.exports.add(config.ExportingHost(scope), config.ExportedJSON(result.Desired))
	}
	return result.Desired, result.Diagnostics, nil
}

func previewHost(ctx context.Context, base, head *previewer, scope hieradata.Scope) (result hostPreview) {
	isWarning := func(d config.Diagnostic) bool { return d.Severity != config.SeverityError }
	after, diagnostics, endless := head.compile(ctx, scope)
	if endless != nil {
		return hostPreview{endless: endless}
	}
	result.notices, head.notices = head.notices, nil
	if after == nil {
		result.errors = slices.DeleteFunc(diagnostics, isWarning)
		return result
	}
	result.warnings, result.policy = diagnostics, after.Rollout
	before, diagnostics, endless := base.compile(ctx, scope)
	if endless != nil {
		return hostPreview{endless: fmt.Errorf("in the base: %w", endless)}
	}
	if before == nil {
		result.baseErrors = slices.DeleteFunc(diagnostics, isWarning)
		return result
	}
	result.Diff = Compare(base.side(before), head.side(after), func(v cty.Value) string { return string(jsonvalue.Encode(v)) })
	return result
}

// side has the agent's own Hiera keys too, since they decide how safe a push is.
func (p *previewer) side(c *desired.State) Side {
	side := Side{Steps: c.Steps, Files: p.files, Values: []desired.Output{
		{Name: "hpt::prune_limit", Value: cty.NumberIntVal(int64(c.PruneLimit))},
		{Name: "hpt::rollback", Value: cty.BoolVal(c.Rollback)},
		{Name: "hpt::lifeline", Value: cty.StringVal(c.Lifeline.String())},
		{Name: "hpt::probation", Value: cty.StringVal(c.Probation.String())},
	}}
	if policy := c.Rollout; !policy.IsZero() {
		side.Values = append(side.Values, desired.Output{Name: rollout.Key, Value: cty.ObjectVal(map[string]cty.Value{
			"ring": cty.StringVal(policy.Ring), "after": cty.StringVal(policy.After),
			"soak": cty.StringVal(policy.Soak.String()), "min_hosts": cty.NumberIntVal(int64(policy.MinHosts)),
		})})
	}
	if policy := c.Disruption; policy.Max > 0 || policy.Windows != nil {
		side.Values = append(side.Values, desired.Output{Name: disruption.Key, Value: cty.ObjectVal(map[string]cty.Value{
			"group": cty.StringVal(policy.Group), "max": cty.NumberIntVal(int64(policy.Max)), "window": cty.StringVal(policy.Windows.String()),
		})})
	}
	side.Values = append(side.Values, c.Blocks...)
	for _, output := range c.Outputs {
		side.Values = append(side.Values, desired.Output{Name: "output." + output.Name, Value: output.Value})
	}
	for _, export := range c.Exports {
		side.Values = append(side.Values, desired.Output{Name: "export." + export.Name, Value: export.Value})
	}
	return side
}
