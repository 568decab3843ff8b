package account

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/proc"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// A plan gathers what differs and the actions that fix it. Each action is
// independent, so that after a kill the next check finds exactly the rest.
type plan struct {
	host    *step.Host
	creates bool
	diffs   []step.Diff
	actions []func(context.Context) error
	// records bring the memo up to date, after the actions or where none is needed.
	records []func() error
}

func (p *plan) addDiff(field, from, to string) {
	p.diffs = append(p.diffs, step.Diff{Field: field, From: from, To: to})
}

func (p *plan) addAction(action func(context.Context) error) { p.actions = append(p.actions, action) }

// remember has the memo hold a note once the plan is carried out.
func (p *plan) remember(memo step.Memo, key, value string) {
	if memo.Get(key) != value {
		p.records = append(p.records, func() error { return memo.Set(key, value) })
	}
}

func (p *plan) record() (err error) {
	for _, record := range p.records {
		err = errors.Join(err, record())
	}
	return err
}

// addRemoval adds the removal of a file or link, which is backed up first.
func (p *plan) addRemoval(name string) {
	p.addAction(func(context.Context) error { return p.host.FS.Delete(name, accessChange(p.host)) })
}

// accessChange returns the options for changing a file that says who may log in
// or use sudo. A rollback must not bring its old content back.
func accessChange(host *step.Host) hostfs.ChangeOptions {
	return hostfs.ChangeOptions{NoRollback: true, Warn: host.Warn}
}

// addTool adds a run of an account tool on the account called name.
func (p *plan) addTool(program string, options []string, name string) {
	p.addCommand(name, proc.Command{Argv: slices.Concat([]string{program}, options, []string{"--", name})})
}

func (p *plan) addCommand(name string, command proc.Command) {
	p.addAction(func(ctx context.Context) error {
		output, err := p.host.Proc.Run(ctx, command)
		if err == nil {
			return nil
		}
		if said := proc.Quote(output); said != "" {
			// The tools' complaints are short, and are the cause. Wrapping err would show them twice.
			err = errors.New(err.Error() + said)
		}
		return fmt.Errorf("cannot change the account %s with %s: %w", name, command.Argv[0], err)
	})
}

func (p *plan) apply(ctx context.Context) error {
	for _, action := range p.actions {
		if err := action(ctx); err != nil {
			return err
		}
	}
	return p.record()
}

// applyAll goes on after an action that fails, which must not keep access open that
// the others would end.
func (p *plan) applyAll(ctx context.Context) (err error) {
	for _, action := range p.actions {
		err = errors.Join(err, action(ctx))
	}
	return err
}

func (p *plan) change() step.Change {
	var change step.Change
	switch {
	case p.creates:
		change = step.Change{Action: step.Create, Diffs: p.diffs, Apply: p.apply}
	case p.diffs != nil:
		change = step.Change{Action: step.Update, Diffs: p.diffs, Apply: p.apply}
	}
	if p.records != nil && !p.creates {
		change.Record = p.record
	}
	return change
}

// removal is change for a plan that deletes an account.
func (p *plan) removal() step.Change {
	if p.diffs == nil {
		return step.Change{}
	}
	return step.Change{Action: step.Remove, Diffs: p.diffs, Apply: p.apply}
}

// declares reports whether any step of the config manages a thing.
func declares(host *step.Host, kind step.ThingType, name string) bool {
	return host.Declared != nil && slices.Contains(host.Declared(), step.Thing{Type: kind, Name: name})
}

func notLocal(attribute, name string) error {
	return fmt.Errorf("cannot change the %s of %s: it comes from a directory service, not from this host; change it there", attribute, name)
}
