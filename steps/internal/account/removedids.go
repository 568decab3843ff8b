package account

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/passwd"
)

// accountIDs are the uid and gid of a removed user. They may still own files,
// so they are reserved for that user.
type accountIDs struct {
	UID int `json:"uid"`
	GID int `json:"gid"`
}

const removedUsersKey = "departures"

// removingKey names the memo entry that is set while an account is being removed, or is closed.
// It tells the agent's expiry from one that somebody set by hand. It holds "yes", or the day
// on which the account was to expire before.
func removingKey(name string) string { return "leaving " + name }

// preexistingGroupKey names the memo entry that says a user's own group was there before
// the user, and so is not to go with the account.
func preexistingGroupKey(name string) string { return "older group " + name }

func removedUsers(memo step.Memo) map[string]accountIDs {
	all := map[string]accountIDs{}
	_ = json.Unmarshal([]byte(memo.Get(removedUsersKey)), &all) // there may be none
	return all
}

func recordRemoval(memo step.Memo, user passwd.User) error {
	all := removedUsers(memo)
	all[user.Name] = accountIDs{user.UID, user.GID}
	text, err := json.Marshal(all)
	if err == nil {
		err = memo.Set(removedUsersKey, string(text))
	}
	if err != nil || memo.Get(removingKey(user.Name)) != "" {
		return err
	}
	return memo.Set(removingKey(user.Name), "yes")
}

// planUnexpire opens an account again that was closed, or whose removal was cut short.
func (c *userCheck) planUnexpire(context.Context) error {
	key := removingKey(c.want.Name)
	if c.memo.Get(key) == "" {
		return nil
	}
	if c.have != nil && c.have.Local {
		c.addDiff("account", "expired", "open")
		c.addTool("usermod", []string{"--expiredate", strings.TrimPrefix(c.memo.Get(key), "yes")}, c.want.Name)
	}
	c.addAction(func(context.Context) error { return c.memo.Set(key, "") })
	return nil
}

// newIDs returns the uid of a user who is to be created, and the gid of the
// user's own group. Either is 0 where useradd may choose.
func (c *userCheck) newIDs(ctx context.Context) (accountIDs, error) {
	reserved := orphanedHomeIDs(c.host, c.want.usualHome())
	for _, gone := range removedUsers(c.memo) {
		reserved = append(reserved, gone.UID, gone.GID)
	}
	var err error
	if c.formerIDs, err = c.reusableIDs(ctx); err != nil {
		return accountIDs{}, err
	}
	ids := c.formerIDs
	if ids.UID == 0 && c.want.UID == nil {
		ids.UID, err = unusedID(ctx, c.accounts, readRange("UID", c.want.System), reserved)
		ids.GID = ids.UID
	} else if ids.GID == 0 && !c.uidServesAsGID(reserved) {
		ids.GID, err = unusedID(ctx, c.accounts, readRange("GID", c.want.System), reserved)
	}
	return ids, err
}

// uidServesAsGID reports whether useradd will number the user's group like the
// user, and may.
func (c *userCheck) uidServesAsGID(reserved []int) bool {
	uid := c.want.UID
	return uid != nil && readRange("GID", c.want.System).holds(*uid) && !slices.Contains(reserved, *uid) &&
		c.accounts.GroupName(*uid) == strconv.Itoa(*uid)
}

// reusableIDs returns those of the user's earlier numbers that can be had
// again. It fails if the user would get a home that is now someone else's.
func (c *userCheck) reusableIDs(ctx context.Context) (accountIDs, error) {
	name, home := c.want.Name, c.want.usualHome()
	all := removedUsers(c.memo)
	former, recorded := all[name]
	kept, err := c.host.FS.Stat(home)
	hasHome := err == nil && kept.Type == fs.ModeDir
	// An account that was deleted by hand is known only by its home.
	if !recorded && hasHome && home == path.Join(homes, name) && readRange("UID", c.want.System).holds(kept.UID) {
		former = accountIDs{kept.UID, kept.GID}
	}
	for other, gone := range all {
		if other != name && !recorded && gone.UID == former.UID {
			former = accountIDs{}
		}
		if other != name && c.want.UID != nil && gone.UID == *c.want.UID {
			c.host.Warn(fmt.Sprintf("%s gets uid %d, and with it all the files that %s left outside the home", name, gone.UID, other))
		}
	}
	if former.UID == 0 {
		return accountIDs{}, nil
	}
	holder, err := passwd.Optional(c.accounts.User(ctx, strconv.Itoa(former.UID)))
	if err != nil {
		return accountIDs{}, err
	}
	if holder != nil || c.want.UID != nil && *c.want.UID != former.UID {
		if hasHome && kept.UID == former.UID {
			return accountIDs{}, fmt.Errorf("cannot give %s the home %s: it belongs to uid %d%s; move it away, or set uid and give the folder to that number with chown -R",
				name, home, former.UID, heldBy(holder))
		}
		return accountIDs{}, nil
	}
	group, err := passwd.Optional(c.accounts.Group(ctx, strconv.Itoa(former.GID)))
	if group != nil {
		former.GID = 0
	}
	return former, err
}

func heldBy(user *passwd.User) string {
	if user == nil {
		return ""
	}
	return ", which " + user.Name + " has now"
}
