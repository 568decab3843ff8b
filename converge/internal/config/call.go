package config

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/eval"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/schema"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/suggest"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/input"
)

type moduleBlock struct {
	Source    string    `hpt:"source,required,public"`
	When      bool      `hpt:"when,public"`
	Count     int       `hpt:"count,public"`
	ForEach   cty.Value `hpt:"for_each"`
	DependsOn []string  `hpt:"depends_on,public"`
}

// A call is a module block. Its lazy result says only whether it could be expanded.
type call struct {
	*declaration
	lazy
	ref               content.Ref
	repeated, counted bool
	// instances are those that are switched on.
	instances []*module
	byIndex   map[string]*module
}

func (k *call) address() string { return k.module.prefix + k.title() }

func (c *compiler) declareCall(m *module, b *body) {
	if first := m.calls[b.Labels[0]]; first != nil {
		c.declaredTwice(b.title(), first.Pos, b.Pos)
		return
	}
	k := &call{declaration: m.append(b), byIndex: map[string]*module{}}
	k.call, k.name = k, k.address
	m.calls[b.Labels[0]] = k
}

// instantiate loads the instances of a call, once.
func (c *compiler) instantiate(k *call, at syntax.Pos) result {
	return c.once(&k.lazy, at, func() result {
		r := c.repeat(k.body, k.module)
		k.repeated, k.counted = r.repeated, r.counted
		if k.flawed {
			r.diags = silently(k.Error("cannot use "+k.address(), ""))
		}
		for _, each := range r.instances {
			when := c.when(&part{body: k.body, module: k.module, each: each})
			switch {
			case isOff(when):
				c.excused.add(k.address()+each.index(), true)
				c.spare(k.module, k.Attributes)
				if each == nil {
					return result{}
				}
			case r.diags != nil:
				return failure(r.diags)
			case when.failed():
				return when
			case c.spend(&c.spent.modules, 1, k.Pos):
				if diags := c.loadInstance(k, each, slices.Concat(r.steps, when.steps)); diags != nil {
					return failure(diags)
				}
			}
		}
		return result{}
	})
}

func (c *compiler) loadInstance(k *call, each *instance, after []*node) hcl.Diagnostics {
	s, _ := k.setting("source")
	files, diags := c.moduleFiles(k, s, each)
	if diags != nil {
		return diags
	}
	m := c.newModule(k.address()+each.index()+".", k)
	m.each, m.after = each, after
	for _, file := range files {
		c.load(m, file, s.Pos, nil)
	}
	c.checkArguments(m)
	k.instances, k.byIndex[each.index()] = append(k.instances, m), m
	return nil
}

func (c *compiler) moduleFiles(k *call, s setting, each *instance) ([]content.Ref, hcl.Diagnostics) {
	r := c.read(s, k.frame(k.module, each), k.title)
	if r.failed() {
		return nil, r.diags
	}
	if r.value.IsNull() || !r.value.IsKnown() {
		return nil, s.invalid(k.title(), "it has no value here", "Name a file or a folder.")
	}
	var err error
	if k.ref, err = c.Content.Resolve(k.source.ref, schema.Text(r.value)); err != nil {
		return nil, s.invalid(k.title(), err.Error(), "")
	}
	if diags := c.checkRecursion(k, s); diags != nil {
		return nil, diags
	}
	if files, ok := c.folders[k.ref]; ok {
		return files, nil
	}
	if !c.connect(k.ref) {
		return nil, silently(s.Error("cannot reach "+k.ref.String(), ""))
	}
	files, err := c.listModule(k.ref)
	if err != nil {
		return nil, c.unreadable(k.ref, err, s.Pos)
	}
	if len(files) == 0 {
		return nil, s.invalid(k.title(), c.nameOf(k.ref)+" holds no config", "Put .hcl or .toml files in the folder, or name one file.")
	}
	c.folders[k.ref] = files
	return files, nil
}

