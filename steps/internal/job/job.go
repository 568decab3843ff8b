// Package job holds the kinds that run a command on a schedule: timer and cron. Both
// take the same schedules, and give the command to /bin/sh as it was written.
package job

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/passwd"
	"github.com/hpt-agent/hpt-agent/steps/internal/unit"
)

// A Job is the attributes that both kinds have.
type Job struct {
	Name     string            `hpt:"name,required,public" doc:"Name of the job, and of its files."`
	Cmd      string            `hpt:"cmd,script,public" doc:"Command for /bin/sh; required unless absent is set."`
	Schedule string            `hpt:"schedule,public" doc:"When it runs, as cron or systemd spells it; required unless absent is set."`
	User     string            `hpt:"user,public" default:"root" doc:"Account that it runs as."`
	Env      map[string]string `hpt:"env" doc:"Variables for the command, kept in a file that only root can read; the place for secrets."`
	Absent   bool              `hpt:"absent" doc:"Remove the job."`
}

func (j *Job) user() string { return cmp.Or(j.User, "root") }

func (j *Job) variables() []string { return slices.Sorted(maps.Keys(j.Env)) }

// command returns one that the shell cannot take for its own option.
func (j *Job) command() string {
	command := strings.ReplaceAll(j.Cmd, "\r\n", "\n")
	if strings.HasPrefix(command, "-") || strings.HasPrefix(command, "+") {
		return " " + command
	}
	return command
}

// fileName returns a name that has only letters, digits, - and _ and those of also. cron
// ignores a file with any other. A digest keeps the names that it alters apart.
func fileName(name, also string) string {
	const most = 200
	plain := strings.Map(func(c rune) rune {
		if c != '-' && !strings.ContainsRune(also, c) && !unit.IsVariable("_"+string(c)) {
			return '-'
		}
		return c
	}, name)
	if plain = strings.TrimLeft(plain, "-."); plain == name && len(name) <= most {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s-%x", cmp.Or(plain[:min(len(plain), most)], "job"), sum[:4])
}

func (j *Job) validate(refuse *step.Refusals) {
	refuse.If(strings.TrimSpace(j.Cmd) == "", "cmd", "it is missing or empty; give the command")
	refuse.If(strings.ContainsRune(j.Cmd, 0), "cmd", "it holds a zero byte")
	isOdd := func(c rune) bool { return c <= ' ' || strings.ContainsRune(`%:/\"'#`, c) }
	_, isNumber := passwd.Number(j.user())
	refuse.If(strings.ContainsFunc(j.user(), isOdd) || j.user()[0] == '-' || isNumber, "user", "it must be the name of an account")
	for _, name := range j.variables() {
		refuse.If(!unit.IsVariable(name), "env", fmt.Sprintf("%q cannot name a variable; use letters, digits and _, and no digit first", name))
		refuse.If(strings.ContainsRune(j.Env[name], 0), "env", name+" holds a zero byte")
	}
}

func (j *Job) needs() []step.Thing {
	if j.Absent {
		return nil
	}
	return []step.Thing{{Type: step.UserThing, Name: j.user()}}
}

// checkUser fails for an account that is missing, which would otherwise show only in a log.
func (j *Job) checkUser(ctx context.Context, host *step.Host) error {
	accounts, err := passwd.Load(host)
	if err == nil {
		_, err = accounts.User(ctx, j.user())
	}
	return err
}
