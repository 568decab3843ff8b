package account

import (
	"cmp"
	"context"
	"path"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/passwd"
)

// UserKind returns the user kind.
func UserKind() *step.Kind {
	return &step.Kind{
		Name:   "user",
		Doc:    "Keeps an account, its groups, its home and its SSH keys.",
		New:    func() step.Declared { return new(User) },
		Prune:  pruneUser,
		Revoke: revokeUser,

		Rollback: step.Rollback{Policy: step.KeepsAccounts},
	}
}

// User keeps an account.
type User struct {
	Name            string          `hpt:"name,required,public" doc:"Login name."`
	UID             *int            `hpt:"uid,public" doc:"Number of the user; changing it gives no file outside the home a new owner."`
	Group           string          `hpt:"group,public" doc:"Primary group, by name or number; a new user's default is the group of its own name."`
	Groups          []string        `hpt:"groups,public" doc:"Further groups that the user is in."`
	ExclusiveGroups bool            `hpt:"exclusive_groups" doc:"Take the user out of every local group that groups does not list."`
	Home            string          `hpt:"home,path,public" doc:"Home folder; changing it makes the new one and leaves the old as it is."`
	Shell           string          `hpt:"shell,public" doc:"Login shell, which must exist."`
	Comment         *string         `hpt:"comment,public" doc:"Full name or description."`
	System          bool            `hpt:"system" doc:"Take a new user's number from the system range, and make no home unless keys need one."`
	PasswordHash    *string         `hpt:"password_hash,secret" doc:"Hash of the password, as in /etc/shadow; * means no password."`
	AuthorizedKeys  []string        `hpt:"authorized_keys" doc:"Every key that logs in, one line each; an empty list revokes them all."`
	SSHPublicKey    *step.TextOrRef `hpt:"ssh_public_key" doc:"Public key, or a reference to it: becomes ~/.ssh/id_TYPE.pub, and logs in unless authorized_keys is set."`
	SSHPrivateKey   *step.TextOrRef `hpt:"ssh_private_key,secret" doc:"Private key, or a reference to it: becomes ~/.ssh/id_TYPE."`
	Absent          bool            `hpt:"absent" doc:"End the user's access and processes, then delete the account; the home stays, closed to all but root."`
}

var (
	_ step.Granter   = (*User)(nil)
	_ step.Preparer  = (*User)(nil)
	_ step.Validator = (*User)(nil)
)

// Footprint claims the user.
func (u *User) Footprint() step.Footprint {
	return step.Footprint{Claims: []step.Thing{{Type: step.UserThing, Name: u.Name}}, Needs: u.needs(), Makes: u.makes()}
}

// needs returns the user's groups, among them the primary one that it gets by
// default.
func (u *User) needs() []step.Thing {
	if u.Absent {
		return nil
	}
	things := []step.Thing{{Type: step.GroupThing, Name: u.primaryGroup()}}
	for _, group := range u.Groups {
		things = append(things, step.Thing{Type: step.GroupThing, Name: group})
	}
	return things
}

// makes returns the home and the key files. Without home, it goes by where
// useradd puts one.
func (u *User) makes() []step.Thing {
	home := u.usualHome()
	var names []string
	if u.AuthorizedKeys != nil || u.SSHPublicKey != nil {
		names = append(names, authorizedFile)
	}
	for _, file := range identityFiles() {
		if u.SSHPublicKey != nil {
			names = append(names, file+".pub")
		}
		if u.SSHPrivateKey != nil {
			names = append(names, file)
		}
	}
	var things []step.Thing
	if (!u.System || u.Home != "" && !u.Absent) && !isNoHome(home) {
		things = append(things, step.Thing{Type: step.PathThing, Name: home})
	}
	if !u.Absent {
		for _, name := range names {
			things = append(things, step.Thing{Type: step.PathThing, Name: path.Join(home, ".ssh", name)})
		}
	}
	return things
}

func (u *User) usualHome() string {
	if u.Name == "root" {
		return cmp.Or(u.Home, "/root")
	}
	return cmp.Or(u.Home, path.Join(homes, u.Name))
}

func (u *User) primaryGroup() string {
	if u.Group == "" {
		return u.Name
	}
	return u.Group
}

// Check compares the account, then what is in its home.
func (u *User) Check(ctx context.Context, host *step.Host, turn step.Turn) (step.Change, error) {
	if u.Absent {
		return (&userRemoval{name: u.Name, absent: u}).Check(ctx, host, turn)
	}
	accounts, err := passwd.Load(host)
	if err != nil {
		return step.Change{}, err
	}
	have, err := passwd.Optional(accounts.User(ctx, u.Name))
	if err != nil {
		return step.Change{}, err
	}
	if have == nil && directoryUser(accounts, turn.Memo, u.Name) != nil {
		return step.Change{}, notMadeLocally("user", u.Name)
	}
	keys, err := u.loadKeys(ctx, host)
	if err != nil {
		return step.Change{}, err
	}
	c := &userCheck{plan: &plan{host: host, creates: have == nil}, want: u, have: have, keys: keys, accounts: accounts, memo: turn.Memo}
	c.planIdentities()
	for _, part := range []func(context.Context) error{c.planInterruptedCreation, c.planNextHome, c.planEntry, c.planUnexpire, c.planGroups, c.planPassword, c.planHome} {
		if err := part(ctx); err != nil {
			return step.Change{}, err
		}
	}
	return c.change(), nil
}

// A userCheck is one comparison of a User with the host.
type userCheck struct {
	*plan
	want *User
	// have is nil if there is no such account yet.
	have     *passwd.User
	keys     keys
	accounts *passwd.Table
	memo     step.Memo
	// formerIDs is what a user who is to be created has left here before.
	formerIDs accountIDs
}
