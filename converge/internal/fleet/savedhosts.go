package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/hieradata"
	"github.com/hpt-agent/hpt-agent/internal/bucket"
)

// A SavedHost is a file or a report that holds a host's facts.
type SavedHost struct {
	Name string
	// read parses it, which is left to the caller since a fleet's facts are large.
	read func() (cty.Value, error)
	// set is --set, which holds for every host.
	set map[string]string
}

// Scope reads the host. shared stands in for a scope that it lacks.
func (h SavedHost) Scope(shared map[string]cty.Value) (hieradata.Scope, error) {
	saved, err := h.read()
	if err != nil {
		return hieradata.Scope{}, fmt.Errorf("cannot read a saved host: %w", err)
	}
	scope := runenv.SavedScope(saved, shared)
	scope.Vars = runenv.WithSet(scope.Vars, h.set)
	return scope, nil
}

// SavedHosts lists the hosts in a folder or a report bucket, by name.
func SavedHosts(ctx context.Context, env *runenv.Env, where string) ([]SavedHost, error) {
	if bucket.IsStoreURL(where) {
		return reportedHosts(ctx, env, where)
	}
	entries, err := os.ReadDir(where)
	if err != nil {
		return nil, fmt.Errorf("cannot read the saved hosts: %w", err)
	}
	var hosts []SavedHost
	for _, entry := range entries {
		extension := filepath.Ext(entry.Name())
		if entry.Name()[0] != '.' && slices.Contains([]string{".json", ".yaml", ".yml", ".toml"}, extension) {
			read := func() (cty.Value, error) { return runenv.ReadObject(filepath.Join(where, entry.Name())) }
			hosts = append(hosts, SavedHost{strings.TrimSuffix(entry.Name(), extension), read, env.Options.Set})
		}
	}
	if len(hosts) == 0 {
		return nil, fmt.Errorf("%s holds no saved host; write one with \"hpt-agent facts --json > %s\"", where, filepath.Join(where, "NAME.json"))
	}
	return hosts, nil
}

func reportedHosts(ctx context.Context, env *runenv.Env, url string) ([]SavedHost, error) {
	reader, err := openReports(env, url)
	if err != nil {
		return nil, err
	}
	reports, err := reader.read(ctx)
	if err != nil {
		return nil, err
	}
	var hosts []SavedHost
	for _, stored := range reports {
		report := stored.Report
		switch {
		case stored.Fault != "":
			return nil, errors.New(stored.Fault + `; if the host is gone, run "hpt-agent fleet forget"`)
		case len(report.Facts) == 0:
			env.Warn(report.Host + " is left out, since it has reported no facts")
		default:
			hosts = append(hosts, SavedHost{report.Host, func() (cty.Value, error) {
				text, err := json.Marshal(report)
				if err != nil {
					return cty.NilVal, err
				}
				return hieradata.ParseFacts(stored.Key, text)
			}, env.Options.Set})
		}
	}
	if len(hosts) == 0 {
		return nil, fmt.Errorf("no host has reported its facts to %s; set bucket under [report] on the hosts", url)
	}
	return hosts, nil
}