func (c *compiler) checkRecursion(k *call, s setting) hcl.Diagnostics {
	chain := []string{c.nameOf(k.ref)}
	for outer := k.module.call; outer != nil; outer = outer.module.call {
		chain = append(chain, c.nameOf(outer.ref))
		if c.sameFile(outer.ref, k.ref) {
			slices.Reverse(chain)
			return about("cycle", s.Error("modules form a cycle: "+strings.Join(chain, " -> "), "A module cannot call itself."))
		}
	}
	if len(chain) > input.MaxDepth {
		return s.Error(fmt.Sprintf("modules nest deeper than the limit of %d", input.MaxDepth), "Flatten them.")
	}
	return nil
}

// listModule returns a file itself, or the configs of a folder. TOML counts only
// in a folder without HCL, since there it is more likely content for a step.
func (c *compiler) listModule(ref content.Ref) ([]content.Ref, error) {
	info, err := c.Content.Stat(c.ctx, ref)
	if err != nil || !info.IsDir {
		return []content.Ref{ref}, err
	}
	var files []content.Ref
	for _, pattern := range []string{"*.{hcl,tf,hcl.json,tf.json}", "*.toml"} {
		if len(files) == 0 && err == nil {
			files, err = c.Content.Glob(c.ctx, content.Ref{Origin: ref.Origin, Path: path.Join(ref.Path, pattern)})
		}
	}
	return slices.DeleteFunc(files, func(file content.Ref) bool { return strings.HasPrefix(path.Base(file.Path), ".") }), err
}

// resolveModule resolves module.NAME, its instances and its outputs.
func (c *compiler) resolveModule(ref eval.Reference) (result, int) {
	m, name := c.frame.module, ref.Keys[0].Text
	k := m.calls[name]
	if k == nil {
		advice := suggest.Among(name, slices.Sorted(maps.Keys(m.calls)))
		return failure(c.undeclared(m.prefix+"module."+name, ref.At.Error(fmt.Sprintf("module.%s is not declared", name), advice))), 0
	}
	if r := c.instantiate(k, ref.At); r.failed() {
		return r, 0
	}
	index, used := "", 1
	if k.repeated && len(ref.Keys) > 1 {
		index, used = ref.Keys[1].Index(), 2
	}
	if rest := ref.Keys[used:]; ref.AsAddress && len(rest) != 1 && (len(rest) == 0 || c.kinds.byName[rest[0].Text] != nil || rest[0].Text == "module") {
		return result{value: cty.StringVal(k.title() + index + addressOf(rest))}, len(ref.Keys)
	}
	switch inner := k.byIndex[index]; {
	case k.repeated && used == 1:
		return c.callValue(k, ref.At), used
	case inner == nil:
		return failure(absent("off", ref.At.Error(k.title()+index+" is switched off or has no such instance", "Give the value a default with try(..., DEFAULT)."))), 0
	case len(ref.Keys) == used:
		return c.outputsOf(inner, ref.At), used
	default:
		return c.definition(inner, "output.", ref.Keys[used].Text, ref.At), used + 1
	}
}

// addressOf returns the rest of an address, from the keys after a module's.
func addressOf(keys []eval.Key) string {
	var address strings.Builder
	named := 0
	for _, key := range keys {
		if named == 2 && (key.Text != "module" || key.IsNumber) {
			address.WriteString(key.Index())
			named = 0
			continue
		}
		address.WriteString("." + key.Text)
		if named = named%2 + 1; strings.HasSuffix(address.String(), ".module."+key.Text) {
			named = 0
		}
	}
	return address.String()
}

func (c *compiler) callValue(k *call, at syntax.Pos) result {
	var r result
	var instances []*instance
	var values []cty.Value
	for _, inner := range k.instances {
		outputs := c.outputsOf(inner, at)
		r.absorb(outputs)
		instances, values = append(instances, inner.each), append(values, outputs.value)
	}
	r.value = collect(k.counted, instances, values)
	return r
}
