// Package kmod is the kernel_module kind: it keeps a module loaded or blocked, now and at boot.
package kmod

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/worklist"
)

// Kind returns the kernel_module kind.
func Kind() *step.Kind {
	return &step.Kind{
		Name:        "kernel_module",
		Doc:         "Keeps a kernel module loaded or blocked, now and at boot.",
		New:         func() step.Declared { return new(Module) },
		MovesUp:     true,
		Indivisible: true,
		Prune: func(orphan step.Orphan) step.Step {
			return &Module{Name: orphan.Thing.Name, Absent: true, adopted: !orphan.Created}
		},
		Rollback: step.Rollback{Policy: step.Reverts, Revert: revert},
	}
}

// Module keeps a kernel module loaded or blocked.
type Module struct {
	Name    string   `hpt:"name,required,public" doc:"Name of the module, such as br_netfilter."`
	Options []string `hpt:"options,public" doc:"Its parameters, each as name=value."`
	Blocked bool     `hpt:"blocked" doc:"Unload the module, and keep it from being loaded."`
	Absent  bool     `hpt:"absent" doc:"Unload the module and stop loading it at boot; with blocked, only lift the block."`

	// adopted marks the pruning of a module that the agent did not load, and so leaves loaded.
	adopted bool
}

var _ step.Validator = (*Module)(nil)

