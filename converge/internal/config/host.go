package config

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/diag"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/schema"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/secret"
)

func (x *interpreter) offline() bool { return x.options.Offline && !x.frame.online }

// Hiera implements funcs.Host.
func (x *interpreter) Hiera(key string, fallback *cty.Value, merge cty.Value) (cty.Value, error) {
	x.frame.used.add(uses{keys: []string{key}})
	h := x.hiera.main(x.offline())
	value, diags := h.lookup(key, fallback, merge)
	if x.options.Explain && diags == nil {
		if found := h.datum(key, merge); found != nil {
			x.frame.used.add(uses{data: []*datum{found}})
		}
	}
	return value, asError(diags)
}

func asError(diags hcl.Diagnostics) error {
	if diags.HasErrors() {
		return diags
	}
	return nil
}

// Env implements funcs.Host.
func (x *interpreter) Env(name string) (cty.Value, error) {
	if x.offline() && x.options.Fingerprints {
		return secret.Mark(cty.StringVal("secret " + name)), nil
	} else if x.offline() {
		return secret.Mark(cty.UnknownVal(cty.String)), nil
	}
	text, ok := x.options.LookupEnv(name)
	if !ok {
		return cty.NilVal, diag.Absent("env", syntax.Pos{}.Error(fmt.Sprintf("the environment variable %s is not set", name),
			"Set it in the file env beside the agent config, or use env_optional() for a value that is no secret."))
	}
	x.options.Secrets.Add(text)
	return secret.Mark(schema.StringOf(text)), nil
}

// OptionalEnv implements funcs.Host.
func (x *interpreter) OptionalEnv(name string) (cty.Value, error) {
	text, _ := x.options.LookupEnv(name)
	return schema.StringOf(text), nil
}

// locate resolves a reference, and reports whether this compile may read it.
func (x *interpreter) locate(text string) (ref content.Ref, readable bool, err error) {
	if ref, err = x.options.Content.Resolve(x.frame.from, text); err == nil {
		err = x.options.Content.Validate(ref)
	}
	return ref, !x.offline() || comesWithConfig(ref, text), err
}

// File implements funcs.Host.
func (x *interpreter) File(text string) (cty.Value, error) {
	ref, readable, err := x.locate(text)
	if err != nil {
		return cty.UnknownVal(cty.String), err
	}
	if !readable {
		x.earlyReads.addRead(ref, x.frame.at)
		return cty.UnknownVal(cty.String), nil
	}
	r, ok := x.cached.texts[ref]
	if !ok {
		data, diags := x.files.readText(ref, syntax.Pos{})
		r = result{value: schema.StringOf(string(data)), diags: adviseOnOrder(diags, ref, text)}
		r.private = diags == nil && x.files.isPrivate(ref)
		x.cached.texts[ref] = r
	}
	x.frame.used.add(r.uses)
	return r.value, asError(r.diags)
}

// adviseOnOrder explains a missing file on the host, which a step may be meant to make.
func adviseOnOrder(diags hcl.Diagnostics, ref content.Ref, text string) hcl.Diagnostics {
	if diags != nil && !diag.NoteOf(diags[0]).Hard && ref.Origin == content.Host && !comesWithConfig(ref, text) {
		diags[0].Detail = readsBeforeSteps + " Otherwise check the path."
	}
	return diags
}

// FileExists implements funcs.Host.
func (x *interpreter) FileExists(text string) (cty.Value, error) {
	ref, readable, err := x.locate(text)
	if err != nil || !readable {
		x.earlyReads.tested = append(x.earlyReads.tested, ref.Path)
		return cty.UnknownVal(cty.Bool), err
	}
	info, err := x.files.stat(ref)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return cty.NilVal, x.files.unreadable(ref, err, syntax.Pos{})
	}
	return cty.BoolVal(err == nil && !info.IsDir), nil
}

// FileSet implements funcs.Host.
func (x *interpreter) FileSet(text, pattern string) (cty.Value, error) {
	folder, readable, err := x.locate(text)
	if err != nil || !readable {
		return cty.UnknownVal(cty.Set(cty.String)), err
	}
	glob, err := folder.Join(pattern)
	if err != nil {
		return cty.NilVal, err
	}
	matches, err := x.files.glob(glob)
	if err != nil {
		return cty.NilVal, diag.About("read", syntax.Pos{}.FromError(err))
	}
	if len(matches) == 0 {
		return cty.SetValEmpty(cty.String), nil
	}
	names := make([]cty.Value, len(matches))
	for i, match := range matches {
		names[i] = schema.StringOf(strings.TrimPrefix(match.Path, strings.TrimSuffix(folder.Path, "/")+"/"))
	}
	return cty.SetVal(names), nil
}
