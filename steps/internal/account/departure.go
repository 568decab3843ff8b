package account

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/passwd"
)

// A departure is the numbers of a user who was removed. They may still own
// files, so they are kept for that user and from all others.
type departure struct {
	UID int `json:"uid"`
	GID int `json:"gid"`
}

const departuresKey = "departures"

// leavingKey names the note that is kept while an account is being removed. It
// tells the agent's expiry from one that somebody set by hand.
func leavingKey(name string) string { return "leaving " + name }

// olderGroupKey names the note that the group of a user's name was there before
// the user, and so is not to go with the account.
func olderGroupKey(name string) string { return "older group " + name }

func departures(memo step.Memo) map[string]departure {
	all := map[string]departure{}
	_ = json.Unmarshal([]byte(memo.Get(departuresKey)), &all) // there may be none
	return all
}

func recordDeparture(memo step.Memo, user passwd.User) error {
	all := departures(memo)
	all[user.Name] = departure{user.UID, user.GID}
	text, err := json.Marshal(all)
	if err == nil {
		err = memo.Set(departuresKey, string(text))
	}
	if err != nil {
		return err
	}
	return memo.Set(leavingKey(user.Name), "yes")
}

// planReturn opens an account again whose removal was cut short.
func (c *userCheck) planReturn(context.Context) error {
	key := leavingKey(c.want.Name)
	if c.memo.Get(key) == "" {
		return nil
	}
	if c.have != nil && c.have.Local {
		c.differs("account", "expired", "open")
		c.tool("usermod", []string{"--expiredate", ""}, c.want.Name)
	}
	c.do(func(context.Context) error { return c.memo.Set(key, "") })
	return nil
}

// newNumbers returns the uid of a user who is to be created, and the gid of the
// user's own group. Either is 0 where useradd may choose.
func (c *userCheck) newNumbers(ctx context.Context) (departure, error) {
	reserved := homeOwners(c.host, c.want.usualHome())
	for _, gone := range departures(c.memo) {
		reserved = append(reserved, gone.UID, gone.GID)
	}
	var err error
	if c.returning, err = c.formerNumbers(ctx); err != nil {
		return departure{}, err
	}
	numbers := c.returning
	if numbers.UID == 0 && c.want.UID == nil {
		numbers.UID, err = unusedNumber(ctx, c.accounts, readRange("UID", c.want.System), reserved)
		numbers.GID = numbers.UID
	} else if numbers.GID == 0 && !c.uidServesAsGID(reserved) {
		numbers.GID, err = unusedNumber(ctx, c.accounts, readRange("GID", c.want.System), reserved)
	}
	return numbers, err
}

// uidServesAsGID reports whether useradd will number the user's group like the
// user, and may.
func (c *userCheck) uidServesAsGID(reserved []int) bool {
	uid := c.want.UID
	return uid != nil && readRange("GID", c.want.System).holds(*uid) && !slices.Contains(reserved, *uid) &&
		c.accounts.GroupName(*uid) == strconv.Itoa(*uid)
}

// formerNumbers returns those of the user's earlier numbers that can be had
// again. It fails if the user would get a home that is now someone else's.
func (c *userCheck) formerNumbers(ctx context.Context) (departure, error) {
	name, home := c.want.Name, c.want.usualHome()
	all := departures(c.memo)
	former, recorded := all[name]
	kept, err := c.host.FS.Stat(home)
	hasHome := err == nil && kept.Type == fs.ModeDir
	// An account that was deleted by hand is known only by its home.
	if !recorded && hasHome && home == path.Join(homes, name) && readRange("UID", c.want.System).holds(kept.UID) {
		former = departure{kept.UID, kept.GID}
	}
	for other, gone := range all {
		if other != name && !recorded && gone.UID == former.UID {
			former = departure{}
		}
		if other != name && c.want.UID != nil && gone.UID == *c.want.UID {
			c.host.Warn(fmt.Sprintf("%s gets uid %d, and with it all the files that %s left outside the home", name, gone.UID, other))
		}
	}
	if former.UID == 0 {
		return departure{}, nil
	}
	holder, err := passwd.Optional(c.accounts.User(ctx, strconv.Itoa(former.UID)))
	if err != nil {
		return departure{}, err
	}
	if holder != nil || c.want.UID != nil && *c.want.UID != former.UID {
		if hasHome && kept.UID == former.UID {
			return departure{}, fmt.Errorf("cannot give %s the home %s: it belongs to uid %d%s; move it away, or set uid and give the folder to that number with chown -R",
				name, home, former.UID, heldBy(holder))
		}
		return departure{}, nil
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
