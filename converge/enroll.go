package converge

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

	"github.com/hpt-agent/hpt-agent/converge/internal/settings"
)

// EnrollOptions are what Enroll writes beside the source, and how it goes about it.
type EnrollOptions struct {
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
	Run *Report `json:"run,omitempty"`
}

// Enroll makes url, at the agent's Ref, the host's source, and hands the host
// to the service. Nothing changes unless the source can be pulled.
func (a *Agent) Enroll(ctx context.Context, url string, options EnrollOptions) (*Enrollment, error) {
	draft, err := a.draftConfig(url, options)
	if err != nil {
		return nil, fmt.Errorf("cannot enroll: %w", err)
	}
	enrolled := &Enrollment{Config: draft.File, Service: NoService}
	absence, err := serviceAbsence(ctx, draft.File, a.StateDir)
	if err == nil {
		err = a.prove(ctx, draft, absence == "", options.Retry, enrolled)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot enroll, and nothing has changed: %w", err)
	}
	if enrolled.Changed, err = draft.Save(); err != nil {
		return nil, fmt.Errorf("cannot enroll: %w", err)
	}

	// From here on, a lost terminal must not leave the host half enrolled.
	steady := context.WithoutCancel(ctx)
	if absence != "" {
		enrolled.Warnings = append(enrolled.Warnings, absence)
	} else if err := enableService(steady); err != nil {
		return nil, err
	}
	if options.Wait {
		// The run is ours, because during boot the service may be waiting for our caller.
		first := Agent{ConfigFile: a.ConfigFile, StateDir: a.StateDir, Version: a.Version, Progress: a.Progress, Notice: a.Notice}
		enrolled.Run = first.RunOnce(ctx)
	}
	if absence == "" {
		if enrolled.Service, err = startService(steady); err != nil {
			return nil, err
		}
	}
	return enrolled, nil
}

func (a *Agent) draftConfig(url string, options EnrollOptions) (*settings.Draft, error) {
	if a.Source != "" || a.ScopeFile != "" || len(a.Vars) > 0 {
		return nil, errors.New("--source, --scope and --var last for one command only; give the URL as the argument, and scope with --set")
	}
	draft, err := settings.NewDraft(a.ConfigFile)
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
	if a.Ref != "" {
		keys["ref"] = a.Ref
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

// prove pulls as the draft says, and fixes the host's name in it. The job holds
// no lock, so it pulls into a scratch folder and leaves the state alone.
func (a *Agent) prove(ctx context.Context, draft *settings.Draft, asService bool, retry time.Duration, enrolled *Enrollment) error {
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
	dir, err := a.stateDir()
	if err != nil {
		return err
	}
	j := a.newJob(loaded, dir)
	defer j.end()
	if err := j.readScope(ctx); err != nil {
		return err
	}
	enrolled.Host, enrolled.Source = j.scope.Hostname(), sourceName(loaded.Source)
	if name, _, _ := strings.Cut(enrolled.Host, "."); loaded.Host == "" && (name == "" || name == "localhost") {
		return fmt.Errorf("the host's name would be fixed as %q; set its hostname first, or pass --option host=NAME", enrolled.Host)
	}
	pulled, err := j.pullWithin(ctx, retry)
	if err != nil && asService {
		err = withUnseenVariables(err, loaded)
	}
	if err != nil {
		return err
	}
	enrolled.Revision = pulled.revision
	return draft.Set("host", enrolled.Host)
}

func (j *job) pullWithin(ctx context.Context, limit time.Duration) (tree, error) {
	deadline := time.Now().Add(limit)
	for pause := time.Second; ; pause = min(2*pause, 30*time.Second) {
		pulled, err := j.pull(ctx)
		if err == nil || time.Until(deadline) <= 0 {
			return pulled, err
		}
		j.notice("Trying again: " + err.Error())
		select {
		case <-ctx.Done():
			return tree{}, err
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
