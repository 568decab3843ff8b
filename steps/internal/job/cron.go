package job

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/file"
	"github.com/hpt-agent/hpt-agent/steps/internal/unit"
)

const (
	cronFolder = "/etc/cron.d/"
	// cronPath is the one that systemd gives a timer's command. cron's own lacks sbin and /usr/local.
	cronPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
	// maxCronLine is within what every cron reads of a command or a variable.
	maxCronLine = 990
)

// CronKind returns the cron kind.
func CronKind() *step.Kind {
	return &step.Kind{
		Name:       "cron",
		Doc:        "Runs a command on a schedule, from a file in /etc/cron.d.",
		New:        func() step.Declared { return new(Cron) },
		Prune:      file.Kind().Prune,
		Rollback:   step.Rollback{Policy: step.Journaled},
		DefersSync: true,
	}
}

// Cron keeps a file with one job in /etc/cron.d.
type Cron struct{ Job }

var _ step.Validator = (*Cron)(nil)

func (c *Cron) dest() string { return cronFolder + fileName(c.Name, "") }

// Footprint claims the file, and needs the account.
func (c *Cron) Footprint() step.Footprint {
	return step.Footprint{Claims: step.Paths(c.dest()), Fills: step.Paths(c.dest()), Needs: c.needs()}
}

// Validate refuses what cron would skip or cut short.
func (c *Cron) Validate() error {
	if c.Absent {
		return nil
	}
	var refuse step.Refusals
	if c.validate(&refuse); refuse.Err() != nil {
		return refuse.Err()
	}
	_, err := c.render()
	return err
}

// Check compares the file. cron notices a change by itself, within a minute.
func (c *Cron) Check(ctx context.Context, host *step.Host, turn step.Turn) (step.Change, error) {
	crontab := unit.File{Path: c.dest(), Private: len(c.Env) > 0}
	if !c.Absent {
		var err error
		if crontab.Text, err = c.render(); err != nil {
			return step.Change{}, err
		}
		if err := c.checkUser(ctx, host); err != nil {
			return step.Change{}, err
		}
		if !hasCron(host) {
			return step.Change{}, step.Missing("a cron daemon", "install the package cron or cronie in an earlier step, or use a timer step")
		}
	}
	return crontab.Step(turn.Sensitive).Check(ctx, host, turn)
}

func hasCron(host *step.Host) bool {
	programs := []string{"/usr/sbin/cron", "/usr/sbin/crond", "/usr/bin/crond", "/usr/lib/systemd/system-generators/systemd-crontab-generator"}
	return slices.ContainsFunc(programs, func(name string) bool {
		_, err := host.FS.Lstat(name)
		return err == nil
	})
}

// render returns the file's text, or an *step.AttributeError.
func (c *Cron) render() (string, error) {
	when, err := parseSchedule(c.Schedule)
	if err == nil && when.crontab == "" {
		err = errors.New("cron has no seconds, years, time zones or last days, and cannot require both a weekday and a date; use a timer step")
	}
	if err != nil {
		return "", step.Invalid("schedule", err.Error())
	}
	text, command := unit.Header, ""
	if _, hasPath := c.Env["PATH"]; !hasPath {
		text += "PATH=" + cronPath + "\n"
	}
	for _, name := range c.variables() {
		value := c.Env[name]
		if strings.ContainsAny(value, "\"'\r\n") || value != strings.TrimSpace(value) {
			// A crontab has no escapes, so the shell decodes the value. The x keeps its last spaces and newlines.
			value, command = printfFormat(value)+"x", command+fmt.Sprintf(`%s=$(printf -- "$%[1]s"); %[1]s=${%[1]s\%%x}; `, name)
		}
		if len(name)+len(value) > maxCronLine {
			return "", step.Invalid("env", name+" is longer than cron reads; put it in a file, or use a timer step")
		}
		text += name + `="` + value + "\"\n"
	}
	if command += cronCommand(strings.TrimRight(c.command(), "\n")); len(command) > maxCronLine {
		return "", step.Invalid("cmd", "it is longer than cron reads; put it in a script, or use a timer step")
	}
	return text + when.crontab + " " + c.user() + " " + command + "\n", nil
}

// cronCommand returns the line that makes the shell run command. Crons differ on
// backslashes, and none takes a second line, so such a command is encoded.
func cronCommand(command string) string {
	if strings.ContainsAny(command, "\\\r\n") || strings.ContainsAny(command[:1], " \t*#=") {
		return `eval "$(printf -- '` + printfFormat(command) + `')"`
	}
	return strings.ReplaceAll(command, "%", `\%`)
}

// printfFormat returns one that prints text, and that holds nothing which cron or quotes give a meaning to.
var printfFormat = strings.NewReplacer("\n", `\n`, "\r", `\r`, `\`, `\134`, "%", `\045`, "'", `\047`, `"`, `\042`).Replace
