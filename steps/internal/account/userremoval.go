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

	"github.com/hpt-agent/hpt-agent/internal/proc"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/passwd"
)

// A userRemoval ends a user's access, and then deletes the account. The account
// goes last, so that after a kill the next check finds it and does all again.
type userRemoval struct {
	name string
	// absent is the step, if there is one. Without, this is pruning, which only warns of
	// an account that cannot go, and has it lose what noted says.
	absent *User
	noted  grants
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
	switch why := whyUserStays(*user); {
	case why != "" && r.absent != nil:
		return step.Change{}, fmt.Errorf("cannot remove the user %s: %s", r.name, why)
	case why != "":
		host.Warn(fmt.Sprintf("the user %s stays: %s", r.name, why))
		return (&userRevocation{name: r.name, ended: r.noted, dropped: true}).Check(ctx, host, turn)
	case isOurLogin(user.UID):
		return step.Change{}, fmt.Errorf("cannot remove the user %s: this run was started from a login of theirs, and would end with it; log in as someone else, or leave it to a scheduled run", r.name)
	}
	files := slices.Concat(r.noted.files, readInstalled(turn.Memo, r.name).Files)
	if r.absent != nil {
		named, _ := r.absent.loadKeys(ctx, host) // a key that cannot be read must not keep the account
		files = append(files, named.installed().Files...)
	}
	p := &plan{host: host}
	r.planDeletion(p, accounts, turn.Memo, *user, asSet(files))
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

func (r *userRemoval) planDeletion(p *plan, accounts *passwd.Table, memo step.Memo, user passwd.User, keyFiles []string) {
	others := otherUsers(accounts, user)
	sameUID := slices.IndexFunc(others, func(other *passwd.User) bool { return other.UID == user.UID })
	removeKeys := func(ctx context.Context) error {
		// Nothing that the user can do to their home may keep the account alive.
		if err := removeKeyFiles(ctx, p.host, user, others, keyFiles); err != nil {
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
		p.addAction(func(ctx context.Context) error {
			return logOut(ctx, p.host, user, func(pid int) bool { return belongsTo(pid, user.UID) })
		})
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
		warnOfSudoRules(p.host, user.Name)
		return errors.Join(memo.Set(preexistingGroupKey(user.Name), ""), memo.Set(installedKey(user.Name), ""), memo.Set(removingKey(user.Name), ""))
	})
}

func otherUsers(accounts *passwd.Table, user passwd.User) []*passwd.User {
	return slices.DeleteFunc(slices.Clone(accounts.LocalUsers()), func(other *passwd.User) bool { return other.Name == user.Name })
}

func removeKeyFiles(ctx context.Context, host *step.Host, user passwd.User, others []*passwd.User, names []string) error {
	host.FS.InvalidateCache()
	if own, err := hasOwnHome(host, user, others); !own {
		return err
	}
	p := &plan{host: host}
	err := planFileRemoval(p, user, append([]string{authorizedFile, secondAuthorizedFile}, names...))
	return errors.Join(err, p.applyAll(ctx))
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

// logOut asks logind first, which also knows what a session started with sudo. It then
// ends the chosen processes.
func logOut(ctx context.Context, host *step.Host, user passwd.User, chosen func(pid int) bool) error {
	uid := strconv.Itoa(user.UID)
	if _, err := host.FS.Lstat("/run/systemd/users/" + uid); err == nil {
		// This fails if the last session has just ended. What counts is checked below.
		_, _ = host.Proc.Run(ctx, proc.Command{Argv: []string{"loginctl", "terminate-user", "--", uid}})
	}
	return endChosen(ctx, user.UID, chosen)
}
