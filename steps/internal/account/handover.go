package account

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/passwd"
)

// planNextHome checks the home that a user is about to get, before any tool
// runs. useradd and usermod accept a folder that exists, whoever owns it.
func (c *userCheck) planNextHome(context.Context) error {
	switch {
	case c.want.System:
		return nil
	case c.have == nil:
		// The numbers are known only after useradd, so planFiles does the work.
		preview := &plan{host: c.host}
		err := c.planHandover(preview, passwd.User{Name: c.want.Name, UID: -1, Home: c.want.usualHome()})
		c.diffs = append(c.diffs, preview.diffs...)
		return err
	case c.have.Local && c.want.Home != "" && c.want.Home != path.Clean(c.have.Home):
		// This comes before usermod, after which nothing would show that the home is new.
		owner := *c.have
		owner.Home = c.want.Home
		return c.planHandover(c.plan, owner)
	}
	return nil
}

// planHandover gives the user a new home that belongs to root because an earlier
// step made it, as a file step makes its parents. If the folder may be more than
// that, giving it away could give away root, so the step fails.
func (c *userCheck) planHandover(p *plan, owner passwd.User) error {
	have, err := p.host.FS.Stat(owner.Home)
	if err != nil || have.Type != fs.ModeDir || have.UID != 0 || owner.UID == 0 || c.keepsRootOwner(owner) {
		return nil //nolint:nilerr // planFiles reports the fault
	}
	if _, closed := findClosed(p.host, c.memo, owner.Home, owner); closed {
		return nil // planReopening decides
	}
	if foreign := c.foreignEntry(owner); foreign != "" {
		return fmt.Errorf("cannot give %s the home %s: it belongs to root, and holds %s; put this step before the one that makes the folder, "+
			"or give the folder an owner with a directory step, or set system = true to leave it as it is", owner.Name, owner.Home, foreign)
	}
	p.addDiff("home", "root's", owner.Name+"'s")
	perms := have.Perms
	if c.host.ClaimedBy(step.Thing{Type: step.PathThing, Name: owner.Home}) == nil {
		perms &^= 0o077 &^ newHomePerms() // no step chose the mode, and a new home may be more private
	}
	p.addAction(func(context.Context) error { return p.host.FS.SetMeta(owner.Home, ownedBy(owner, perms)) })
	return nil
}

// keepsRootOwner reports whether a home is not meant to be the user's: it is one of
// the system's folders, another account has it too, or a step gives it an owner.
func (c *userCheck) keepsRootOwner(owner passwd.User) bool {
	if isSystemFolder(owner.Home) {
		return true
	}
	if slices.ContainsFunc(c.accounts.LocalUsers(), func(other *passwd.User) bool {
		return other.Name != owner.Name && sameFolder(c.host, other.Home, owner.Home)
	}) {
		return true
	}
	claimer := c.host.ClaimedBy(step.Thing{Type: step.PathThing, Name: owner.Home})
	return slices.ContainsFunc(step.FootprintOf(claimer).Needs, func(needed step.Thing) bool { return needed.Type == step.UserThing })
}

// isSystemFolder reports whether a folder is the system's, even when it is empty.
func isSystemFolder(folder string) bool {
	return slices.Contains([]string{
		"/", "/boot", "/etc", "/home", "/media", "/mnt", "/opt", "/run", "/run/sshd", "/srv", "/tmp", "/usr", "/usr/share/empty", "/usr/src",
		"/usr/local/bin", "/usr/local/etc", "/usr/local/sbin", "/var", "/var/empty", "/var/local", "/var/opt", "/var/tmp",
	}, folder)
}

// foreignEntry returns something in the home that shows it to be more than a
// folder that steps made for the user, or "". In /home/NAME, that is only what
// belongs to a third account.
func (c *userCheck) foreignEntry(owner passwd.User) string {
	names, err := c.host.FS.ReadDir(owner.Home)
	if err != nil {
		return "" // only a plan without root cannot list it
	}
	realHome, _ := c.host.FS.RealPath(owner.Home)
	realHomes, _ := c.host.FS.RealPath(homes)
	isUsual := realHome == path.Join(realHomes, owner.Name)
	for _, name := range names {
		entry := path.Join(owner.Home, name)
		have, err := c.host.FS.Lstat(entry)
		switch {
		case err != nil, name == "lost+found", have.UID == owner.UID, c.want.UID != nil && have.UID == *c.want.UID:
		case isUsual && have.UID == 0, declaresWithin(c.host, entry):
		default:
			return name + ", which no step declares"
		}
	}
	return ""
}

// declaresWithin reports whether a step has the path name, or one below it.
func declaresWithin(host *step.Host, name string) bool {
	return slices.ContainsFunc(host.Declared(), func(thing step.Thing) bool {
		return thing.Type == step.PathThing && hostfs.Within(thing.Name, name)
	})
}
