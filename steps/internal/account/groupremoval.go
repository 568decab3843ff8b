package account

import (
	"context"
	"fmt"
	"strconv"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/passwd"
)

// A groupRemoval takes away a group's sudo rule, and then the group.
type groupRemoval struct {
	name string
	// pruning only warns of a group that cannot go, where absent fails. An adopted one
	// only loses the rule.
	pruning, adopted bool
}

// Check implements step.Step.
func (r *groupRemoval) Check(ctx context.Context, host *step.Host, _ step.Turn) (step.Change, error) {
	accounts, err := passwd.Load(host)
	if err != nil {
		return step.Change{}, err
	}
	have, err := accounts.GroupToRemove(ctx, r.name)
	if err != nil {
		return step.Change{}, err
	}
	p := &plan{host: host}
	withoutSudo := &Group{Name: r.name, PasswordlessSudo: new(false)}
	if !r.pruning || !declares(host, step.PathThing, withoutSudo.sudoersPath()) {
		if err := withoutSudo.planSudo(p); err != nil {
			return step.Change{}, err
		}
	}
	switch {
	case have == nil:
		return p.removal(), nil
	case r.adopted:
		return p.change(), nil
	}
	switch why := whyGroupStays(accounts, *have); {
	case why == "":
		p.addDiff("group", "gid "+strconv.Itoa(have.GID), "")
		p.addTool("groupdel", nil, r.name)
	case r.pruning:
		host.Warn(fmt.Sprintf("the group %s stays: %s", r.name, why))
		return p.change(), nil
	default:
		return step.Change{}, fmt.Errorf("cannot remove the group %s: %s", r.name, why)
	}
	return p.removal(), nil
}

// whyGroupStays says why a group cannot be removed, or returns "".
func whyGroupStays(accounts *passwd.Table, group passwd.Group) string {
	if !group.Local {
		return "it comes from a directory service, not from this host; remove it there"
	}
	for _, user := range accounts.LocalUsers() {
		if user.GID == group.GID {
			return fmt.Sprintf("it is the primary group of %s; remove that user, or give it another group, in an earlier step", user.Name)
		}
	}
	return ""
}
