// Package exec holds the kind that runs commands, and decides when one is due.
// How a process is started and ended is proc's business.
package exec

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// Kind returns the exec kind.
func Kind() *step.Kind {
	return &step.Kind{
		Name:    "exec",
		Doc:     "Runs a command: once for each definition, unless a guard, always or refresh_only says when.",
		New:     func() step.Declared { return new(Exec) },
		Unnamed: true,

		Rollback: step.Rollback{RefreshOnly: refreshOnly},
	}
}

// refreshOnly returns nil for a command that may not be meant to run twice.
func refreshOnly(s step.Step) step.Step {
	if !s.(*Exec).RefreshOnly {
		return nil
	}
	return s
}

// Exec runs a command when it is due.
type Exec struct {
	Name        string            `hpt:"name,public" doc:"Name by which other steps refer to this one. A named command runs again when it is changed back; changing the name reruns nothing."`
	Cmd         *step.Text        `hpt:"cmd,required,script,oneof=command" doc:"Command for /bin/sh -e; with args, a program that is run without a shell."`
	Script      *step.Text        `hpt:"script,required,script,oneof=command" doc:"Script that runs under its #! line, or else in /bin/sh -e."`
	Src         *content.Ref      `hpt:"src,required,oneof=command" alias:"source" doc:"Reference to a script."`
	Args        []string          `hpt:"args,public" doc:"Arguments, each passed as it is written."`
	Cwd         string            `hpt:"cwd,path,public" alias:"dir,pwd" doc:"Folder in which the command and its guards start; / if unset."`
	Env         map[string]string `hpt:"env" doc:"Variables added to the clean environment; the place for secrets."`
	User        string            `hpt:"user,public" alias:"owner" doc:"Account that the command and its guards run as."`
	Creates     string            `hpt:"creates,public" doc:"Path that the command makes: it runs while this is missing. A relative one starts at cwd."`
	Unless      string            `hpt:"unless,script" doc:"Read-only command: the step runs only while it fails."`
	OnlyIf      string            `hpt:"only_if,script" doc:"Read-only command: the step runs only while it succeeds."`
	Always      bool              `hpt:"always" doc:"Run once in every run."`
	RefreshOnly bool              `hpt:"refresh_only" doc:"Run only when notified, and not while the path in creates exists."`
	Absent      bool              `hpt:"absent" doc:"Refused, since a command cannot be undone; when = false leaves the step out."`
}

var (
	_ step.Definer   = (*Exec)(nil)
	_ step.Validator = (*Exec)(nil)
)

// Validate refuses what could not be run as it is written.
func (e *Exec) Validate() error {
	var refuse step.Refusals
	refuse.If(e.Src == nil && strings.TrimSpace(e.text()) == "", e.attribute(), "the command is empty")
	refuse.If(e.Absent, "absent", "a command leaves nothing that the agent could remove; use when = false to stop running it")
	refuse.If(e.Always && e.RefreshOnly, "always", "it contradicts refresh_only; keep one of them")
	refuse.If(e.isArgv() && e.Cmd.Secret, "cmd", "with args it would show a secret in the process list; pass the secret in env")
	refuse.If(strings.ContainsRune(strings.Join(e.Args, ""), 0), "args", "an argument cannot hold a NUL character")
	refuse.If(e.Unless != "" && strings.TrimSpace(e.Unless) == "", "unless", "the command is empty")
	refuse.If(e.OnlyIf != "" && strings.TrimSpace(e.OnlyIf) == "", "only_if", "the command is empty")
	for _, name := range slices.Sorted(maps.Keys(e.Env)) {
		refuse.If(!isVariableName(name), "env", fmt.Sprintf("%q cannot name a variable; use letters, digits and _, and no digit first", name))
		refuse.If(strings.ContainsRune(e.Env[name], 0), "env", name+" cannot hold a NUL character")
	}
	return refuse.Err()
}

// Footprint has only the path in creates, since a command manages nothing.
func (e *Exec) Footprint() step.Footprint {
	if e.Creates == "" {
		return step.Footprint{}
	}
	return step.Footprint{Makes: step.Paths(path.Clean(e.createsPath()))}
}

// isVariableName reports whether every shell would pass the variable on.
func isVariableName(name string) bool {
	const digits, letters = "0123456789", "ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz"
	return name != "" && strings.Trim(name, digits+letters) == "" && strings.Contains(letters, name[:1])
}

// Check decides whether the command is due. It runs the guards, and no more.
func (e *Exec) Check(ctx context.Context, host *step.Host, turn step.Turn) (step.Change, error) {
	past := loadHistory(turn)
	if host.Inspecting && e.Unless+e.OnlyIf != "" {
		return step.Change{Record: e.adoption(ctx, host, turn, past)}, nil
	}
	if past.isOrphaned(host, turn) {
		change := e.change(turn, "started by an earlier run", "finish", func(ctx context.Context) error { return e.finish(ctx, host, turn) })
		change.Urgent = true
		return change, nil
	}
	if turn.Applied && !turn.Notified {
		return step.Change{}, e.verify(ctx, host)
	}
	reason, err := e.due(ctx, host, turn, past)
	if err != nil {
		return step.Change{}, err
	}
	if reason == "" {
		return step.Change{Record: e.adoption(ctx, host, turn, past)}, nil
	}
	command, err := e.command(ctx, host)
	if err != nil {
		return step.Change{}, err
	}
	return e.change(turn, reason, "run", func(ctx context.Context) error { return e.run(ctx, host, turn, command) }), nil
}

func (e *Exec) change(turn step.Turn, from, to string, apply func(context.Context) error) step.Change {
	action := step.Update
	if turn.Notified || e.RefreshOnly {
		action = step.Refresh
	}
	return step.Change{Action: action, Diffs: []step.Diff{{Field: e.attribute(), From: from, To: to}}, Fresh: true, Apply: apply}
}

// finish waits for a command that an earlier agent started, and runs it again if it
// is still due. A pending notification makes it due, since the command began before that.
func (e *Exec) finish(ctx context.Context, host *step.Host, turn step.Turn) error {
	awaited := loadHistory(turn).process.Running()
	past, err := await(ctx, host, turn)
	if err != nil || awaited && !past.failed && !turn.Notified {
		return err
	}
	host.InvalidateCache()
	reason, err := e.due(ctx, host, turn, past)
	if err != nil || reason == "" {
		return err
	}
	command, err := e.command(ctx, host)
	if err != nil {
		return err
	}
	return e.run(ctx, host, turn, command)
}
