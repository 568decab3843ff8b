package account

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/passwd"
)

// planGroups plans the supplementary groups. gpasswd changes one membership and
// no other, and unlike usermod it takes users of a directory service.
func (c *userCheck) planGroups(ctx context.Context) error {
	wanted, err := c.localGroups(ctx)
	if err != nil {
		return err
	}
	var before []string
	if c.have != nil {
		for _, group := range c.accounts.Memberships(c.name()) {
			before = append(before, group.Name)
		}
	}
	if !c.want.ExclusiveGroups {
		wanted = append(wanted, before...)
	}
	before, wanted = asSet(before), asSet(wanted)
	if slices.Equal(before, wanted) {
		return nil
	}
	c.addDiff("groups", strings.Join(before, ", "), strings.Join(wanted, ", "))
	if c.have == nil {
		return nil // useradd sees to them
	}
	for _, group := range without(before, wanted) {
		c.addTool("gpasswd", []string{"--delete", c.name()}, group)
	}
	for _, group := range without(wanted, before) {
		c.addTool("gpasswd", []string{"--add", c.name()}, group)
	}
	return nil
}

// name is the user's as the host spells it, which a directory service may do
// otherwise than the step.
func (c *userCheck) name() string {
	if c.have != nil {
		return c.have.Name
	}
	return c.want.Name
}

// localGroups returns the names of those of the step's groups that are this
// host's to change. The user must be in the others already.
func (c *userCheck) localGroups(ctx context.Context) ([]string, error) {
	var names []string
	for _, key := range c.want.Groups {
		group, err := c.group(ctx, key)
		switch {
		case err != nil:
			return nil, err
		case group.Local:
			names = append(names, group.Name)
		case !slices.Contains(group.Members, c.name()):
			return nil, notLocal("members", group.Name)
		}
	}
	return asSet(names), nil
}

func (c *userCheck) group(ctx context.Context, key string) (*passwd.Group, error) {
	group, err := c.accounts.Group(ctx, key)
	if errors.Is(err, step.ErrMissing) {
		err = step.Missing(fmt.Sprintf("group %q", key), "it is neither on this host nor declared, so add a group step for it")
	}
	return group, err
}

func asSet(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}

func without(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
}
