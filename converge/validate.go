package converge

import "context"

// A Validation says whether configs compile.
type Validation struct {
	Valid bool `json:"valid"`
	// Error is what kept them from being compiled at all.
	Error string `json:"error"`
	// Steps counts the steps; for saved hosts, those of all the hosts together.
	Steps       int          `json:"step_count"`
	Diagnostics []Diagnostic `json:"diagnostics"`
	// Hosts has an entry for each saved host.
	Hosts    []HostValidation `json:"hosts,omitempty"`
	Warnings []string         `json:"warnings,omitempty"`
}

// A HostValidation says whether configs compile for one saved host.
type HostValidation struct {
	// Host is the name of the host's file, less its extension.
	Host        string       `json:"host"`
	Valid       bool         `json:"valid"`
	Diagnostics []Diagnostic `json:"diagnostics"`
}

// Validate compiles config files or one repository, with no keys and no
// secrets. With no paths it reads Source if that is set, and else the working
// directory. If hostsDir is set, it compiles for each host that is saved there
// instead of for this one.
func (a *Agent) Validate(ctx context.Context, paths []string, hostsDir string) *Validation {
	v := &Validation{Valid: true, Diagnostics: []Diagnostic{}}
	if err := a.validate(ctx, paths, hostsDir, v); err != nil {
		v.Valid, v.Error = false, err.Error()
	}
	return v
}

func (a *Agent) validate(ctx context.Context, paths []string, hostsDir string, v *Validation) error {
	j, err := a.begin()
	if err != nil {
		return err
	}
	defer j.end()
	defer func() { v.Warnings = j.warnings }()
	var from tree
	switch {
	case len(paths) > 0:
		from, err = j.localTree(paths)
	case a.Source != "":
		from, err = j.pull(ctx)
	default:
		from, err = j.localTree([]string{"."})
	}
	if err == nil {
		err = j.readScope(ctx)
	}
	if err != nil {
		return err
	}
	if hostsDir == "" {
		v.add(j.compile(ctx, from, toShow))
		return nil
	}
	return j.validateHosts(ctx, from, hostsDir, v)
}

func (v *Validation) add(compiled *compiledTree, diagnostics []Diagnostic) {
	if compiled == nil {
		v.Valid = false
	} else {
		v.Steps += len(compiled.Steps)
	}
	v.Diagnostics = addNew(v.Diagnostics, diagnostics)
}

func (j *job) validateHosts(ctx context.Context, from tree, where string, v *Validation) error {
	hosts, err := j.savedHosts(ctx, where)
	if err != nil {
		return err
	}
	shared := j.scope.Vars
	for _, host := range hosts {
		if j.scope, err = host.scope(shared); err != nil {
			return err
		}
		compiled, diagnostics := j.compile(ctx, from, toShow)
		v.add(compiled, diagnostics)
		v.Hosts = append(v.Hosts, HostValidation{host.name, compiled != nil, append([]Diagnostic{}, diagnostics...)})
	}
	return nil
}
