package converge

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

	"github.com/hpt-agent/hpt-agent/hieradata"
	"github.com/hpt-agent/hpt-agent/internal/bucket"
	"github.com/hpt-agent/hpt-agent/internal/doubt"
)

// A savedHost is a file or a report that holds a host's facts.
type savedHost struct {
	name string
	// read parses it, which is left to the caller since a fleet's facts are large.
	read func() (cty.Value, error)
}

func (h savedHost) scope(shared map[string]cty.Value) (hieradata.Scope, error) {
	saved, err := h.read()
	if err != nil {
		return hieradata.Scope{}, fmt.Errorf("cannot read a saved host: %w", err)
	}
	return savedScope(saved, shared), nil
}

// savedScope reads a saved host: its facts, or an object with its "facts" and
// perhaps its "scope" and "host".
func savedScope(saved cty.Value, shared map[string]cty.Value) hieradata.Scope {
	fields := saved.AsValueMap()
	for _, name := range []string{"facts", "scope", "host"} {
		if field, ok := fields[name]; ok {
			fields[name], _ = doubt.Split(field)
		}
	}
	if facts, ok := fields["facts"]; !ok || !facts.Type().IsObjectType() {
		return hieradata.Scope{Facts: saved, Vars: shared}
	}
	scope := hieradata.Scope{Facts: fields["facts"], Vars: shared}
	if own, ok := fields["scope"]; ok && own.Type().IsObjectType() {
		scope.Vars = own.AsValueMap()
	}
	if host, ok := fields["host"]; ok && host.Type() == cty.String && !host.IsNull() {
		scope.Host = host.AsString()
	}
	return scope
}

// savedHosts lists the hosts in a folder or a report bucket, by name.
func (j *job) savedHosts(ctx context.Context, where string) ([]savedHost, error) {
	if bucket.IsURL(where) {
		return j.reportedHosts(ctx, where)
	}
	entries, err := os.ReadDir(where)
	if err != nil {
		return nil, fmt.Errorf("cannot read the saved hosts: %w", err)
	}
	var hosts []savedHost
	for _, entry := range entries {
		extension := filepath.Ext(entry.Name())
		if entry.Name()[0] != '.' && slices.Contains([]string{".json", ".yaml", ".yml", ".toml"}, extension) {
			read := func() (cty.Value, error) { return readObject(filepath.Join(where, entry.Name())) }
			hosts = append(hosts, savedHost{strings.TrimSuffix(entry.Name(), extension), read})
		}
	}
	if len(hosts) == 0 {
		return nil, fmt.Errorf("%s holds no saved host; write one with \"hpt-agent facts --json > %s\"", where, filepath.Join(where, "NAME.json"))
	}
	return hosts, nil
}

func (j *job) reportedHosts(ctx context.Context, url string) ([]savedHost, error) {
	reader, err := j.openReports(url)
	if err != nil {
		return nil, err
	}
	reports, err := reader.read(ctx)
	if err != nil {
		return nil, err
	}
	var hosts []savedHost
	for _, stored := range reports {
		report := stored.Report
		switch {
		case stored.Fault != "":
			return nil, errors.New(stored.Fault + `; if the host is gone, run "hpt-agent fleet forget"`)
		case len(report.Facts) == 0:
			j.warn(report.Host + " is left out, since it has reported no facts")
		default:
			hosts = append(hosts, savedHost{report.Host, func() (cty.Value, error) {
				text, err := json.Marshal(report)
				if err != nil {
					return cty.NilVal, err
				}
				return hieradata.ParseFacts(stored.Key, text)
			}})
		}
	}
	if len(hosts) == 0 {
		return nil, fmt.Errorf("no host has reported its facts to %s; set bucket under [report] on the hosts", url)
	}
	return hosts, nil
}
