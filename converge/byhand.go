package converge

import (
	"cmp"
	"context"
	"os"

	"github.com/hpt-agent/hpt-agent/converge/internal/engine"
)

// optionsByHand are those of a command that no pause holds back.
func (p *pipeline) optionsByHand(ctx context.Context, want *compiledTree) engine.Options {
	options := p.baseOptions(ctx, want)
	options.Stop = nil
	return options
}

// byHand does work under the lock, with the store open. Its report is not kept.
func (a *Agent) byHand(ctx context.Context, readOnly bool, work func(*pipeline) error) *Report {
	report := newReport()
	report.Host, _ = os.Hostname()
	defer report.finish(Converged)
	j, err := a.begin()
	if err != nil {
		report.addError(err.Error())
		return report
	}
	defer j.end()
	p := &pipeline{job: j, report: report, plan: readOnly, asked: readOnly}
	if p.store, err = p.openStore(ctx); err == nil {
		defer p.store.Close()
		err = work(p)
	}
	if err != nil {
		report.addError(j.secrets.Redact(err.Error()))
	}
	report.Host, report.Warnings = cmp.Or(j.settings.Host, j.scope.Hostname(), report.Host), j.warnings
	return report
}
