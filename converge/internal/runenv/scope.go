package runenv

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/jsonvalue"
	"github.com/hpt-agent/hpt-agent/converge/internal/lastknown"
	"github.com/hpt-agent/hpt-agent/hieradata"
	"github.com/hpt-agent/hpt-agent/internal/doubt"
	"github.com/hpt-agent/hpt-agent/internal/input"
)

// ReadScope gathers what the config and Hiera may know about the host. With an
// error, the scope still has what the agent config says.
func (e *Env) ReadScope(ctx context.Context) (hieradata.Scope, error) {
	gathered, err := e.Gather(ctx, lastknown.Memory{})
	for _, file := range gathered.Files {
		if file.Err != nil {
			gathered.Scope.Facts = cty.NilVal
			return gathered.Scope, fmt.Errorf("cannot read the facts: %w", file.Err)
		}
	}
	return gathered.Scope, err
}

// Gather is ReadScope for a run, which goes on past a file of the facts folder that
// fails. Such a file gives what known has of it.
func (e *Env) Gather(ctx context.Context, known lastknown.Memory) (gathered lastknown.Gathered, err error) {
	gathered = lastknown.Gathered{Scope: hieradata.Scope{Host: e.Settings.Host, Vars: maps.Clone(e.Settings.Scope)}, ScopeFile: e.Settings.File}
	if e.Options.FactsFile == "" {
		gathered.Files = known.Recall(hieradata.ReadFactsFolder(ctx, e.Settings.FactsDir()))
		if err = context.Cause(ctx); err == nil {
			gathered.Scope.Facts, err = hieradata.FactsFrom(gathered.Files)
		}
	} else {
		gathered.Scope, err = readSavedHost(e.Options.FactsFile, gathered.Scope)
	}
	if err != nil {
		return gathered, fmt.Errorf("cannot read the facts: %w", err)
	}
	if e.Options.ScopeFile != "" {
		extra, err := ReadObject(e.Options.ScopeFile)
		if err != nil {
			return gathered, fmt.Errorf("cannot read the scope: %w", err)
		}
		maps.Copy(gathered.Scope.Vars, extra.AsValueMap())
	}
	gathered.Scope.Vars = WithSet(gathered.Scope.Vars, e.Options.Set)
	return gathered, nil
}

// readSavedHost takes from own the scope and the name that the file does not give.
func readSavedHost(path string, own hieradata.Scope) (hieradata.Scope, error) {
	saved, err := ReadObject(path)
	if err != nil {
		return own, err
	}
	scope := SavedScope(saved, own.Vars)
	scope.Host = cmp.Or(scope.Host, own.Host)
	if scope.Vars == nil {
		scope.Vars = map[string]cty.Value{}
	}
	return scope, nil
}

// ReadObject reads a file of facts or of scope.
func ReadObject(path string) (cty.Value, error) {
	file, err := os.Open(path)
	if err != nil {
		return cty.NilVal, err
	}
	defer file.Close()
	text, err := input.Read(path, file)
	if err != nil {
		return cty.NilVal, err
	}
	return hieradata.ParseFacts(path, text)
}

// SavedScope reads a saved host: its facts, or an object with its "facts" and
// perhaps its "scope" and "host". shared stands in for a scope that it lacks.
func SavedScope(saved cty.Value, shared map[string]cty.Value) hieradata.Scope {
	fields := saved.AsValueMap()
	for _, name := range []string{"facts", "scope", "host"} {
		if field, ok := fields[name]; ok {
			fields[name], _ = doubt.Split(field)
		}
	}
	if facts, ok := fields["facts"]; !ok || !facts.Type().IsObjectType() {
		return hieradata.Scope{Facts: saved, Vars: shared}
	}
	scope := hieradata.Scope{Facts: fields["facts"], Vars: shared}
	if own, ok := fields["scope"]; ok && own.Type().IsObjectType() {
		scope.Vars = own.AsValueMap()
	}
	if host, ok := fields["host"]; ok && host.Type() == cty.String && !host.IsNull() {
		scope.Host = host.AsString()
	}
	return scope
}

// ScopeText writes a scope as a saved host.
func ScopeText(scope hieradata.Scope) string {
	return string(jsonvalue.Encode(cty.ObjectVal(map[string]cty.Value{
		"facts": scope.Facts, "scope": cty.ObjectVal(scope.Vars), "host": cty.StringVal(scope.Host),
	})))
}

// StableScopeText is ScopeText without the measurements that differ in every run.
func StableScopeText(scope hieradata.Scope) string { return ScopeText(StableScope(scope)) }

// StableScope returns the scope without those measurements.
func StableScope(scope hieradata.Scope) hieradata.Scope {
	for _, path := range [][]string{{"memory", "system"}, {"memory", "swap"}} {
		scope.Facts = without(scope.Facts, path, "available", "available_bytes", "used", "used_bytes", "capacity")
	}
	scope.Facts = without(scope.Facts, []string{"processors"}, "speed")
	// The size of a ZFS dataset changes with its neighbours' use.
	scope.Facts = without(scope.Facts, []string{"mountpoints", "*"},
		"available", "available_bytes", "used", "used_bytes", "capacity", "size", "size_bytes")
	return scope
}

func without(object cty.Value, path []string, names ...string) cty.Value {
	object, _ = doubt.Split(object)
	if object.IsNull() || !object.Type().IsObjectType() {
		return object
	}
	fields := object.AsValueMap()
	if len(path) == 0 {
		for _, name := range names {
			delete(fields, name)
		}
	}
	for name, inner := range fields {
		if len(path) > 0 && (path[0] == name || path[0] == "*") {
			fields[name] = without(inner, path[1:], names...)
		}
	}
	return cty.ObjectVal(fields)
}
