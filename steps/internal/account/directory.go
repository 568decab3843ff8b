package account

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/passwd"
)

// getent cannot tell a directory service that is down from one that lacks an account. So
// the memo remembers the accounts that came from one.

func directoryKey(name string) string { return "from a directory " + name }

// A rememberedUser is all that a revocation needs of an account.
type rememberedUser struct {
	// Name is as the directory spells it.
	Name string `json:"name"`
	UID  int    `json:"uid"`
	GID  int    `json:"gid"`
	Home string `json:"home"`
}

// Prepare remembers where the user is from, even if the step then fails. A lookup that
// fails is for Check to report.
func (u *User) Prepare(ctx context.Context, host *step.Host, memo step.Memo) error {
	accounts, err := passwd.Load(host)
	if err != nil {
		return err
	}
	switch user, _ := accounts.UserToRemove(ctx, u.Name); {
	case user == nil:
		return nil
	case user.Local:
		return memo.Set(directoryKey(u.Name), "")
	default:
		entry, _ := json.Marshal(rememberedUser{user.Name, user.UID, user.GID, user.Home}) // it holds only text and numbers
		return memo.Set(directoryKey(u.Name), string(entry))
	}
}

// Prepare does the same for a group.
func (g *Group) Prepare(ctx context.Context, host *step.Host, memo step.Memo) error {
	accounts, err := passwd.Load(host)
	if err != nil {
		return err
	}
	switch group, _ := accounts.GroupToRemove(ctx, g.Name); {
	case group == nil:
		return nil
	case group.Local:
		return memo.Set(directoryKey(g.Name), "")
	default:
		return memo.Set(directoryKey(g.Name), "yes")
	}
}

// directoryUser returns a user as the host's directory service last described it, or nil.
func directoryUser(accounts *passwd.Table, memo step.Memo, name string) *passwd.User {
	var was rememberedUser
	if json.Unmarshal([]byte(memo.Get(directoryKey(name))), &was) != nil || !accounts.HasDirectory("passwd") {
		return nil
	}
	return &passwd.User{Name: was.Name, UID: was.UID, GID: was.GID, Home: was.Home}
}

func notMadeLocally(kind, name string) error {
	return fmt.Errorf("cannot find the %s %s: it came from a directory service, which is down or has lost it, and a local one would hide it; "+
		"if it is to be local from now on, create it with %sadd", kind, name, kind)
}
