package preview

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/hpt-agent/hpt-agent/converge/internal/config"
	"github.com/hpt-agent/hpt-agent/converge/internal/engine"
	"github.com/hpt-agent/hpt-agent/converge/internal/fleet"
	"github.com/hpt-agent/hpt-agent/converge/internal/revision"
	"github.com/hpt-agent/hpt-agent/converge/internal/rollout"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/hieradata"
	"github.com/hpt-agent/hpt-agent/internal/secret"
)

const format = 1

// Options say what to compare, and for whom.
type Options struct {
	// Dir is the repository's root in a git checkout; the default is the working
	// directory. With --source, revisions are pulled from there instead.
	Dir string
	// Base and Head are revisions. The default Head is Dir as it is on disk.
	Base, Head string
	// Hosts is a folder with one facts file or report for each host, or a report bucket.
	Hosts string
	// Endpoint and Region, if set, replace those of the agent config's [s3].
	Endpoint, Region string
}

// A Preview says what a revision would change on each host. It holds no secret.
type Preview struct {
	Format int `json:"format"`
	// Base and Head are commits. Head is empty for a working tree.
	Base string `json:"base"`
	Head string `json:"head"`
	// Valid says that Head compiles for every host, and that its rings can work.
	Valid bool   `json:"valid"`
	Error string `json:"error"`
	// Hosts counts them all, and ChangedHosts those with any change.
	Hosts        int `json:"host_count"`
	ChangedHosts int `json:"changed_host_count"`
	// Groups has each distinct change once, under exactly the hosts that have it.
	Groups    []ChangeGroup    `json:"groups"`
	Unchecked []UncheckedGroup `json:"unchecked"`
	// Failures are Head's errors. BaseFailures are those of Base, on hosts for
	// which there is therefore nothing to compare Head with.
	Failures     []FailureGroup `json:"failures"`
	BaseFailures []FailureGroup `json:"base_failures,omitempty"`
	// Diagnostics are the compiler's warnings about Head.
	Diagnostics []config.Diagnostic `json:"diagnostics,omitempty"`
	Warnings    []string            `json:"warnings,omitempty"`
}

type (
	// A ChangeGroup is changes that some hosts share.
	ChangeGroup struct {
		Hosts []string `json:"hosts"`
		Steps []Change `json:"steps"`
	}
	// An UncheckedGroup is what could not be compared for some hosts.
	UncheckedGroup struct {
		Hosts      []string    `json:"hosts"`
		Attributes []Unchecked `json:"attributes"`
	}
	// A FailureGroup is errors that some hosts share.
	FailureGroup struct {
		Hosts       []string            `json:"hosts"`
		Diagnostics []config.Diagnostic `json:"diagnostics"`
	}
)

// Run compiles two revisions for every saved host. It needs no keys, and
// touches no host.
func Run(ctx context.Context, agent runenv.Options, options Options) *Preview {
	p := &Preview{Format: format, Groups: []ChangeGroup{}, Unchecked: []UncheckedGroup{}, Failures: []FailureGroup{}}
	env, err := runenv.Open(agent)
	if err != nil {
		p.Error = err.Error()
		return p
	}
	defer env.Close()
	if err := p.compare(ctx, env, options); err != nil {
		p.Error = env.Secrets.Redact(err.Error())
	}
	p.Valid, p.Warnings = p.Error == "" && len(p.Failures) == 0, env.Warnings()
	return p
}

func (p *Preview) compare(ctx context.Context, env *runenv.Env, options Options) error {
	if options.Base == "" || options.Hosts == "" {
		return errors.New("a preview needs a base revision and the saved hosts")
	}
	fleet.UseEndpoint(env, options.Endpoint, options.Region)
	source, dir := revision.PeekSource(env), cmp.Or(options.Dir, ".")
	base, err := source.Checkout(ctx, dir, options.Base)
	if err != nil {
		return err
	}
	head, err := source.Checkout(ctx, dir, options.Head)
	if err != nil {
		return err
	}
	p.Base, p.Head = base.Revision, head.Revision
	hosts, err := fleet.SavedHosts(ctx, env, options.Hosts)
	if err != nil {
		return err
	}
	results, err := previewHosts(ctx, env, base, head, hosts)
	if err != nil {
		return err
	}
	policies := p.group(env, results)
	if len(p.Failures) > 0 {
		return nil // the rings of those hosts are not known
	}
	if len(p.BaseFailures) == 0 { // or what changes on those hosts is not known
		for _, warning := range untried(results, policies) {
			env.Warn(warning)
		}
	}
	return rollout.CheckRings(policies)
}

