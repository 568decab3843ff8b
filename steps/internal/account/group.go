// Package account holds the kinds user and group. Accounts change only through
// the system's own tools, and files only through hostfs. It must not know how
// those tools store what they are told.
package account

import (
	"context"
	"fmt"
	"path"
	"strconv"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/passwd"
)

// GroupKind returns the group kind.
func GroupKind() *step.Kind {
	return &step.Kind{
		Name:    "group",
		Doc:     "Keeps a group, and its right to sudo.",
		New:     func() step.Declared { return new(Group) },
		MovesUp: true,
		Prune: func(orphan step.Orphan) step.Step {
			return &groupRemoval{name: orphan.Thing.Name, pruning: true, adopted: !orphan.Created}
		},
		Revoke: revokeGroup,

		Rollback: step.Rollback{Policy: step.KeepsAccounts},
	}
}

// Group keeps a group. Its members are set by user steps.
type Group struct {
	Name             string `hpt:"name,required,public" doc:"Name of the group."`
	GID              *int   `hpt:"gid,public" doc:"Number of the group; changing it gives no file a new group."`
	System           bool   `hpt:"system" doc:"Take a new group's number from the system range."`
	PasswordlessSudo *bool  `hpt:"passwordless_sudo" doc:"True lets members run anything with sudo and no password; false takes that back."`
	Absent           bool   `hpt:"absent" doc:"Delete the group, and the sudo rule that passwordless_sudo wrote."`
}

var (
	_ step.Granter   = (*Group)(nil)
	_ step.Preparer  = (*Group)(nil)
	_ step.Validator = (*Group)(nil)
)

// Footprint claims the group, and its sudoers file if it manages one.
func (g *Group) Footprint() step.Footprint {
	claims := []step.Thing{{Type: step.GroupThing, Name: g.Name}}
	if g.PasswordlessSudo != nil {
		claims = append(claims, step.Paths(g.sudoersPath())...)
	}
	return step.Footprint{Claims: claims}
}

// Validate refuses a name or number that no group can have.
func (g *Group) Validate() error {
	var refuse step.Refusals
	refuse.If(g.Absent && g.Name == "root", "absent", "the group root cannot be removed")
	refuse.Blame("name", validName(g.Name))
	refuse.Blame("gid", validID(g.GID))
	return refuse.Err()
}

// Check compares the group and its sudoers file.
func (g *Group) Check(ctx context.Context, host *step.Host, turn step.Turn) (step.Change, error) {
	if g.Absent {
		return (&groupRemoval{name: g.Name}).Check(ctx, host, turn)
	}
	accounts, err := passwd.Load(host)
	if err != nil {
		return step.Change{}, err
	}
	have, err := passwd.Optional(accounts.Group(ctx, g.Name))
	if err != nil {
		return step.Change{}, err
	}
	if have == nil && turn.Memo.Get(directoryKey(g.Name)) != "" && accounts.HasDirectory("group") {
		return step.Change{}, notMadeLocally("group", g.Name)
	}
	p := &plan{host: host, creates: have == nil}
	if err := g.planEntry(ctx, p, accounts, have); err != nil {
		return step.Change{}, err
	}
	if err := g.planSudo(p); err != nil {
		return step.Change{}, err
	}
	return p.change(), nil
}

func (g *Group) planEntry(ctx context.Context, p *plan, accounts *passwd.Table, have *passwd.Group) error {
	var options []string
	if g.GID != nil && (have == nil || have.GID != *g.GID) {
		gid, from := strconv.Itoa(*g.GID), ""
		holder, err := passwd.Optional(accounts.Group(ctx, gid))
		if err != nil {
			return err
		}
		if holder != nil {
			return fmt.Errorf("cannot give gid %s to %s: the group %s has it; choose another", gid, g.Name, holder.Name)
		}
		if have != nil {
			from = strconv.Itoa(have.GID)
		}
		p.addDiff("gid", from, gid)
		options = append(options, "--gid", gid)
	}
	switch {
	case have == nil:
		if g.System {
			p.addDiff("system", "", "true")
			options = append(options, "--system")
		}
		if g.GID == nil {
			gid, err := unusedID(ctx, accounts, readRange("GID", g.System), orphanedHomeIDs(p.host, path.Join(homes, g.Name)))
			if err != nil {
				return err
			}
			if gid != 0 {
				options = append(options, "--gid", strconv.Itoa(gid))
			}
		}
		p.addTool("groupadd", options, g.Name)
	case options == nil:
	case !have.Local:
		return notLocal("gid", g.Name)
	default:
		p.addTool("groupmod", options, g.Name)
	}
	return nil
}
