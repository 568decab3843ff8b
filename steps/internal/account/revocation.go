package account

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/secret"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/passwd"
)

// A userRevocation takes access from an account that stays. Its fields are as in step.Revocation.
type userRevocation struct {
	name            string
	ended           grants
	declared        *User
	dropped, pruned bool
}

// A revocationCheck is one comparison of a userRevocation with the host. Its want is
// empty if no step declares the user.
type revocationCheck struct {
	*userRevocation
	*userCheck
	// leaving says that the account is absent, and would be deleted if its step had a turn.
	leaving bool
}

// Check implements step.Step. Each part goes ahead whatever has become of the others.
func (r *userRevocation) Check(ctx context.Context, host *step.Host, turn step.Turn) (step.Change, error) {
	accounts, err := passwd.Load(host)
	if err != nil {
		return step.Change{}, err
	}
	user, err := accounts.UserToRemove(ctx, r.name)
	unreachable := user == nil
	if unreachable {
		if user = directoryUser(accounts, turn.Memo, r.name); user == nil {
			return step.Change{}, err
		}
	}
	c := revocationCheck{userRevocation: r, userCheck: &userCheck{plan: &plan{host: host}, want: &User{Name: r.name}, have: user, accounts: accounts, memo: turn.Memo}}
	if r.declared != nil && !r.declared.Absent {
		c.want = r.declared
	}
	c.leaving = r.declared != nil && r.declared.Absent && (!user.Local || whyUserStays(*user) == "" && !isOurLogin(user.UID))

	closed, err := c.planExpiry()
	c.planLeavingGroups()
	err = errors.Join(err, c.planPasswordEnd(ctx))
	if !closed {
		err = errors.Join(err, c.planKeyEnd(ctx, c.plan))
	} else if !turn.Applied {
		c.planKeyEndIfPossible(ctx)
		err = errors.Join(err, c.planLogout())
	}
	if unreachable && err == nil && c.diffs == nil {
		err = c.whyKeysAreOutOfReach()
	}
	if c.diffs == nil {
		return step.Change{}, err
	}
	return step.Change{Action: step.Update, Diffs: c.diffs, Apply: func(ctx context.Context) error {
		if err := errors.Join(err, c.applyAll(ctx)); err != nil {
			return err
		}
		if r.dropped {
			c.warnOfOtherAccess(closed)
		}
		return c.record()
	}}, nil
}

// isPerson tells a local account that somebody logs in to from one that a program runs as.
func (c revocationCheck) isPerson() bool {
	return whyUserStays(*c.have) == "" && readRange("UID", false).holds(c.have.UID)
}

// planExpiry closes an account that is pruned or absent, and reports whether it is to be closed.
func (c revocationCheck) planExpiry() (closed bool, err error) {
	if closes := c.pruned && c.isPerson() || c.leaving && c.have.Local; !closes {
		return false, nil
	}
	shadow, err := step.Table(c.host, readShadow)
	if err != nil {
		return false, fmt.Errorf("cannot tell whether the account has expired: %w", err)
	}
	const secondsInDay = 24 * 60 * 60
	before := (*shadow)[c.have.Name].expiry
	if day, err := strconv.ParseInt(before, 10, 64); err == nil && day > 0 && day < time.Now().Unix()/secondsInDay {
		return true, nil
	}
	c.addDiff("account", "open", "expired")
	c.addAction(func(context.Context) error { return c.memo.Set(removingKey(c.have.Name), cmp.Or(before, "yes")) })
	c.addTool("usermod", []string{"--expiredate", "1"}, c.have.Name)
	return true, nil
}

// planLogout leaves the services that run as the user to their own steps.
func (c revocationCheck) planLogout() error {
	sharesUID := slices.ContainsFunc(otherUsers(c.accounts, *c.have), func(other *passwd.User) bool { return other.UID == c.have.UID })
	if !c.isPerson() || sharesUID || isOurLogin(c.have.UID) {
		return nil
	}
	running, err := signalAll(inSessionOf(c.have.UID), 0)
	if len(running) > 0 {
		c.addDiff("sessions", "open", "ended")
	}
	// Also without any, since one may open before the account expires.
	c.addAction(func(ctx context.Context) error { return logOut(ctx, c.host, *c.have, inSessionOf(c.have.UID)) })
	return err
}

func (c revocationCheck) planLeavingGroups() {
	var left []string
	for _, group := range c.accounts.Memberships(c.have.Name) {
		isIn := func(names []string) bool {
			return slices.Contains(names, group.Name) || slices.Contains(names, strconv.Itoa(group.GID))
		}
		exclusive := c.leaving || c.want.ExclusiveGroups && c.want.Groups != nil
		if (exclusive || isIn(c.ended.groups)) && !isIn(c.want.Groups) && !slices.Contains(left, group.Name) {
			left = append(left, group.Name)
			c.addTool("gpasswd", []string{"--delete", c.have.Name}, group.Name)
		}
	}
	if left != nil {
		c.addDiff("member of", strings.Join(asSet(left), ", "), "")
	}
}

