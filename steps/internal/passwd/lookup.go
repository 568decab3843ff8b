package passwd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/proc"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// User finds an account by name or number. If there is none, the error wraps
// step.ErrMissing.
func (t *Table) User(ctx context.Context, key string) (*User, error) {
	if user := t.users[key]; user != nil {
		return user, nil
	}
	return findInNSS(ctx, t, t.otherUsers, key, "passwd", "user", parseUser)
}

// Group is User for groups.
func (t *Table) Group(ctx context.Context, key string) (*Group, error) {
	if group := t.groups[key]; group != nil {
		return group, nil
	}
	return findInNSS(ctx, t, t.otherGroups, key, "group", "group", parseGroup)
}

// UserToRemove is User for an account that is expected to be gone, and nil if
// it is. It starts no process unless the host has a directory service.
func (t *Table) UserToRemove(ctx context.Context, name string) (*User, error) {
	if t.users[name] == nil && !t.HasDirectory("passwd") {
		return nil, nil //nolint:nilnil // gone
	}
	return Optional(t.User(ctx, name))
}

// GroupToRemove is UserToRemove for groups.
func (t *Table) GroupToRemove(ctx context.Context, name string) (*Group, error) {
	if t.groups[name] == nil && !t.HasDirectory("group") {
		return nil, nil //nolint:nilnil // gone
	}
	return Optional(t.Group(ctx, name))
}

// Optional makes a lookup give nil for an account that does not exist.
func Optional[T User | Group](account *T, err error) (*T, error) {
	if errors.Is(err, step.ErrMissing) {
		err = nil
	}
	return account, err
}

// UID returns the uid of an owner. A number needs no account.
func (t *Table) UID(ctx context.Context, owner string) (int, error) {
	if uid, ok := Number(owner); ok {
		return uid, nil
	}
	user, err := t.User(ctx, owner)
	if err != nil {
		return 0, err
	}
	return user.UID, nil
}

// GID is UID for groups.
func (t *Table) GID(ctx context.Context, owner string) (int, error) {
	if gid, ok := Number(owner); ok {
		return gid, nil
	}
	group, err := t.Group(ctx, owner)
	if err != nil {
		return 0, err
	}
	return group.GID, nil
}

// RunAs returns what a command needs to run as an account, with all its groups.
func (t *Table) RunAs(ctx context.Context, key string) (*proc.User, error) {
	user, err := t.User(ctx, key)
	if err != nil {
		return nil, err
	}
	as := &proc.User{Name: user.Name, UID: user.UID, GID: user.GID, Groups: []int{user.GID}, Home: user.Home, Shell: user.Shell}
	for _, group := range t.Memberships(user.Name) {
		as.Groups = append(as.Groups, group.GID)
	}
	if user.Local && !t.HasDirectory("initgroups") {
		return as, nil
	}
	line, err := t.getent(ctx, "initgroups", user.Name)
	for field := range strings.FieldsSeq(strings.TrimPrefix(line, user.Name)) {
		if gid, ok := Number(field); ok && !slices.Contains(as.Groups, gid) {
			as.Groups = append(as.Groups, gid)
		}
	}
	return as, err
}

func findInNSS[T User | Group](ctx context.Context, t *Table, entries map[string]*T, key, database, kind string, parse func(string) *T) (*T, error) {
	entry, asked := entries[key]
	if !asked {
		line, err := t.getent(ctx, database, key)
		if err != nil {
			return nil, err
		}
		entry = parse(line)
		entries[key] = entry
	}
	if entry == nil {
		return nil, step.Missing(fmt.Sprintf("%s %q", kind, key), "declare it in a "+kind+" step before this one")
	}
	return entry, nil
}
