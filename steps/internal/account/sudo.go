package account

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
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
