package file

import (
	"context"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/passwd"
)

// Access is a mode and owner as a config writes them. Any may be unset.
type Access struct {
	Perms       *step.Perms
	User, Group string
}

// Needs returns the accounts that are named.
func (a Access) Needs() []step.Thing {
	var things []step.Thing
	if a.User != "" {
		things = append(things, step.Thing{Type: step.UserThing, Name: a.User})
	}
	if a.Group != "" {
		things = append(things, step.Thing{Type: step.GroupThing, Name: a.Group})
	}
	return things
}

// Validate refuses a malformed owner.
func (a Access) Validate() []error {
	const never = ":\n\x00"
	var errs []error
	if strings.ContainsAny(a.User, never) {
		errs = append(errs, step.Invalid("user", "it must be one name or number; set the group in group"))
	}
	if strings.ContainsAny(a.Group, never) {
		errs = append(errs, step.Invalid("group", "it must be one name or number"))
	}
	return errs
}

// Resolve turns names into numbers, which are all that is ever compared.
func (a Access) Resolve(ctx context.Context, host *step.Host) (hostfs.Meta, error) {
	meta := hostfs.Meta{Perms: (*uint32)(a.Perms)}
	if a.User == "" && a.Group == "" {
		return meta, nil
	}
	accounts, err := passwd.Load(host)
	if err == nil && a.User != "" {
		meta.UID = new(int)
		*meta.UID, err = accounts.UID(ctx, a.User)
	}
	if err == nil && a.Group != "" {
		meta.GID = new(int)
		*meta.GID, err = accounts.GID(ctx, a.Group)
	}
	return meta, err
}

// creation lists what a new path with these perms is given.
func (a Access) creation(perms uint32) []step.Diff {
	diffs := []step.Diff{{Field: "perms", To: step.Perms(perms).Short()}}
	if a.User != "" {
		diffs = append(diffs, step.Diff{Field: "user", To: a.User})
	}
	if a.Group != "" {
		diffs = append(diffs, step.Diff{Field: "group", To: a.Group})
	}
	return diffs
}

func (a Access) diffs(host *step.Host, have, want hostfs.Info) ([]step.Diff, error) {
	var diffs []step.Diff
	if have.Perms != want.Perms {
		diffs = append(diffs, step.Diff{Field: "perms", From: step.Perms(have.Perms).Short(), To: step.Perms(want.Perms).Short()})
	}
	if have.UID == want.UID && have.GID == want.GID {
		return diffs, nil
	}
	accounts, err := passwd.Load(host)
	if err != nil {
		return nil, err
	}
	if have.UID != want.UID {
		diffs = append(diffs, step.Diff{Field: "user", From: accounts.UserName(have.UID), To: a.User})
	}
	if have.GID != want.GID {
		diffs = append(diffs, step.Diff{Field: "group", From: accounts.GroupName(have.GID), To: a.Group})
	}
	return diffs, nil
}
