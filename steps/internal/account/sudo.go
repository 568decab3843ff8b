package account

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/proc"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

const (
	sudoersDir      = "/etc/sudoers.d"
	sudoersDirPerms = 0o750
	sudoersPerms    = 0o440
)

// sudoersPath has no dot, since sudo skips such files. No name holds a %, so no
// two groups share a file.
func (g *Group) sudoersPath() string {
	return sudoersDir + "/hpt-group-" + strings.ReplaceAll(g.Name, ".", "%2E")
}

func (g *Group) sudoersRule() string {
	return "# Managed by hpt-agent.\n%" + g.Name + " ALL=(ALL:ALL) NOPASSWD: ALL\n"
}

// Grants implements step.Granter.
func (g *Group) Grants(*step.Host) []step.Grant {
	if g.Absent || g.PasswordlessSudo == nil || !*g.PasswordlessSudo {
		return nil
	}
	return []step.Grant{{Attribute: "passwordless_sudo"}}
}

// A sudoRevocation removes a group's rule, if it has ended or the group's step denies it.
type sudoRevocation step.Revocation

func revokeGroup(revocation step.Revocation) step.Step { return sudoRevocation(revocation) }

// Check implements step.Step.
func (r sudoRevocation) Check(_ context.Context, host *step.Host, _ step.Turn) (step.Change, error) {
	p, withoutSudo := &plan{host: host}, &Group{Name: r.Thing.Name, PasswordlessSudo: new(false)}
	declared, _ := r.Step.(*Group)
	denied := declared != nil && (declared.Absent || declared.PasswordlessSudo != nil && !*declared.PasswordlessSudo)
	if !denied && (len(r.Grants) == 0 || isFilled(host, withoutSudo.sudoersPath())) {
		return step.Change{}, nil
	}
	err := withoutSudo.planSudo(p)
	return p.change(), err
}

// warnOfSudoRules names the files with a rule for a user who has left. They are not the
// step's to change, and would serve the next account of that name.
func warnOfSudoRules(host *step.Host, name string) {
	files := []string{"/etc/sudoers"}
	included, _ := host.FS.ReadDir(sudoersDir) // a host need not have sudo
	for _, file := range included {
		if !strings.Contains(file, ".") && !strings.HasSuffix(file, "~") {
			files = append(files, sudoersDir+"/"+file)
		}
	}
	for _, file := range files {
		if text, err := host.FS.ReadFile(file, maxKeyFileSize); err == nil && sudoersName(string(text), name) {
			host.Warn(fmt.Sprintf("%s gives sudo to %s, and to any later account of that name; take the rule out", file, name))
		}
	}
}

// sudoersName reports whether the list of users of a rule or an alias holds name.
func sudoersName(sudoers, name string) bool {
	for line := range strings.Lines(strings.ReplaceAll(sudoers, "\\\n", " ")) {
		line, _, _ = strings.Cut(line, "#")
		users, members, _ := strings.Cut(line, "=")
		words := strings.FieldsFunc(users, isSudoersSeparator)
		if len(words) > 0 && words[0] == "User_Alias" {
			words = strings.FieldsFunc(members, isSudoersSeparator)
		} else if len(words) > 0 && !strings.HasSuffix(words[0], "_Alias") {
			words = words[:len(words)-1] // the last is a host
		}
		if slices.Contains(words, name) {
			return true
		}
	}
	return false
}

func isSudoersSeparator(r rune) bool { return strings.ContainsRune(" \t\r\n,:=\"", r) }

func (g *Group) planSudo(p *plan) error {
	if g.PasswordlessSudo == nil {
		return nil
	}
	have, err := p.host.FS.Lstat(g.sudoersPath())
	exists := err == nil
	switch {
	case !exists && !errors.Is(err, fs.ErrNotExist):
		return err
	case !*g.PasswordlessSudo:
		if exists {
			p.addDiff("passwordless_sudo", "true", "false")
			p.addRemoval(g.sudoersPath())
		}
		return nil
	case !exists && p.creates:
		return g.planGrant(p, "")
	case !exists:
		return g.planGrant(p, "false")
	case have.Type == 0 && have.Perms == sudoersPerms && have.UID == 0 && have.GID == 0:
		if same, err := p.host.FS.Equal(g.sudoersPath(), strings.NewReader(g.sudoersRule())); err != nil || same {
			return err
		}
	}
	return g.planGrant(p, "edited")
}

func (g *Group) planGrant(p *plan, from string) error {
	if _, err := p.host.Proc.Find(proc.Command{Argv: []string{"visudo"}}); err != nil {
		return step.Missing("visudo, which passwordless_sudo needs,", "install sudo before the first step that names this group")
	}
	p.addDiff("passwordless_sudo", from, "true")
	p.addAction(func(ctx context.Context) error {
		if err := p.host.FS.MkdirAll(sudoersDir, hostfs.Meta{Perms: new(uint32(sudoersDirPerms))}); err != nil {
			return err
		}
		options := accessChange(p.host)
		options.WriteOptions = hostfs.WriteOptions{
			Meta: hostfs.Meta{Perms: new(uint32(sudoersPerms)), UID: new(0), GID: new(0)},
			Validate: func(staged string) error {
				if _, err := p.host.Proc.Run(ctx, proc.Command{Argv: []string{"visudo", "-c", "-f", staged}}); err != nil {
					return fmt.Errorf("visudo did not accept it: %w", err)
				}
				return nil
			},
		}
		return p.host.FS.Replace(g.sudoersPath(), strings.NewReader(g.sudoersRule()), options)
	})
	return nil
}
