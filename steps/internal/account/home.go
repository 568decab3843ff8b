package account

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/passwd"
)

const (
	privateDirPerms = 0o700
	// othersWrite on a home makes sshd ignore the keys in it.
	othersWrite = 0o022
)

// isNoHome reports whether home is one of the ways to say that there is none.
func isNoHome(home string) bool { return home == "/nonexistent" || home == "/dev/null" }

// planHome plans the home and the keys. Their place and owner are known for
// sure only once the tools have run, so the work is planned anew at that point.
func (c *userCheck) planHome(context.Context) error {
	owner := passwd.User{Name: c.want.Name, UID: -1}
	if c.have != nil {
		owner = *c.have
	}
	owner.Home = cmp.Or(c.want.Home, owner.Home)
	preview := &plan{host: c.host}
	if c.have == nil && c.formerIDs.UID != 0 {
		owner.UID = c.formerIDs.UID
	}
	if c.have != nil || owner.Home != "" {
		if err := c.planFiles(preview, owner); err != nil {
			return err
		}
	}
	if c.have == nil {
		preview.diffs = c.keys.creation()
		if was, closed := findClosed(c.host, c.memo, c.want.usualHome(), owner); closed && was.User == c.want.Name {
			c.addDiff("home", "closed", "open")
		}
	}
	c.diffs = append(c.diffs, preview.diffs...)
	c.addAction(c.applyHome)
	return nil
}

func (c *userCheck) applyHome(ctx context.Context) error {
	c.host.InvalidateCache()
	accounts, err := passwd.Load(c.host)
	if err != nil {
		return err
	}
	owner, err := accounts.User(ctx, c.want.Name)
	if err != nil {
		return err
	}
	work := &plan{host: c.host}
	if owner.Local {
		c.planMailbox(work, *owner)
	}
	if err := c.planFiles(work, *owner); err != nil {
		return err
	}
	if err := work.apply(ctx); err != nil || !c.isPending(accountPart) {
		return err
	}
	return c.memo.Set(c.creatingKey(), "")
}

func (c *userCheck) planFiles(p *plan, owner passwd.User) error {
	pending := c.isPending(homePart)
	wanted := pending || c.want.Home != "" && !c.want.System
	if isNoHome(owner.Home) || !path.IsAbs(owner.Home) {
		if c.keys.any() {
			return fmt.Errorf("cannot give keys to %s: %q is no home to keep them in; set home", owner.Name, owner.Home)
		}
		return nil
	}
	reopens, err := c.planReopening(p, owner)
	if err != nil || !reopens && !wanted && !c.keys.managed() {
		return err
	}
	meta := ownedBy(owner, privateDirPerms)
	have, err := p.host.FS.Stat(owner.Home)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if wanted || c.keys.any() {
			p.addDiff("home", "missing", "created")
			p.addAction(func(context.Context) error { return p.host.FS.MkdirAll(owner.Home, meta) })
		}
	case err != nil:
		return err
	case have.Type != fs.ModeDir:
		return fmt.Errorf("cannot use %s as a home: it is %s", owner.Home, have.What())
	case reopens:
		// The owner of the keys can be checked only once the home is the user's again.
		p.addAction(func(ctx context.Context) error {
			keys := &plan{host: p.host}
			if err := c.keys.plan(keys, owner); err != nil {
				return err
			}
			return keys.apply(ctx)
		})
		return nil
	case pending && have.UID == 0 && have.Perms == 0: // as useradd makes it, before it hands it over
		p.addDiff("home", "unfinished", "created")
		p.addAction(func(context.Context) error { return p.host.FS.SetMeta(owner.Home, meta) })
	default:
		if pending {
			err = c.planHandover(p, owner)
		}
		if err == nil && c.keys.managed() {
			err = c.checkKeyHome(p, owner, have)
		}
		if err != nil {
			return err
		}
	}
	return c.keys.plan(p, owner)
}

// checkKeyHome refuses to take over the keys of another account, which would
// lock that one out.
func (c *userCheck) checkKeyHome(p *plan, owner passwd.User, home hostfs.Info) error {
	isOwn := home.UID == owner.UID || c.want.UID != nil && home.UID == *c.want.UID
	if !isOwn && (home.UID != 0 || sameFolder(p.host, owner.Home, "/root")) {
		return fmt.Errorf("cannot manage the keys of %s: its home %s belongs to %s; change the folder's owner, or choose another home",
			owner.Name, owner.Home, c.accounts.UserName(home.UID))
	}
	if other := c.keyHolder(owner); other != "" {
		return fmt.Errorf("cannot manage the keys of %s: %s has the same home, %s, and the .ssh in it; choose another home", owner.Name, other, owner.Home)
	}
	if home.Perms&othersWrite != 0 {
		p.addAction(func(context.Context) error {
			p.host.Warn(fmt.Sprintf("sshd may ignore the keys of %s, because others can write to %s", owner.Name, owner.Home))
			return nil
		})
	}
	return nil
}

// keyHolder returns another user who has owner's home and owns its .ssh, or "".
func (c *userCheck) keyHolder(owner passwd.User) string {
	keys, err := c.host.FS.Stat(path.Join(owner.Home, ".ssh"))
	if err != nil || keys.UID == owner.UID {
		return ""
	}
	for _, other := range c.accounts.LocalUsers() {
		if other.UID == keys.UID && sameFolder(c.host, other.Home, owner.Home) {
			return other.Name
		}
	}
	return ""
}

// sameFolder sees through the links that root made.
func sameFolder(host *step.Host, a, b string) bool {
	realA, errA := host.FS.RealPath(a)
	realB, errB := host.FS.RealPath(b)
	return path.Clean(a) == path.Clean(b) || errA == nil && errB == nil && realA == realB
}

func ownedBy(owner passwd.User, perms uint32) hostfs.Meta {
	return hostfs.Meta{Perms: &perms, UID: &owner.UID, GID: &owner.GID}
}
