package converge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/hpt-agent/hpt-agent/converge/internal/engine"
	"github.com/hpt-agent/hpt-agent/converge/internal/rollback"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/internal/proc"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// RunOnce pulls the source and converges the host. If the newest revision
// cannot be had or compiled, it enforces the last one that could, and fails.
func (a *Agent) RunOnce(ctx context.Context) *Report {
	return a.report(ctx, nil, false)
}

// Apply converges the host to local files, loaded in order.
func (a *Agent) Apply(ctx context.Context, file string, more ...string) *Report {
	return a.report(ctx, append([]string{file}, more...), false)
}

// Plan reports what Apply would change or, with no files, RunOnce.
func (a *Agent) Plan(ctx context.Context, files ...string) *Report {
	return a.report(ctx, files, true)
}

func (a *Agent) report(ctx context.Context, files []string, plan bool) *Report {
	report := newReport()
	report.Host, _ = os.Hostname() // until the facts say better
	j, err := a.begin()
	if err != nil {
		report.addError(err.Error())
		report.finish(Failed)
		return report
	}
	defer j.end()
	p := &pipeline{job: j, report: report, pulled: len(files) == 0, asked: plan}
	report.ReportOnly = p.pulled && j.settings.ReportOnly
	p.plan = plan || report.ReportOnly
	if err := p.converge(ctx, files); err != nil {
		report.addError(j.secrets.Redact(err.Error()))
	}
	if report.paused {
		j.warn("the host is " + cmp.Or(j.paused(), "paused"))
	}
	if !p.plan {
		j.saveOutputs(report, p.pulled)
	}
	report.Warnings = j.warnings
	if p.plan {
		report.finish(Planned)
	} else {
		report.finish(Converged)
	}
	if p.pulled && !plan && j.locked {
		j.publish(ctx, report, p.enforced)
		j.record(report)
	}
	p.finishUp(ctx)
	return report
}

// A pipeline is a job that converges the host, or plans to.
type pipeline struct {
	*job
	report *Report
	store  *state.Store
	// pulled says that the config comes from the source, and not from local files.
	pulled bool
	// plan says that nothing is to be changed; asked, that this is the plan
	// command, and not a scheduled run that only reports.
	plan, asked bool
	afterwards  []func(context.Context, bool) error

	// The rest is for a config that is pulled.
	identity state.Enforced
	ledger   state.Ledger
	history  state.History
	// enforced is the compiled revision, and nil until there is one.
	enforced *compiledTree
	revision rollback.Revision
	// failedTry holds the steps of a revision that this run has rolled back.
	failedTry []StepReport
}

func (p *pipeline) converge(ctx context.Context, files []string) (err error) {
	if p.store, err = p.openStore(ctx); err != nil {
		return err
	}
	defer p.store.Close()
	if err := p.readScope(ctx); err != nil {
		return err
	}
	p.report.Host = cmp.Or(p.scope.Hostname(), p.report.Host)
	if p.pulled {
		defer p.closeCredentials()
		return p.deploy(ctx)
	}
	want, err := p.desiredFiles(ctx, files, p.report)
	if err != nil {
		return err
	}
	options, err := p.options(ctx, want)
	if err == nil {
		p.show(want, engine.Run(ctx, options))
	}
	return err
}

// options says how the engine is to run want.
func (p *pipeline) options(ctx context.Context, want *compiledTree) (engine.Options, error) {
	p.report.Revision = want.tree.revision
	only, err := want.Select(p.Only)
	if err != nil {
		return engine.Options{}, err
	}
	pruning, err := p.pruning(ctx, want)
	options := p.baseOptions(ctx, want)
	options.Steps, options.Pruning, options.Only = want.Steps, pruning, only
	return options, err
}

func (p *pipeline) baseOptions(ctx context.Context, want *compiledTree) engine.Options {
	host := p.stepHost(ctx, want)
	host.Afterwards = func(work func(context.Context, bool) error) { p.afterwards = append(p.afterwards, work) }
	options := engine.Options{
		Kinds:    p.kinds,
		Host:     host,
		Store:    p.store,
		Declarer: want.declarer,
		Plan:     p.plan,
		Patches:  p.plan || p.Diff,
		Progress: p.Progress,
	}
	if !p.asked {
		options.Stop = p.stopping
	}
	return options
}

// show puts a run of want in the report.
func (p *pipeline) show(want *compiledTree, outcome engine.Outcome) {
	for _, output := range want.Outputs {
		p.report.Outputs[output.Name] = toJSON(output.Value)
	}
	p.report.addOutcome(outcome)
}

// openStore takes the lock. A plan on a host that has no state creates none.
func (p *pipeline) openStore(ctx context.Context) (*state.Store, error) {
	if !p.asked || p.state.Exists() {
		if err := p.lock(ctx); err != nil {
			return nil, err
		}
	}
	if p.locked && !p.asked {
		if err := p.checkMachine(); err != nil {
			return nil, err
		}
	}
	if p.plan {
		return p.state.Imagine()
	}
	p.atEnd(p.host.OpenTempIndex(p.state.Trail()))
	return p.state.Open()
}

func (j *job) desiredFiles(ctx context.Context, files []string, report *Report) (*compiledTree, error) {
	local, err := j.localTree(files)
	if err != nil {
		return nil, err
	}
	if local.files == nil {
		return nil, fmt.Errorf("%s is a folder; name config files, or pass a repository as --source to \"run --once\" or \"plan\"", files[0])
	}
	want, diagnostics := j.compile(ctx, local, toRun)
	report.Diagnostics = diagnostics
	if want == nil {
		return nil, errors.New("cannot compile the config: " + firstError(diagnostics))
	}
	want.declarer = state.Applied
	return want, nil
}

func (j *job) stepHost(ctx context.Context, want *compiledTree) *step.Host {
	auth := j.settings.Auth
	return &step.Host{
		FS: &j.host,
		Proc: &proc.Runner{
			Env:       []string{"HPT_REPO=" + want.tree.dir, "HPT_REVISION=" + want.tree.revision},
			Getenv:    j.settings.Getenv,
			StatusDir: j.state.CommandStatus(),
		},
		Content:  want.content,
		Secrets:  &j.secrets,
		StateDir: string(j.state),
		Retry:    j.Retry,
		OwnFiles: j.settings.Paths(),
		Source: step.SourceAccess{
			URL: cmp.Or(j.settings.Source, j.Source), Username: auth.Username, TokenFile: auth.TokenFile,
			SSHKey: auth.SSHKey, KnownHosts: auth.KnownHosts, CAFile: auth.CAFile,
		},
		Vet: func(dest, staged string) error { return j.vet(ctx, dest, staged) },
	}
}
