package account

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strconv"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/passwd"
)

// A setting is one field of the passwd entry that is to change.
type setting struct {
	step.Diff
	// option is the same for useradd and usermod.
	option, value string
}

// planEntry plans the user's line of /etc/passwd.
func (c *userCheck) planEntry(ctx context.Context) error {
	settings, err := c.idSettings(ctx)
	if err != nil {
		return err
	}
	var options []string
	for _, s := range append(settings, c.textSettings()...) {
		if c.have != nil && !c.have.Local {
			return notLocal(s.Field, c.want.Name)
		}
		if err := c.checkSetting(ctx, s); err != nil {
			return err
		}
		c.diffs = append(c.diffs, s.Diff)
		options = append(options, s.option, s.value)
	}
	if c.have == nil {
		return c.planCreation(ctx, options)
	}
	if options != nil {
		c.addTool("usermod", options, c.want.Name)
	}
	return nil
}

func (c *userCheck) idSettings(ctx context.Context) ([]setting, error) {
	var settings []setting
	if want := c.want.UID; want != nil && (c.have == nil || c.have.UID != *want) {
		s := setting{step.Diff{Field: "uid", To: strconv.Itoa(*want)}, "--uid", strconv.Itoa(*want)}
		if c.have != nil {
			s.From = strconv.Itoa(c.have.UID)
		}
		settings = append(settings, s)
	}
	if c.want.Group == "" {
		return settings, nil
	}
	group, err := c.group(ctx, c.want.Group)
	if err != nil || c.have != nil && c.have.GID == group.GID {
		return settings, err
	}
	s := setting{step.Diff{Field: "group", To: group.Name}, "--gid", strconv.Itoa(group.GID)}
	if c.have != nil {
		s.From = c.accounts.GroupName(c.have.GID)
	}
	return append(settings, s), nil
}

func (c *userCheck) textSettings() []setting {
	var home, shell, comment string
	if c.have != nil {
		home, shell, comment = c.have.Home, c.have.Shell, c.have.Comment
	}
	var settings []setting
	if want := c.want.Home; want != "" && want != path.Clean(home) {
		settings = append(settings, setting{step.Diff{Field: "home", From: home, To: want}, "-d", want})
	}
	if want := c.want.Shell; want != "" && want != shell {
		settings = append(settings, setting{step.Diff{Field: "shell", From: shell, To: want}, "--shell", want})
	}
	if want := c.want.Comment; want != nil && *want != comment {
		settings = append(settings, setting{step.Diff{Field: "comment", From: comment, To: *want}, "--comment", *want})
	}
	return settings
}

// checkSetting refuses, before anything changes, a setting that would do harm.
func (c *userCheck) checkSetting(ctx context.Context, s setting) error {
	switch s.Field {
	case "uid":
		holder, err := passwd.Optional(c.accounts.User(ctx, s.value))
		if holder != nil {
			return fmt.Errorf("cannot give uid %s to %s: the user %s has it; choose another", s.value, c.want.Name, holder.Name)
		}
		return err
	case "shell": // the tools only warn, and the user would be locked out
		info, err := os.Stat(s.value)
		if errors.Is(err, fs.ErrNotExist) {
			return step.Missing("shell "+s.value, "install it in an earlier step")
		}
		if err == nil && (info.IsDir() || info.Mode()&0o111 == 0) {
			return fmt.Errorf("cannot use %s as a shell: it is not a program", s.value)
		}
	}
	return nil
}
