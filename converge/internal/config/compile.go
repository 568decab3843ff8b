package config

import (
	"context"
	"fmt"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/diag"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
)

// Compile returns the desired state, or nil if any diagnostic is an error.
func Compile(ctx context.Context, options Options) (*desired.State, Diagnostics) {
	options.setDefaults()
	inputs := newInputLog()
	options.LookupEnv = inputs.watchEnvironment(options.LookupEnv)
	state, diagnostics := compile(ctx, &options, newCache(&options), inputs)
	if state != nil {
		state.Inputs = inputs.list(&options)
	}
	return state, diagnostics
}

func compile(ctx context.Context, options *Options, cached *cache, inputs *inputLog) (state *desired.State, diagnostics Diagnostics) {
	diags := diag.NewCollector()
	defer func() {
		// One commit must not crash every daemon.
		if panicked := recover(); panicked != nil {
			diags.Report(syntax.Pos{}.Error(fmt.Sprintf("cannot compile: internal error: %v", panicked), "Please report this, with the config."))
		}
		diagnostics = diags.Diagnostics(cached.sources)
		if diagnostics.HasErrors() {
			state = nil
		}
	}()

	cached.kinds.forgetDefined()
	values := newEvaluator(ctx, options, cached, inputs, diags)
	kinds, catalog, hiera, loader, overrides := cached.kinds, values.catalog, values.hiera, values.loader, values.overrides
	agent := settingsReader{kinds: kinds, diags: diags, exprs: values.exprs, data: hiera.main(options.Offline)}

	// Values are computed when first asked for, so these phases only make sure that all are.
	state = &desired.State{Rollout: agent.rolloutPolicy()}
	// Content that can change without a revision would bypass the rings.
	options.Content.MustPin = options.Content.MustPin || !state.Rollout.IsZero()
	loader.loadRoot(agent.data)
	overrides.read(agent.data)
	written := values.expandAll()
	enabled := decodeSteps(values, written, agent.defaultOnFailure())
	checkSiblings(values, written)
	state.Outputs, state.Definitions = values.outputs(), kinds.definitions()
	state.Exports = values.exports()
	agent.readSettings(state)
	values.checkUnused(written)
	diags.Report(hiera.warnings())
	if options.Fingerprints && cached.evaluator.FailedOnSecret() {
		// Otherwise try would give its fallback, whatever the secret is.
		diags.Report(syntax.Pos{}.Error("the config parses a secret, which a fingerprint cannot stand for", ""))
	}
	if diags.Halted() {
		return nil, nil
	}
	overrides.checkUsed(catalog)
	crossValidate(diags, enabled)
	checkClaims(diags, enabled)
	checkEdits(diags, enabled)
	values.exprs.earlyReads.check(diags, enabled)
	link(values, enabled)
	state.Steps = order(diags, enabled)
	state.Loops = inputs.describeLoops(values.loops)
	if options.Offline {
		state.Blocks = append(loader.resolvers.show(), catalog.shown...)
	}
	if options.inspect != nil && !diags.HasErrors() {
		options.inspect(values, state)
	}
	return state, nil
}

// newEvaluator joins the parts of one compile.
func newEvaluator(ctx context.Context, options *Options, cached *cache, inputs *inputLog, diags *diag.Collector) *evaluator {
	// Each of these uses only those above it.
	kinds, sources := cached.kinds, cached.sources
	limits := &limits{ctx: ctx, diags: diags}
	catalog := newCatalog(diags)
	files := &fileReader{ctx: ctx, options: options, inputs: inputs, present: cached.present}
	hiera := &hierarchies{options: options, files: files, inputs: inputs, cached: cached, opened: map[hierarchyKey]*hierarchy{}}
	binder := &binder{kinds: kinds, diags: diags, sources: sources, nested: cached.nested}
	exprs := &interpreter{options: options, diags: diags, limits: limits, files: files, hiera: hiera, binder: binder, inputs: inputs, cached: cached}
	cached.evaluator.Begin(ctx, exprs)
	resolvers := &resolverSet{store: options.Content, diags: diags, exprs: exprs, blocks: map[string][]*body{}}
	loader := &loader{options: options, diags: diags, limits: limits, files: files, binder: binder, exprs: exprs, resolvers: resolvers, catalog: catalog, cached: cached}
	overrides := &overrideSet{diags: diags, binder: binder, byAddress: map[desired.Address]*override{}}
	return &evaluator{options: options, kinds: kinds, diags: diags, sources: sources, limits: limits, files: files, hiera: hiera, exprs: exprs, loader: loader, overrides: overrides, catalog: catalog}
}
