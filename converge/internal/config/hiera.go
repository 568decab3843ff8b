package config

import (
	"errors"
	"fmt"
	"os"
	"path"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/eval"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
	"github.com/hpt-agent/hpt-agent/hieradata"
	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/doubt"
	"github.com/hpt-agent/hpt-agent/internal/input"
)

// A hierarchy is one hiera.yaml opened for one scope, or the reason why not.
type hierarchy struct {
	*hieradata.Hiera
	diags hcl.Diagnostics
	// answers holds the lookups that name no merge.
	answers map[string]hieradata.Result
}

type hierarchyKey struct {
	// config is zero for the repository's own hiera.yaml, which may be missing.
	config  content.Ref
	scope   string
	offline bool
}

func (c *compiler) mainHierarchy(offline bool) *hierarchy {
	return c.hierarchy(content.Ref{}, nil, offline)
}

func (c *compiler) hierarchy(config content.Ref, replace map[string]cty.Value, offline bool) *hierarchy {
	key := hierarchyKey{config: config, offline: offline}
	if len(replace) > 0 {
		key.scope = cty.ObjectVal(replace).GoString()
	}
	if h := c.hierarchies[key]; h != nil {
		return h
	}
	options := hieradata.Options{FS: c.Content.Repo, Config: config.Path, Scope: c.Scope, Keys: c.Keys, Offline: offline, Fingerprints: c.Fingerprints, OnSecret: c.Secrets.Add}
	options.Scope.Replace, options.Strict = replace, true
	if len(c.Files) > 0 {
		options.Dir = path.Dir(c.hostRef(c.Files[0]).Path)
	}
	if config.Origin == content.Host {
		options.Dir, options.Config = path.Dir(config.Path), path.Base(config.Path)
		options.FS = os.DirFS(options.Dir)
	} else if config.Origin == "" && c.inRepo("hiera.yaml") {
		options.Config = "hiera.yaml"
	}
	h := &hierarchy{answers: map[string]hieradata.Result{}}
	var err error
	if c.earlier != nil && key.config.Origin == "" && offline == c.Offline {
		h.Hiera, err = c.earlier.For(options.Scope)
	} else {
		h.Hiera, err = hieradata.Open(options)
	}
	if err == nil {
		err = h.Doubt()
	}
	if err != nil {
		h.diags = hieraFault(err)
	}
	c.hierarchies[key] = h
	return h
}

// hieraFault has no place unless err names one.
func hieraFault(err error) hcl.Diagnostics {
	if refusal, ok := errors.AsType[*doubt.Error](err); ok {
		return about("", eval.Refuse(refusal, syntax.Pos{}))
	}
	if _, placed := errors.AsType[*input.Error](err); placed {
		return about("", syntax.Pos{}.FromError(err))
	}
	return about("hiera", syntax.Pos{}.FromError(err))
}

func posOf(origin hieradata.Origin) syntax.Pos {
	return syntax.Pos{File: origin.File, Line: origin.Line}
}

// lookup returns the value of key, or else fallback. Its errors have no place
// unless a data file is at fault.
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
	return cty.DynamicVal, absent("key", syntax.Pos{}.Error(fmt.Sprintf("the Hiera key %q is not found", key), searched+" Add the key, or give the lookup a default."))
}

func (h *hierarchy) find(key string, merge cty.Value) (hieradata.Result, hcl.Diagnostics) {
	if found, ok := h.answers[key]; h.diags != nil || ok && merge.IsNull() {
		return found, h.diags
	}
	if merge.ContainsMarked() || !merge.IsWhollyKnown() {
		return hieradata.Result{}, hieraFault(errors.New("a merge strategy cannot be a secret"))
	}
	strategy, err := hieradata.ParseMerge(merge)
	if err != nil {
		return hieradata.Result{}, hieraFault(err)
	}
	found, err := h.Lookup(key, strategy)
	if err != nil {
		return found, hieraFault(err)
	}
	if _, refusal := doubt.Open(found.Marked); !found.Found && refusal != nil {
		return found, hieraFault(refusal) // the key may be in what was lost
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

// Hiera implements funcs.Host.
func (s scope) Hiera(key string, fallback *cty.Value, merge cty.Value) (cty.Value, error) {
	if s.Explain {
		s.frame.used.add(uses{keys: []string{key}})
	}
	value, diags := s.mainHierarchy(s.offline()).lookup(key, fallback, merge)
	return value, asError(diags)
}

func asError(diags hcl.Diagnostics) error {
	if diags.HasErrors() {
		return diags
	}
	return nil
}

// reportHieraWarnings passes on what the lookups carried on past.
func (c *compiler) reportHieraWarnings() {
	for key, h := range c.hierarchies {
		if h.diags != nil {
			continue
		}
		warnings := h.Warnings()
		if key == (hierarchyKey{offline: c.Offline}) {
			warnings = append(warnings, h.CheckScope()...)
		}
		for _, warning := range warnings {
			diags := hieraFault(warning)
			diags[0].Severity = hcl.DiagWarning
			c.report(diags)
		}
	}
}
