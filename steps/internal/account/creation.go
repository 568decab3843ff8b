package account

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"github.com/hpt-agent/hpt-agent/steps/internal/passwd"
)

// noPassword matches no password. useradd's own "!" would mean locked, and
// without PAM sshd then refuses keys too.
const noPassword = "*"

// creatingKey names the memo entry that is set while useradd runs. An account
// that was there before may well lack a home or a group, and then is given none.
func (c *userCheck) creatingKey() string { return "making " + c.want.Name }

// The words of that entry say what useradd is to make.
const (
	accountPart = "account"
	groupPart   = "group"
	homePart    = "home"
)

// pending reports whether a useradd that was not seen to finish was to make part.
func (c *userCheck) isPending(part string) bool {
	return strings.Contains(c.memo.Get(c.creatingKey()), part)
}

func (c *userCheck) planCreation(ctx context.Context, options []string) error {
	options, parts := append(options, "--password", noPassword), []string{accountPart}
	ids, err := c.newIDs(ctx)
	if err != nil {
		return err
	}
	if c.want.UID == nil && ids.UID != 0 {
		options = append(options, "--uid", strconv.Itoa(ids.UID))
	}
	sameName, err := passwd.Optional(c.accounts.Group(ctx, c.want.Name))
	if err != nil {
		return err
	}
	if sameName != nil {
		c.addAction(func(context.Context) error { return c.memo.Set(preexistingGroupKey(c.want.Name), "yes") })
	}
	if c.want.Group == "" {
		switch {
		case sameName != nil: // useradd would fail to make it again
			options = append(options, "--gid", strconv.Itoa(sameName.GID))
		case ids.GID != 0:
			c.addTool("groupadd", []string{"--gid", strconv.Itoa(ids.GID)}, c.want.Name)
			options = append(options, "--gid", strconv.Itoa(ids.GID))
		default:
			options, parts = append(options, "--user-group"), append(parts, groupPart)
		}
	}
	groups, err := c.localGroups(ctx)
	if err != nil {
		return err
	}
	if len(groups) > 0 || c.want.ExclusiveGroups { // even an empty list overrides GROUPS in /etc/default/useradd
		options = append(options, "--groups", strings.Join(groups, ","))
	}
	if c.want.System {
		c.addDiff("system", "", "true")
		options = append(options, "--system")
	}
	if c.want.System || isNoHome(c.want.Home) {
		options = append(options, "--no-create-home")
	} else {
		options, parts = append(options, "--create-home"), append(parts, homePart)
	}
	c.addAction(func(context.Context) error { return c.memo.Set(c.creatingKey(), strings.Join(parts, " ")) })
	c.addTool("useradd", options, c.want.Name)
	return nil
}

// planInterruptedCreation adds what a useradd that was killed had yet to write. It
// replaces passwd, shadow and group one after the other.
func (c *userCheck) planInterruptedCreation(ctx context.Context) error {
	if c.have == nil || !c.have.Local || !c.isPending(accountPart) {
		return nil
	}
	_, found, err := c.hash()
	if err != nil && !errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("cannot tell whether the account %s is whole: %w", c.want.Name, err)
	}
	if err == nil && !found {
		c.addDiff("account", "unfinished", "created")
		c.addTool("usermod", []string{"--password", noPassword}, c.want.Name)
	}
	if !c.isPending(groupPart) {
		return nil
	}
	gid := strconv.Itoa(c.have.GID)
	group, err := passwd.Optional(c.accounts.Group(ctx, gid))
	if err == nil && group == nil {
		c.addDiff("group", "missing", c.want.Name)
		c.addTool("groupadd", []string{"--gid", gid}, c.want.Name)
	}
	return err
}