// previewHosts returns a result for each host, in order.
func previewHosts(ctx context.Context, env *runenv.Env, base, head runenv.Tree, hosts []fleet.SavedHost) ([]hostPreview, error) {
	own, err := env.ReadScope(ctx)
	if err != nil {
		return nil, err
	}
	before, after := edition{&Files{FS: base.FS}, &fleetExports{}}, edition{&Files{FS: head.FS}, &fleetExports{}}
	results := make([]hostPreview, len(hosts))
	for i := range results {
		results[i].provisional = true
	}
	if err := previewRound(ctx, env, before, after, own, hosts, results); err != nil {
		return nil, err
	}
	before.exports.complete, after.exports.complete = true, true
	return results, previewRound(ctx, env, before, after, own, hosts, results)
}

// An edition is what all previewers of one revision share.
type edition struct {
	files   *Files
	exports *fleetExports
}

// previewRound replaces the results that are provisional.
func previewRound(ctx context.Context, env *runenv.Env, base, head edition, own hieradata.Scope, hosts []fleet.SavedHost, results []hostPreview) error {
	var taken atomic.Int64
	workers, ctx := errgroup.WithContext(ctx)
	for range min(runtime.GOMAXPROCS(0), len(hosts)) {
		before, after := newPreviewer(env, base.files, base.exports), newPreviewer(env, head.files, head.exports)
		workers.Go(func() error {
			for i := taken.Add(1) - 1; i < int64(len(hosts)) && ctx.Err() == nil; i = taken.Add(1) - 1 {
				if !results[i].provisional {
					continue
				}
				before.readsExports, after.readsExports = false, false
				scope, err := hosts[i].Scope(own.Vars)
				if err != nil {
					return err
				}
				results[i] = previewHost(ctx, before, after, scope)
				results[i].host, results[i].provisional = hosts[i].Name, before.readsExports || after.readsExports
				if err := results[i].endless; err != nil {
					return fmt.Errorf("cannot preview %s: %w", hosts[i].Name, err)
				}
			}
			return context.Cause(ctx)
		})
	}
	return workers.Wait()
}

// group fills p, and returns each host's place in the rollout.
func (p *Preview) group(env *runenv.Env, results []hostPreview) (policies []rollout.Policy) {
	var changes Grouper[Change]
	var unchecked Grouper[Unchecked]
	var failures, baseFailures Grouper[config.Diagnostic]
	for _, r := range results {
		addAll(&changes, r.host, r.Changes)
		addAll(&unchecked, r.host, r.Unchecked)
		addAll(&failures, r.host, r.errors)
		addAll(&baseFailures, r.host, r.baseErrors)
		p.Diagnostics, policies = runenv.AddDiagnostics(p.Diagnostics, r.warnings), append(policies, r.policy)
		for _, notice := range r.notices {
			env.Warn(notice)
		}
		p.Hosts++
		if len(r.Changes) > 0 {
			p.ChangedHosts++
		}
	}
	redact := func(text string) string { return secret.MaskURLs(env.Secrets.Redact(text)) }
	for _, g := range changes.Groups() {
		for _, change := range g.Items {
			for i, f := range change.Fields {
				change.Fields[i] = engine.FieldChange{Field: f.Field, From: redact(f.From), To: redact(f.To), Diff: redact(f.Diff)}
			}
		}
		p.Groups = append(p.Groups, ChangeGroup{g.Hosts, g.Items})
	}
	for _, g := range unchecked.Groups() {
		for i := range g.Items {
			g.Items[i].Reason = redact(g.Items[i].Reason)
		}
		p.Unchecked = append(p.Unchecked, UncheckedGroup{g.Hosts, g.Items})
	}
	for _, g := range failures.Groups() {
		p.Failures = append(p.Failures, FailureGroup{g.Hosts, g.Items})
	}
	for _, g := range baseFailures.Groups() {
		p.BaseFailures = append(p.BaseFailures, FailureGroup{g.Hosts, g.Items})
	}
	return policies
}

func addAll[T Change | Unchecked | config.Diagnostic](to *Grouper[T], host string, items []T) {
	for _, item := range items {
		key, _ := json.Marshal(item) // these hold only text and numbers
		to.Add(host, string(key), item)
	}
}
