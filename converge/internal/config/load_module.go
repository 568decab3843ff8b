package config

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/diag"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/suggest"
	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/input"
)

// loadModule loads one instance of a call from the file or folder at text.
func (l *loader) loadModule(k *call, each *instance, text string) (*module, hcl.Diagnostics) {
	s, _ := k.setting("source")
	files, diags := l.moduleFiles(k, s, text)
	if diags != nil {
		return nil, diags
	}
	m := l.catalog.newModule(k.address()+each.index()+".", k)
	m.each = each
	for _, file := range files {
		l.load(m, file, s.Pos, nil)
	}
	l.bindDefined(m)
	l.checkArguments(m)
	return m, nil
}

func (l *loader) moduleFiles(k *call, s setting, text string) ([]content.Ref, hcl.Diagnostics) {
	var err error
	if k.ref, err = l.options.Content.Resolve(k.source.ref, text); err != nil {
		return nil, s.invalid(k.title(), err.Error(), "")
	}
	if diags := l.checkRecursion(k, s); diags != nil {
		return nil, diags
	}
	if files, ok := l.cached.modules[k.ref]; ok {
		return files, nil
	}
	if !l.resolvers.connect(k.ref) {
		return nil, diag.Secondary(s.Error("cannot reach "+k.ref.String(), ""))
	}
	files, err := l.listModule(k.ref)
	if err != nil {
		return nil, l.files.unreadable(k.ref, err, s.Pos)
	}
	if len(files) == 0 {
		return nil, s.invalid(k.title(), l.files.nameOf(k.ref)+" holds no config", "Put .hcl or .toml files in the folder, or name one file.")
	}
	l.cached.modules[k.ref] = files
	return files, nil
}

func (l *loader) checkRecursion(k *call, s setting) hcl.Diagnostics {
	chain := []string{l.files.nameOf(k.ref)}
	for outer := k.module.call; outer != nil; outer = outer.module.call {
		chain = append(chain, l.files.nameOf(outer.ref))
		if l.files.sameFile(outer.ref, k.ref) {
			slices.Reverse(chain)
			return diag.About("cycle", s.Error("modules form a cycle: "+strings.Join(chain, " -> "), "A module cannot call itself."))
		}
	}
	if len(chain) > input.MaxDepth {
		return s.Error(fmt.Sprintf("modules nest deeper than the limit of %d", input.MaxDepth), "Flatten them.")
	}
	return nil
}

// listModule returns a file itself, or the configs of a folder. TOML counts only
// in a folder without HCL, since there it is more likely content for a step.
func (l *loader) listModule(ref content.Ref) ([]content.Ref, error) {
	info, err := l.files.stat(ref)
	if err != nil || !info.IsDir {
		return []content.Ref{ref}, err
	}
	var files []content.Ref
	for _, pattern := range []string{"*.{hcl,tf,hcl.json,tf.json}", "*.toml"} {
		if len(files) == 0 && err == nil {
			files, err = l.files.glob(content.Ref{Origin: ref.Origin, Path: path.Join(ref.Path, pattern)})
		}
	}
	return slices.DeleteFunc(files, func(file content.Ref) bool { return strings.HasPrefix(path.Base(file.Path), ".") }), err
}

// checkArguments compares a call with the variables of its module.
func (l *loader) checkArguments(m *module) {
	k, names := m.call, m.names("var.")
	misspelt := map[string]bool{}
	for _, argument := range k.arguments {
		if k.argument(argument.Name) != argument {
			l.diags.Report(argument.Error(fmt.Sprintf("%s is set twice in %s", argument.Name, k.title()), "Remove one."))
		}
		if m.definitions["var."+argument.Name] == nil && !l.diags.SuppressesAll() {
			l.cached.sources.Hide(argument)
			misspelt[suggest.Closest(argument.Name, names)] = true
			l.diags.Report(argument.Error(fmt.Sprintf("unknown variable %q in %s", argument.Name, k.title()), suggest.Among(argument.Name, names)))
		}
	}
	for _, name := range names {
		switch b := m.definitions["var."+name].body; {
		case l.cached.kinds.blocks["module"].Field(name) != nil:
			l.diags.Report(b.Error(fmt.Sprintf("a module cannot have a variable called %q", name), "The module block uses that name itself. Rename the variable."))
		case k.argument(name) == nil && b.index("default") < 0 && !b.hasErrors && !misspelt[name]:
			l.diags.Report(k.Error(fmt.Sprintf("%s needs %s", k.title(), name), fmt.Sprintf("Set it here, or give the variable a default at %s.", b.Pos)))
		}
	}
}
