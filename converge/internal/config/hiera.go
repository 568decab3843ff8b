package config

import (
	"errors"
	"fmt"
	"os"
	"path"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/diag"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/eval"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
	"github.com/hpt-agent/hpt-agent/hieradata"
	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/doubt"
	"github.com/hpt-agent/hpt-agent/internal/input"
)

// hierarchies opens each hiera.yaml once for each scope.
type hierarchies struct {
	options *Options
	files   *fileReader
	inputs  *inputLog
	cached  *cache
	opened  map[hierarchyKey]*hierarchy
}

// A hierarchy is one hiera.yaml opened for one scope, or the reason why not.
type hierarchy struct {
	*hieradata.Hiera
	diags  hcl.Diagnostics
	inputs *inputLog
	// answers holds the lookups that name no merge.
	answers map[string]hieradata.Result
	// data holds the lookups that are explained.
	data map[string]*datum
}

type hierarchyKey struct {
	// config is zero for the repository's own hiera.yaml, which may be missing.
	config  content.Ref
	scope   string
	offline bool
}

// main returns the repository's own hierarchy.
func (hs *hierarchies) main(offline bool) *hierarchy { return hs.get(content.Ref{}, nil, offline) }

func (hs *hierarchies) get(config content.Ref, replace map[string]cty.Value, offline bool) *hierarchy {
	key := hierarchyKey{config: config, offline: offline}
	if len(replace) > 0 {
		key.scope = cty.ObjectVal(replace).GoString()
	}
	if h := hs.opened[key]; h != nil {
		return h
	}
	h := &hierarchy{inputs: hs.inputs, answers: map[string]hieradata.Result{}}
	scope := hs.options.Scope
	scope.Replace = replace
	var err error
	switch shared := config.Origin == "" && offline == hs.options.Offline; {
	case shared && hs.cached.hiera != nil:
		h.Hiera, err = hs.cached.hiera.For(scope)
	case shared:
		h.Hiera, err = hs.open(config, scope, offline)
		hs.cached.hiera = h.Hiera
	default:
		h.Hiera, err = hs.open(config, scope, offline)
	}
	if err == nil {
		err = h.Doubt()
	}
	if err != nil {
		h.diags = hieraError(err)
	}
	hs.opened[key] = h
	return h
}

func (hs *hierarchies) open(config content.Ref, scope hieradata.Scope, offline bool) (*hieradata.Hiera, error) {
	given := hs.options
	options := hieradata.Options{
		FS: given.Content.Repo, Config: config.Path, Scope: scope, Keys: given.Keys,
		Offline: offline, Fingerprints: given.Fingerprints, OnSecret: given.Secrets.Add, Strict: true,
		Upgrading: given.Upgrading, OnKey: hs.inputs.addKey,
	}
	if len(given.Files) > 0 {
		options.Dir = path.Dir(hs.files.hostRef(given.Files[0]).Path)
	}
	root := content.Ref{Origin: content.Repo}
	if config.Origin == content.Host {
		options.Dir, options.Config = path.Dir(config.Path), path.Base(config.Path)
		options.FS, root = os.DirFS(options.Dir), content.Ref{Origin: content.Host, Path: options.Dir}
	} else if config.Origin == "" && hs.files.inRepo("hiera.yaml") {
		options.Config = "hiera.yaml"
	}
	options.Observer = hieraInputs{hs.inputs, root}
	return hieradata.Open(options)
}

// warnings returns what the lookups carried on past.
func (hs *hierarchies) warnings() (diags hcl.Diagnostics) {
	for key, h := range hs.opened {
		if h.diags != nil {
			continue
		}
		warnings := h.Warnings()
		if key == (hierarchyKey{offline: hs.options.Offline}) {
			warnings = append(warnings, h.CheckScope()...)
		}
		for _, warning := range warnings {
			d := hieraError(warning)[0]
			d.Severity = hcl.DiagWarning
			diags = append(diags, d)
		}
	}
	return diags
}

// hieraError has no place unless err names one.
func hieraError(err error) hcl.Diagnostics {
	if refusal, ok := errors.AsType[*doubt.Error](err); ok {
		return diag.About("", eval.Refuse(refusal, syntax.Pos{}))
	}
	if _, placed := errors.AsType[*input.Error](err); placed {
		return diag.About("", syntax.Pos{}.FromError(err))
	}
	return diag.About("hiera", syntax.Pos{}.FromError(err))
}

func posOf(origin hieradata.Origin) syntax.Pos {
	return syntax.Pos{File: origin.File, Line: origin.Line}
}

// lookup returns the value of key, or else fallback. Its errors have no place
// unless they are in a data file.
func (h *hierarchy) lookup(key string, fallback *cty.Value, merge cty.Value) (cty.Value, hcl.Diagnostics) {
	found, diags := h.find(key, merge)
	switch {
	case diags != nil:
		return cty.DynamicVal, diags
	case found.Found:
		return found.Marked, nil
	case fallback != nil:
		return *fallback, nil
	}
	searched := "No data file was searched; is there a hiera.yaml?"
	if len(found.Searched) > 0 {
		searched = "Searched: " + strings.Join(found.Searched, ", ") + "."
	}
	return cty.DynamicVal, diag.Absent("key", syntax.Pos{}.Error(fmt.Sprintf("the Hiera key %q is not found", key), searched+" Add the key, or give the lookup a default."))
}

func (h *hierarchy) find(key string, merge cty.Value) (hieradata.Result, hcl.Diagnostics) {
	if found, ok := h.answers[key]; h.diags != nil || ok && merge.IsNull() {
		return found, h.diags
	}
	if merge.ContainsMarked() || !merge.IsWhollyKnown() {
		return hieradata.Result{}, hieraError(errors.New("a merge strategy cannot be a secret"))
	}
	strategy, err := hieradata.ParseMerge(merge)
	if err != nil {
		return hieradata.Result{}, hieraError(err)
	}
	found, err := h.Lookup(key, strategy)
	if err != nil {
		return found, hieraError(err)
	}
	h.inputs.addHieraKey(key, found.Found)
	if _, refusal := doubt.Open(found.Marked); !found.Found && refusal != nil {
		return found, hieraError(refusal) // the key may be in what was lost
	}
	if merge.IsNull() {
		h.answers[key] = found
	}
	return found, nil
}

// agentKey looks up one of the keys that steer the agent itself.
func (h *hierarchy) agentKey(key string) (hieradata.Result, hcl.Diagnostics) {
	found, diags := h.find(key, cty.NullVal(cty.String))
	if diags == nil {
		_, diags = checkMisread(found.Marked, syntax.Pos{})
	}
	return found, diags
}
