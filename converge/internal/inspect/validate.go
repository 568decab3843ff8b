// Package inspect holds the commands that show what a config, Hiera or the facts come
// to: validate, render, lookup and facts. None takes the lock or changes anything.
package inspect

import (
	"context"
	"fmt"

	"github.com/hpt-agent/hpt-agent/converge/internal/config"
	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/converge/internal/fleet"
	"github.com/hpt-agent/hpt-agent/converge/internal/revision"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
)

// A Validation says whether configs compile.
type Validation struct {
	Valid bool `json:"valid"`
	// Error is what kept them from being compiled at all.
	Error string `json:"error"`
	// Steps counts the steps; for saved hosts, those of all the hosts together.
	Steps       int                 `json:"step_count"`
	Diagnostics []config.Diagnostic `json:"diagnostics"`
	// Hosts has an entry for each saved host.
	Hosts    []HostValidation `json:"hosts,omitempty"`
	Warnings []string         `json:"warnings,omitempty"`
	// Unjudged are the parts of a valid repository that no compile has reached.
	Unjudged []config.Unjudged `json:"unjudged,omitempty"`

	// compiledFiles holds the names of the files that a compile has read without an error.
	compiledFiles map[string]bool
}

// A HostValidation says whether configs compile for one saved host.
type HostValidation struct {
	// Host is the name of the host's file, less its extension.
	Host        string              `json:"host"`
	Valid       bool                `json:"valid"`
	Diagnostics []config.Diagnostic `json:"diagnostics"`
}

// ValidateOptions say which hosts to compile for. The zero value is for this one.
type ValidateOptions struct {
	// Hosts is a folder with one facts file or report for each host, or a report bucket.
	Hosts string
	// Endpoint and Region, if set, replace those of the agent config's [s3].
	Endpoint, Region string
}

// Validate compiles config files or one repository, with no keys and no
// secrets. With no paths it reads the --source if there is one, and else the working
// directory.
func Validate(ctx context.Context, agent runenv.Options, paths []string, options ValidateOptions) *Validation {
	v := &Validation{Valid: true, Diagnostics: []config.Diagnostic{}, compiledFiles: map[string]bool{}}
	env, err := runenv.Open(agent)
	if err == nil {
		defer env.Close()
		fleet.UseEndpoint(env, options.Endpoint, options.Region)
		err = v.compile(ctx, env, paths, options.Hosts)
		v.Warnings = env.Warnings()
	}
	if err != nil {
		v.Valid, v.Error = false, err.Error()
	}
	return v
}

func (v *Validation) compile(ctx context.Context, env *runenv.Env, paths []string, hostsDir string) error {
	tree, err := treeToValidate(ctx, env, paths)
	if err != nil {
		return err
	}
	own, err := env.ReadScope(ctx)
	if err != nil {
		return err
	}
	if hostsDir == "" {
		compiled := env.Compile(ctx, tree, own, runenv.ToShow)
		if v.add(compiled); !compiled.Abandoned {
			v.survey(ctx, env, tree, own)
		}
		return nil
	}
	hosts, err := fleet.SavedHosts(ctx, env, hostsDir)
	if err != nil {
		return err
	}
	for _, host := range hosts {
		scope, err := host.Scope(own.Vars)
		if err != nil {
			return err
		}
		compiled := env.Compile(ctx, tree, scope, runenv.ToShow)
		v.add(compiled)
		v.Hosts = append(v.Hosts, HostValidation{host.Name, compiled.Desired != nil, append([]config.Diagnostic{}, compiled.Diagnostics...)})
		if compiled.Abandoned {
			return fmt.Errorf("the compile for %s did not end, so the hosts after it were not checked", host.Name)
		}
	}
	v.survey(ctx, env, tree, own)
	return nil
}

func treeToValidate(ctx context.Context, env *runenv.Env, paths []string) (runenv.Tree, error) {
	switch {
	case len(paths) > 0:
		return env.LocalTree(paths)
	case env.Options.Source != "":
		return revision.PeekSource(env).Pull(ctx)
	}
	return env.LocalTree([]string{"."})
}

func (v *Validation) add(compiled runenv.Compiled) {
	if compiled.Desired == nil {
		v.Valid = false
	} else {
		v.Steps += len(compiled.Desired.Steps)
		for _, file := range compiled.Desired.Inputs.Files {
			if file.Access == desired.Text && file.Answer != "" {
				v.compiledFiles[file.Ref.String()] = true
			}
		}
	}
	v.Diagnostics = runenv.AddDiagnostics(v.Diagnostics, compiled.Diagnostics)
}