// planPasswordEnd spares a password that the user has changed, unless the whole step is gone.
func (c revocationCheck) planPasswordEnd(ctx context.Context) error {
	if !c.have.Local || c.want.PasswordHash == nil && c.ended.passwords == nil {
		return nil
	}
	hash, found, err := c.hash()
	switch {
	case err != nil:
		return fmt.Errorf("cannot compare password_hash: %w", err)
	case !found || !opensLogin(hash):
	case c.want.PasswordHash != nil:
		return c.planPassword(ctx)
	case c.dropped || slices.Contains(c.ended.passwords, hashDigest(c.host, hash)):
		c.addDiff("password_hash", secret.Placeholder, "")
		c.addTool("usermod", []string{"--password", noPassword}, c.have.Name)
	}
	return nil
}

// planKeyEndIfPossible is for a closed account, into which no key lets anyone.
func (c revocationCheck) planKeyEndIfPossible(ctx context.Context) {
	keys := &plan{host: c.host}
	err := c.planKeyEnd(ctx, keys)
	c.diffs = append(c.diffs, keys.diffs...)
	c.addAction(func(ctx context.Context) error {
		if err := errors.Join(err, keys.applyAll(ctx)); err != nil {
			c.host.Warn(fmt.Sprintf("keys are left in the home of %s, whose account has expired: %v", c.have.Name, err))
		}
		return nil
	})
}

func (c revocationCheck) planKeyEnd(ctx context.Context, p *plan) error {
	user := *c.have
	if isNoHome(user.Home) || !path.IsAbs(user.Home) {
		return nil
	}
	declared, _ := c.want.loadKeys(ctx, c.host) // a half that cannot be read replaces none
	before, now := readInstalled(c.memo, c.want.Name), keys{public: declared.public}.installed()
	undeclaredHalves := before.halves(c.ended.public, c.ended.private)
	ended := undeclaredHalves.with(installed{c.ended.keys, c.ended.files})
	if declared.public != nil {
		ended.Keys = without(slices.Concat(ended.Keys, before.Keys), now.Keys)
		p.addAction(func(context.Context) error {
			return c.memo.Set(installedKey(c.want.Name), before.with(installed{Keys: now.Keys}).String())
		})
	}
	if undeclaredHalves.String() != "" {
		c.remember(c.memo, installedKey(c.want.Name), before.without(undeclaredHalves).with(installed{Keys: now.Keys}).String())
	}

	files := stillOurs(c.host, user, ended.Files)
	var err error
	switch {
	case declared.authorized != nil:
		err = c.planKeyList(p, keys{authorized: declared.authorized})
	case c.losesEveryKey():
		files = append(append(files, authorizedFile), undeclared(c.host, user, secondAuthorizedFile)...)
	default:
		err = errors.Join(
			keys{ended: ended.Keys, public: declared.public}.planLineRemoval(p, user, authorizedFile),
			keys{ended: ended.Keys}.planLineRemoval(p, user, secondAuthorizedFile))
	}
	// Behind a link, which is dealt with above, the halves let nobody in.
	if filesErr := planFileRemoval(p, user, files); !errors.Is(filesErr, hostfs.ErrUntrustedLink) {
		err = errors.Join(err, filesErr)
	}
	return err
}

// losesEveryKey reports whether the lists go whole: the step that is gone had set them, or
// the user is absent, and they are nobody else's.
func (c revocationCheck) losesEveryKey() bool {
	if !c.leaving && (!c.dropped || !c.ended.keyList) || declares(c.host, step.PathThing, inSSHFolder(*c.have, authorizedFile)) {
		return false
	}
	own, _ := hasOwnHome(c.host, *c.have, otherUsers(c.accounts, *c.have)) // the removal of single keys meets the same error
	return own
}

// planKeyList sets the declared list, but only if that revokes a key.
func (c revocationCheck) planKeyList(p *plan, list keys) error {
	if !list.letsOthersIn(c.host, *c.have) {
		return nil
	}
	home, err := c.host.FS.Stat(c.have.Home)
	if err == nil {
		err = c.checkKeyHome(p, *c.have, home)
	}
	if err != nil {
		return err
	}
	return list.plan(p, *c.have)
}

// whyKeysAreOutOfReach is for a user whom the directory service does not know at present.
// The home may well be away too.
func (c revocationCheck) whyKeysAreOutOfReach() error {
	if _, err := c.host.FS.Lstat(inSSHFolder(*c.have, "")); err == nil || !c.ended.keyList && c.ended.keys == nil && !c.ended.public && !c.ended.private {
		return nil
	}
	return fmt.Errorf("%w, in the directory service or at %s", step.ErrUnreachable, c.have.Home)
}

// warnOfOtherAccess tells of the ways in that no step had opened, and which therefore stay.
func (c revocationCheck) warnOfOtherAccess(closed bool) {
	if c.have.UID == 0 {
		return
	}
	c.host.InvalidateCache()
	warnOfSudoRules(c.host, c.have.Name)
	hash, found, _ := c.hash() // one that cannot be read is not known to work
	if !closed && (c.have.Local && found && opensLogin(hash) || keys{}.letsOthersIn(c.host, *c.have)) {
		c.host.Warn(fmt.Sprintf("%s can still log in, with a key or password that no step gave; to end that, declare the user with absent = true", c.have.Name))
	}
}
