package file

import (
	"context"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/passwd"
)

// access is a mode and owner as a config writes them. Any may be unset.
type access struct {
	perms       *step.Perms
	user, group string
}

func (a access) needs() []step.Thing {
	var things []step.Thing
	if a.user != "" {
		things = append(things, step.Thing{Type: step.UserThing, Name: a.user})
	}
	if a.group != "" {
		things = append(things, step.Thing{Type: step.GroupThing, Name: a.group})
	}
	return things
}

func (a access) validate() []error {
	const never = ":\n\x00"
	var errs []error
	if strings.ContainsAny(a.user, never) {
		errs = append(errs, step.Invalid("user", "it must be one name or number; set the group in group"))
	}
	if strings.ContainsAny(a.group, never) {
		errs = append(errs, step.Invalid("group", "it must be one name or number"))
	}
	return errs
}

// resolve turns names into numbers, which are all that is ever compared.
func (a access) resolve(ctx context.Context, host *step.Host) (hostfs.Meta, error) {
	meta := hostfs.Meta{Perms: (*uint32)(a.perms)}
	if a.user == "" && a.group == "" {
		return meta, nil
	}
	accounts, err := passwd.Load(host)
	if err == nil && a.user != "" {
		meta.UID = new(int)
		*meta.UID, err = accounts.UID(ctx, a.user)
	}
	if err == nil && a.group != "" {
		meta.GID = new(int)
		*meta.GID, err = accounts.GID(ctx, a.group)
	}
	return meta, err
}

// creation lists what a new path with these perms is given.
func (a access) creation(perms uint32) []step.Diff {
	diffs := []step.Diff{{Field: "perms", To: step.Perms(perms).Short()}}
	if a.user != "" {
		diffs = append(diffs, step.Diff{Field: "user", To: a.user})
	}
	if a.group != "" {
		diffs = append(diffs, step.Diff{Field: "group", To: a.group})
	}
	return diffs
}

func (a access) diffs(host *step.Host, have, want hostfs.Info) ([]step.Diff, error) {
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
		diffs = append(diffs, step.Diff{Field: "user", From: accounts.UserName(have.UID), To: a.user})
	}
	if have.GID != want.GID {
		diffs = append(diffs, step.Diff{Field: "group", From: accounts.GroupName(have.GID), To: a.group})
	}
	return diffs, nil
}
