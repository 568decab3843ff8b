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
	name := c.want.Name
	var before, wanted []string
	if c.have != nil {
		name = c.have.Name // a directory service may spell it otherwise
		for _, group := range c.accounts.Memberships(name) {
			before = append(before, group.Name)
		}
	}
	for _, key := range c.want.Groups {
		group, err := c.group(ctx, key)
		switch {
		case err != nil:
			return err
		case group.Local:
			wanted = append(wanted, group.Name)
		case !slices.Contains(group.Members, name):
			return notLocal("members", group.Name)
		}
	}
	if !c.want.ExclusiveGroups {
		wanted = append(wanted, before...)
	}
	before, wanted = asSet(before), asSet(wanted)
	if slices.Equal(before, wanted) {
		return nil
	}
	c.differs("groups", strings.Join(before, ", "), strings.Join(wanted, ", "))
	for _, group := range without(before, wanted) {
		c.tool("gpasswd", []string{"--delete", name}, group)
	}
	for _, group := range without(wanted, before) {
		c.tool("gpasswd", []string{"--add", name}, group)
	}
	return nil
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
