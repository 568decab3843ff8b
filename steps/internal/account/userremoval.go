package account

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/proc"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/passwd"
)

// A userRemoval ends a user's access, and then deletes the account. The account
// goes last, so that after a kill the next check finds it and does all again.
type userRemoval struct {
	name string
	// granted comes from absent, if that is set, and else from a note.
	granted grants
	absent  *User
	// pruning only warns of an account that cannot go, where absent fails. An adopted
	// one only loses what was granted.
	pruning, adopted bool
}

// Check implements step.Step.
func (r *userRemoval) Check(ctx context.Context, host *step.Host, turn step.Turn) (step.Change, error) {
	accounts, err := passwd.Load(host)
	if err != nil {
		return step.Change{}, err
	}
	user, err := accounts.UserToRemove(ctx, r.name)
	if err != nil || user == nil {
		return step.Change{}, err
	}
	if r.absent != nil {
		r.granted = r.absent.grants(ctx, host)
	}
	p := &plan{host: host}
	stays := r.adopted
	if why := whyUserStays(*user); why != "" && !stays {
		if !r.pruning {
			return step.Change{}, fmt.Errorf("cannot remove the user %s: %s", r.name, why)
		}
		host.Warn(fmt.Sprintf("the user %s stays: %s", r.name, why))
		stays = true
	}
	switch {
	case stays:
		err = r.granted.planRevocation(p, accounts, *user)
	case isOurLogin(user.UID):
		err = fmt.Errorf("cannot remove the user %s: this run was started from a login of theirs, and would end with it; log in as someone else, or leave it to a scheduled run", r.name)
	default:
		r.planDeletion(p, accounts, turn.Memo, *user)
	}
	if err != nil {
		return step.Change{}, err
	}
	return p.removal(), nil
}

// whyUserStays says why an account can never be removed, or returns "".
func whyUserStays(user passwd.User) string {
	switch {
	case user.UID == 0:
		return "it has root's uid"
	case user.UID == os.Geteuid() || user.UID == os.Getuid():
		return "the agent runs as it"
	case !user.Local:
		return "it comes from a directory service, not from this host; remove it there"
	}
	return ""
}

// isOurLogin sees through sudo and su.
func isOurLogin(uid int) bool {
	login, _ := os.ReadFile("/proc/self/loginuid") // a kernel without auditing has none
	return strings.TrimSpace(string(login)) == strconv.Itoa(uid)
}

func (r *userRemoval) planDeletion(p *plan, accounts *passwd.Table, memo step.Memo, user passwd.User) {
	others := slices.DeleteFunc(slices.Clone(accounts.LocalUsers()), func(other *passwd.User) bool { return other.Name == user.Name })
	sameUID := slices.IndexFunc(others, func(other *passwd.User) bool { return other.UID == user.UID })
	removeKeys := func(ctx context.Context) error {
		// Nothing that the user can do to their home may keep the account alive.
		if err := r.removeKeys(ctx, p.host, user, others); err != nil {
			p.host.Warn(fmt.Sprintf("keys may be left in the home of %s: %v", user.Name, err))
		}
		return nil
	}
	p.addDiff("account", "uid "+strconv.Itoa(user.UID), "")
	p.addAction(func(context.Context) error { return recordRemoval(memo, user) })
	// Day 1 of 1970: to some programs, day 0 means never.
	p.addTool("usermod", []string{"--expiredate", "1"}, user.Name)
	p.addAction(removeKeys)
	for _, group := range accounts.Memberships(user.Name) {
		p.addTool("gpasswd", []string{"--delete", user.Name}, group.Name)
	}
	p.addAction(func(context.Context) error { return disableCronAndLinger(p.host, user.Name) })
	if sameUID < 0 {
		p.addAction(func(ctx context.Context) error { return logOut(ctx, p.host, user) })
		p.addAction(removeKeys) // a process may have put some back
		p.addAction(func(context.Context) error {
			closeHomeAndMailbox(p.host, memo, user, others)
			return nil
		})
		p.addTool("userdel", nil, user.Name)
		// A login that was under way as the account expired may have got through.
		p.addAction(func(ctx context.Context) error { return endProcesses(ctx, user.UID) })
	} else {
		p.host.Warn(fmt.Sprintf("no process of %s is ended, because %s has the same uid", user.Name, others[sameUID].Name))
		p.addTool("userdel", []string{"--force"}, user.Name)
	}
	groupStays := memo.Get(preexistingGroupKey(user.Name)) != "" || declares(p.host, step.GroupThing, user.Name) ||
		slices.ContainsFunc(others, func(other *passwd.User) bool { return other.GID == user.GID })
	if groupStays && accounts.GroupName(user.GID) == user.Name {
		// userdel takes the group of the same name along, and cannot be told not to.
		// With --force, groupadd is content if it is still there.
		p.addTool("groupadd", []string{"--force", "--gid", strconv.Itoa(user.GID)}, user.Name)
	}
	p.addAction(func(context.Context) error {
		return errors.Join(memo.Set(preexistingGroupKey(user.Name), ""), memo.Set(removingKey(user.Name), ""))
	})
}

// removeKeys leaves alone a home that is also, or really, someone else's.
func (r *userRemoval) removeKeys(ctx context.Context, host *step.Host, user passwd.User, others []*passwd.User) error {
	if isNoHome(user.Home) || !path.IsAbs(user.Home) ||
		slices.ContainsFunc(others, func(other *passwd.User) bool { return sameFolder(host, other.Home, user.Home) }) {
		return nil
	}
	host.FS.InvalidateCache()
	home, err := host.FS.Stat(user.Home)
	switch {
	case hostfs.IsAbsent(err), err == nil && home.UID != user.UID && home.UID != 0:
		return nil
	case err != nil:
		return err
	}
	p := &plan{host: host}
	err = planKeyRemoval(p, user, append([]string{authorizedFile, authorizedFile + "2"}, r.granted.Files...))
	for _, remove := range p.actions { // one that fails must not keep the others
		err = errors.Join(err, remove(ctx))
	}
	return err
}

// disableCronAndLinger stops what would start processes for a user who is not logged in.
// The crontab is kept under a name that cron skips.
func disableCronAndLinger(host *step.Host, name string) error {
	for _, spool := range []string{"/var/spool/cron/crontabs", "/var/spool/cron/tabs", "/var/spool/cron"} {
		crontab := path.Join(spool, name)
		if have, err := host.FS.Lstat(crontab); err == nil && have.Type == 0 {
			aside := path.Join(spool, "."+name+".removed")
			if err = host.FS.Delete(aside, accessChange(host)); err == nil { // that of an earlier removal
				err = os.Rename(crontab, aside)
			}
			if err != nil {
				return fmt.Errorf("cannot switch off the crontab of %s: %w", name, err)
			}
		}
	}
	return host.FS.Remove(path.Join("/var/lib/systemd/linger", name))
}

// logOut asks logind first, which also knows what a session started with sudo.
func logOut(ctx context.Context, host *step.Host, user passwd.User) error {
	uid := strconv.Itoa(user.UID)
	if _, err := host.FS.Lstat("/run/systemd/users/" + uid); err == nil {
		// This fails if the last session has just ended. What counts is checked below.
		_, _ = host.Proc.Run(ctx, proc.Command{Argv: []string{"loginctl", "terminate-user", "--", uid}})
	}
	return endProcesses(ctx, user.UID)
}