// Validate refuses what modprobe.d would read as something else.
func (m *Module) Validate() error {
	var refuse step.Refusals
	refuse.If(!isName(m.Name), "name", "a module's name is letters, digits, _ and -, such as br_netfilter")
	for _, option := range m.options() {
		name, value, _ := strings.Cut(option, "=")
		isSyntax := func(r rune) bool { return unicode.IsControl(r) || strings.ContainsRune(`"'\`, r) }
		refuse.If(!isName(name) || strings.ContainsFunc(value, isSyntax), "options", fmt.Sprintf("%q is not name=value, without quotes or a backslash", option))
	}
	refuse.If(m.Blocked && len(m.Options) > 0, "options", "a blocked module is never loaded; drop one of the two")
	return refuse.Err()
}

func isName(name string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	return name != "" && name[0] != '-' && strings.Trim(name, allowed) == ""
}

func (m *Module) module() module { return module(normalize(m.Name)) }

func (m *Module) options() []string { return strings.Fields(strings.Join(m.Options, " ")) }

func (m module) loadFile() string { return "/etc/modules-load.d/hpt-" + string(m) + ".conf" }

// confFile sorts last, since a later option overrides an earlier one.
func (m module) confFile() string { return "/etc/modprobe.d/zz-hpt-" + string(m) + ".conf" }

// Footprint claims the module and its two files.
func (m *Module) Footprint() step.Footprint {
	files := step.Paths(m.module().loadFile(), m.module().confFile())
	return step.Footprint{Claims: append([]step.Thing{{Type: step.ModuleThing, Name: string(m.module())}}, files...), Fills: files}
}

// Check compares the running kernel and the files.
func (m *Module) Check(_ context.Context, host *step.Host, turn step.Turn) (step.Change, error) {
	c := &check{List: worklist.List{Host: host}, module: m.module()}
	var err error
	if c.state, err = c.module.state(host); err != nil {
		return step.Change{}, err
	}
	action := step.Update
	switch {
	case m.Absent:
		action, err = step.Remove, c.remove(!m.adopted && !m.Blocked)
	case m.Blocked:
		err = c.block()
	case c.state == unloaded:
		action, err = c.load(m.options())
	default:
		err = c.adjust(m.options())
	}
	if err != nil || len(c.Diffs) == 0 {
		return step.Change{}, err
	}
	return c.Change(action, worklist.Encode(c.undo)), nil
}

// A check gathers the work for one module.
type check struct {
	worklist.List
	module module
	state  state
	undo   undoRecord
}

func (c *check) files(load, conf string) error {
	return errors.Join(c.FileAt(c.module.confFile(), conf), c.FileAt(c.module.loadFile(), load))
}

func (c *check) optionsLine(options []string) string {
	if len(options) == 0 {
		return ""
	}
	return fmt.Sprintf("options %s %s\n", c.module, strings.Join(options, " "))
}

func (c *check) remove(unload bool) error {
	if unload {
		c.unload()
	}
	return c.files("", "")
}

// block needs both lines: blacklist covers the module's aliases, and install its name.
func (c *check) block() error {
	if c.state == builtIn {
		return fmt.Errorf("cannot block %s: it is built into this kernel; leave the step out here with when", c.module)
	}
	err := c.files("", fmt.Sprintf("blacklist %[1]s\ninstall %[1]s /bin/false\n", c.module))
	if isNew := len(c.Diffs) > 0; isNew && c.state == loaded {
		if what := rootFolder("").neededAtBoot(c.module); what != "" {
			return fmt.Errorf("cannot block %s: the next boot needs it for %s; leave the step out here with when, or write modprobe.d with a file step if that is meant", c.module, what)
		}
	}
	c.unload()
	return err
}

func (c *check) unload() {
	if c.state != loaded {
		return
	}
	if user := c.module.user(); user != "" {
		c.Host.Warn(fmt.Sprintf("%s stays loaded until the next boot: %s uses it", c.module, user))
		return
	}
	c.undo.WasLoaded = new(true)
	c.Add(step.Diff{Field: "loaded", From: "true", To: "false"}, func(ctx context.Context) error { return c.module.unload(ctx, c.Host) })
}

// load has modprobe read the options from their file, as a boot will, and takes that
// file back if the module does not load.
func (c *check) load(options []string) (step.Action, error) {
	if err := c.module.checkInstalled(); err != nil {
		return "", err
	}
	conf, confErr := c.Host.ReadTextFile(c.module.confFile())
	list, listErr := c.Host.ReadTextFile(c.module.loadFile())
	if err := errors.Join(confErr, listErr); err != nil {
		return "", err
	}
	c.undo.WasLoaded = new(false)
	c.First(func(ctx context.Context) error { return c.module.checkOptions(ctx, c.Host, options) })
	c.File(conf, c.optionsLine(options))
	c.Add(step.Diff{Field: "loaded", From: "false", To: "true"}, func(ctx context.Context) error {
		err := c.module.load(ctx, c.Host)
		if err != nil && string(conf.Data) != c.optionsLine(options) {
			return errors.Join(err, worklist.Put(c.Host, conf.Path, string(conf.Data)))
		}
		return err
	})
	c.File(list, string(c.module)+"\n")
	if list.Info == nil {
		return step.Create, nil
	}
	return step.Update, nil
}

// adjust never reloads a module to change a parameter, since its devices would go with it.
func (c *check) adjust(options []string) error {
	if c.state == loaded {
		c.First(func(ctx context.Context) error { return c.module.checkOptions(ctx, c.Host, options) })
	}
	wanted := map[string]string{}
	for _, option := range options {
		name, value, hasValue := strings.Cut(option, "=")
		if !hasValue {
			value = "Y"
		}
		wanted[normalize(name)] = value
	}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		if err := c.setParameter(name, wanted[name]); err != nil {
			return err
		}
	}
	return c.files(string(c.module)+"\n", c.optionsLine(options))
}

func (c *check) setParameter(name, value string) error {
	p, isShown := c.module.parameter(name)
	switch {
	case isShown && p.holds(value):
	case isShown && p.writable:
		if c.undo.Parameters == nil {
			c.undo.Parameters = map[string]string{}
		}
		c.undo.Parameters[name] = p.value
		c.Add(step.Diff{Field: name, From: p.value, To: value}, func(context.Context) error { return c.module.setParameter(name, value) })
	case c.state == builtIn:
		return fmt.Errorf("cannot set %[2]s: %[1]s is built into this kernel; put %[1]s.%[2]s=%[3]s on the kernel's command line", c.module, name, value)
	case isShown:
		c.Host.Warn(fmt.Sprintf("%s stays %s until the next boot: the kernel takes it only as it loads %s", name, p.value, c.module))
	}
	return nil
}

// An undoRecord holds the earlier values of what a change did to the running kernel.
type undoRecord struct {
	WasLoaded  *bool             `json:"was_loaded,omitempty"`
	Parameters map[string]string `json:"parameters,omitempty"`
}

func revert(thing step.Thing, records []string) step.Reversal {
	r := restoration{module: module(thing.Name), was: undoRecord{Parameters: map[string]string{}}}
	for _, text := range slices.Backward(records) {
		record := worklist.Decode[undoRecord](text)
		maps.Copy(r.was.Parameters, record.Parameters)
		if record.WasLoaded != nil {
			r.was.WasLoaded = record.WasLoaded
		}
	}
	// Last first, so that a module goes before those that it uses.
	if r.was.WasLoaded != nil && !*r.was.WasLoaded {
		return step.Reversal{Before: r}
	}
	return step.Reversal{After: r}
}

// A restoration puts the running kernel back.
type restoration struct {
	module module
	was    undoRecord
}

func (r restoration) Check(_ context.Context, host *step.Host, _ step.Turn) (step.Change, error) {
	c := &check{List: worklist.List{Host: host}, module: r.module}
	var err error
	if c.state, err = r.module.state(host); err != nil {
		return step.Change{}, err
	}
	switch was := r.was.WasLoaded; {
	case was != nil && !*was && c.state == loaded && r.module.user() != "":
		err = fmt.Errorf("it stays loaded until the next boot: %s uses it", r.module.user())
	case was != nil && !*was:
		c.unload()
	case was != nil && c.state == unloaded:
		c.Add(step.Diff{Field: "loaded"}, func(ctx context.Context) error { return r.module.load(ctx, host) })
	default:
		for name, value := range r.was.Parameters {
			err = errors.Join(err, c.setParameter(name, value))
		}
	}
	return c.Change(step.Update, ""), err
}
