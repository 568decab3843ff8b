// Package firewall is the firewall kind: all its steps make one nftables table, which
// filters the host's own packets, now and at boot. It knows nothing of nodes' firewalls.
package firewall

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/worklist"
)

// Kind returns the firewall kind.
func Kind() *step.Kind {
	return &step.Kind{
		Name:            "firewall",
		Doc:             "Keeps one rule, or the policy, of the host's own nftables table.",
		New:             func() step.Declared { return new(Firewall) },
		Unnamed:         true,
		Joint:           true,
		Indivisible:     true,
		PrunesByDefault: true,
		Prune:           func(orphan step.Orphan) step.Step { return orphanedRule(orphan.Thing.Name) },
		Rollback: step.Rollback{Policy: step.Reverts, Revert: func(step.Thing, []string) step.Reversal {
			return step.Reversal{After: reload{}}
		}},
	}
}

// Firewall is one rule, or the policy. Its JSON is what the list of rules stores.
type Firewall struct {
	Name      string   `hpt:"name,public" json:"name,omitempty" doc:"Name of the rule."`
	Port      []string `hpt:"port,public" json:"port,omitempty" doc:"Destination ports, or ranges such as 8000-8100."`
	Protocol  []string `hpt:"protocol,public" json:"protocol,omitempty" enum:"tcp,udp,sctp,icmp,igmp,gre,esp,ah,ipip,ospf,vrrp" doc:"Protocols; by default tcp with a port, and all without."`
	From      []string `hpt:"from,public" json:"from,omitempty" doc:"IPv4 and IPv6 addresses or prefixes that an incoming packet may come from."`
	To        []string `hpt:"to,public" json:"to,omitempty" doc:"The same for where an outgoing packet goes."`
	Interface []string `hpt:"interface,public" json:"interface,omitempty" doc:"Interfaces by which the packet comes or goes; a final * matches any ending."`
	Direction string   `hpt:"direction,public" json:"direction,omitempty" enum:"in,out" default:"in" doc:"Whether the rule is for connections to the host, or from it."`
	Verdict   string   `hpt:"verdict,public" json:"verdict,omitempty" enum:"accept,drop,reject" default:"accept" doc:"What happens to a packet that matches."`
	Default   string   `hpt:"default,public" json:"default,omitempty" enum:"accept,drop,reject" doc:"Makes the step the policy: what happens to an incoming packet that no rule matches."`
	Absent    bool     `hpt:"absent" json:"-" doc:"Remove the rule or the policy."`
}

var _ step.Validator = (*Firewall)(nil)

const policyID = "policy"

// id names a rule in the list. One without a name is known by what it says.
func (f *Firewall) id() string {
	switch {
	case f.Default != "":
		return policyID
	case f.Name != "":
		return "rule " + f.Name
	}
	return f.String()
}

func thing(id string) step.Thing { return step.Thing{Type: "firewall", Name: id} }

// Footprint claims the rule. The files belong to all rules together.
func (f *Firewall) Footprint() step.Footprint {
	return step.Footprint{
		Claims: []step.Thing{thing(f.id())},
		Edits:  step.Paths(listFile),
		Makes:  step.Paths(append(unitLinks(), rulesetFile, unitFile)...),
		Needs:  []step.Thing{{Type: step.PackageThing, Name: "nftables"}},
	}
}

// A survey is what all firewall steps share until the host changes.
type survey struct {
	stored list
	// wanted is the stored list with every step of the run applied.
	wanted rules
	// work brings the kernel and the boot to wanted. It is the work of the first step that
	// asks, so the whole ruleset changes at once, and a plan shows that once.
	work worklist.List
	// first is the id of that step's rule.
	first string
}

// Check compares the step's own entry in the list and, for the first step, the whole ruleset.
func (f *Firewall) Check(ctx context.Context, host *step.Host, turn step.Turn) (step.Change, error) {
	s, err := step.Table(host, func() (*survey, error) {
		s, err := readSurvey(host)
		if err != nil {
			return nil, err
		}
		s.first = f.id()
		return s, s.wanted.enforce(ctx, &s.work, turn.Memo, checkSSH)
	})
	if err != nil {
		return step.Change{}, err
	}
	todo := worklist.List{Host: host}
	if s.first == f.id() {
		todo = s.work.Clone()
	}
	action := step.Update
	if f.Absent {
		action = step.Remove
	} else if s.stored.rules[f.id()] == nil {
		action = step.Create
	}
	s.stored.set(&todo, f.id(), s.wanted[f.id()])
	return change(&todo, action), nil
}

func readSurvey(host *step.Host) (*survey, error) {
	stored, err := readList(host)
	if err != nil {
		return nil, err
	}
	s := &survey{stored: stored, wanted: stored.clone(), work: worklist.List{Host: host}}
	for _, declared := range host.Enforced() {
		if f, ok := declared.(*Firewall); ok && f.Absent {
			delete(s.wanted, f.id())
		} else if ok {
			s.wanted[f.id()] = f
		}
	}
	return s, nil
}

// change needs no record of its own for a rollback: the list, once it is back, says it all.
func change(todo *worklist.List, action step.Action) step.Change {
	c := todo.Change(action, "reload")
	if slices.ContainsFunc(c.Diffs, func(diff step.Diff) bool { return diff.Field == unitFile }) {
		c.Touches = step.Paths(unitFile)
	}
	return c
}

// An orphanedRule is the id of one that no step declares any more.
type orphanedRule string

func (id orphanedRule) Check(ctx context.Context, host *step.Host, turn step.Turn) (step.Change, error) {
	s, err := readSurvey(host)
	if err != nil || s.stored.rules[string(id)] == nil {
		return step.Change{}, err
	}
	delete(s.wanted, string(id))
	err = s.wanted.enforce(ctx, &s.work, turn.Memo, checkSSH)
	if errors.Is(err, errLockout) && s.dropsUndeclared(host) {
		host.Warn(fmt.Sprintf("%s stays while SSH depends on it", id)) // what drops may be pruned next
		return step.Change{}, nil
	}
	if err != nil {
		return step.Change{}, err
	}
	s.stored.set(&s.work, string(id), nil)
	return change(&s.work, step.Remove), nil
}

// dropsUndeclared reports whether a rule or policy that turns packets away has left the config.
func (s *survey) dropsUndeclared(host *step.Host) bool {
	for id, rule := range s.wanted {
		if rule.turnsAway() && host.ClaimedBy(thing(id)) == nil {
			return true
		}
	}
	return false
}

// reload ends a rollback: it loads the list that the journal has put back.
type reload struct{}

func (reload) Check(ctx context.Context, host *step.Host, turn step.Turn) (step.Change, error) {
	stored, err := readList(host)
	if err != nil {
		return step.Change{}, err
	}
	todo := &worklist.List{Host: host}
	err = stored.enforce(ctx, todo, turn.Memo, nil)
	return change(todo, step.Update), err
}
