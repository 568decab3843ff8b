// Package enroll writes the agent config for a source that it has tried, and hands the
// host to the packaged service.
package enroll

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/deploy"
	"github.com/hpt-agent/hpt-agent/converge/internal/report"
	"github.com/hpt-agent/hpt-agent/converge/internal/revision"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/converge/internal/settings"
)

// Options are what Enroll writes beside the source, and how it goes about it.
type Options struct {
	// Scope goes into [scope]. Config has any other keys, such as "auth.ssh_key".
	Scope, Config map[string]string
	// Env goes into the env file.
	Env map[string]string
	// Retry is how long to keep trying a source that cannot be pulled.
	Retry time.Duration
	// Wait makes the first run part of the enrollment.
	Wait bool
}

// An Enrollment says what Enroll found and did.
type Enrollment struct {
	Host string `json:"host"`
	// Source has no credentials. Revision is its newest.
	Source   string `json:"source"`
	Revision string `json:"revision"`
	// Config is the path of the agent config. Changed is for it and the env file.
	Config   string       `json:"config"`
	Changed  bool         `json:"changed"`
	Service  ServiceState `json:"service"`
	Warnings []string     `json:"warnings,omitempty"`
	// Run is the first run, if that was waited for.
	Run *report.Report `json:"run,omitempty"`
}

// Enroll makes url, at the agent's Ref, the host's source, and hands the host
// to the service. Nothing changes unless the source can be pulled.
func Enroll(ctx context.Context, agent runenv.Options, url string, options Options) (*Enrollment, error) {
	draft, err := draftConfig(agent, url, options)
	if err != nil {
		return nil, fmt.Errorf("cannot enroll: %w", err)
	}
	enrolled := &Enrollment{Config: draft.File, Service: NoService}
	absence, err := serviceAbsence(ctx, draft.File, agent.StateDir)
	if err == nil {
		err = prove(ctx, agent, draft, absence == "", options.Retry, enrolled)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot enroll, and nothing has changed: %w", err)
	}
	if enrolled.Changed, err = draft.Save(); err != nil {
		return nil, fmt.Errorf("cannot enroll: %w", err)
	}

	// From here on, a lost terminal must not leave the host half enrolled.
	uninterrupted := context.WithoutCancel(ctx)
	if absence != "" {
		enrolled.Warnings = append(enrolled.Warnings, absence)
	} else if err := enableService(uninterrupted); err != nil {
		return nil, err
	}
	if options.Wait {
		// The run is ours, because during boot the service may be waiting for our caller.
		first := runenv.Options{ConfigFile: agent.ConfigFile, StateDir: agent.StateDir, Version: agent.Version, Progress: agent.Progress, Notice: agent.Notice}
		enrolled.Run = deploy.Once(ctx, first, deploy.Enforce)
	}
	if absence == "" {
		if enrolled.Service, err = startService(uninterrupted); err != nil {
			return nil, err
		}
	}
	return enrolled, nil
}

func draftConfig(agent runenv.Options, url string, options Options) (*settings.Draft, error) {
	if agent.Source != "" || agent.ScopeFile != "" || len(agent.Vars) > 0 {
		return nil, errors.New("--source, --scope and --var last for one command only; give the URL as the argument, and scope with --set")
	}
	draft, err := settings.NewDraft(agent.ConfigFile)
	if err != nil {
		return nil, err
	}
	if !strings.Contains(url, ":") { // the config would read it from its own folder
		if url, err = filepath.Abs(url); err != nil {
			return nil, err
		}
	}
	keys := map[string]string{}
	maps.Copy(keys, options.Config)
	for key, value := range options.Scope {
		keys["scope."+key] = value
	}
	keys["source"] = url
	if agent.Ref != "" {
		keys["ref"] = agent.Ref
	}
	var faults []error
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		faults = append(faults, draft.Set(key, keys[key]))
	}
	for _, name := range slices.Sorted(maps.Keys(options.Env)) {
		faults = append(faults, draft.SetEnv(name, options.Env[name]))
	}
	return draft, errors.Join(faults...)
}

// prove pulls as the draft says, and fixes the host's name in it. It holds
// no lock, so it pulls into a scratch folder and leaves the state alone.
func prove(ctx context.Context, agent runenv.Options, draft *settings.Draft, asService bool, retry time.Duration, enrolled *Enrollment) error {
	loaded, err := draft.Settings()
	if err != nil {
		return err
	}
	if asService {
		loaded.Environment = serviceEnvironment
	}
	if err := loaded.CheckEnrollable(); err != nil {
		return err
	}
	dir, err := agent.State()
	if err != nil {
		return err
	}
	env := runenv.New(agent, loaded, dir)
	defer env.Close()
	scope, err := env.ReadScope(ctx)
	if err != nil {
		return err
	}
	source := revision.PeekSource(env)
	enrolled.Host, enrolled.Source = scope.Hostname(), source.Identity().Source
	if name, _, _ := strings.Cut(enrolled.Host, "."); loaded.Host == "" && (name == "" || name == "localhost") {
		return fmt.Errorf("the host's name would be fixed as %q; set its hostname first, or pass --option host=NAME", enrolled.Host)
	}
	pulled, err := pullWithin(ctx, source, retry, agent.Notify)
	if err != nil && asService {
		err = withUnseenVariables(err, loaded)
	}
	if err != nil {
		return err
	}
	enrolled.Revision = pulled.Revision
	if enrolled.Warnings, err = checkRing(pulled, scope); err != nil {
		return err
	}
	enrolled.Warnings = append(enrolled.Warnings, checkScope(pulled, scope)...)
	return draft.Set("host", enrolled.Host)
}

func pullWithin(ctx context.Context, source *revision.Source, limit time.Duration, notify func(string)) (runenv.Tree, error) {
	deadline := time.Now().Add(limit)
	for pause := time.Second; ; pause = min(2*pause, 30*time.Second) {
		pulled, err := source.Pull(ctx)
		if err == nil || time.Until(deadline) <= 0 {
			return pulled, err
		}
		notify("Trying again: " + err.Error())
		select {
		case <-ctx.Done():
			return runenv.Tree{}, err
		case <-time.After(min(pause, time.Until(deadline))):
		}
	}
}

// withUnseenVariables explains why a source that works in this shell would not
// work for the service.
func withUnseenVariables(err error, loaded *settings.Settings) error {
	var unseen []string
	for _, pair := range os.Environ() {
		name, _, _ := strings.Cut(pair, "=")
		prefix, _, _ := strings.Cut(name, "_")
		matters := slices.Contains([]string{"AWS", "MINIO", "DO"}, prefix) || strings.HasSuffix(strings.ToLower(name), "_proxy")
		if matters && loaded.Getenv(name) == "" {
			unseen = append(unseen, name)
		}
	}
	if len(unseen) == 0 {
		return err
	}
	slices.Sort(unseen)
	return fmt.Errorf("%w; the service does not see this shell's variables, so pass those that it needs: --env %s", err, strings.Join(unseen, " --env "))
}
