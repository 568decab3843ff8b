package disruption

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// rebootPatience is how long a lease is kept for a reboot that does not happen.
const rebootPatience = time.Hour

// ErrNoBucket is the fault of a host that needs a lease and has nowhere to get one.
var ErrNoBucket = errors.New("leases need a report bucket; set bucket under [report] in the agent config")

// A Bucket holds the ledgers.
type Bucket interface {
	// Edit reads a group's ledger and, if edit says so, writes the Successor of what that
	// returns. If another host was quicker, it starts again. A write that fails may yet arrive.
	Edit(ctx context.Context, group string, edit func(Ledger) (_ Ledger, write bool, _ error)) error
}

// Memory is what a host remembers from one run to the next.
type Memory struct {
	// Claims end with that of the host's group. Those before it are of groups that it has left,
	// whose leases it goes on needing until it finds that no other host has one. Otherwise a
	// group could have twice its max out while it is being renamed.
	Claims []Claim `json:"claims,omitempty"`
	// Reboot is when the last reboot under a lease was asked for.
	Reboot Instant `json:"reboot,omitzero"`
}

// A Host is one host during one run. It makes no request unless it needs or may have a lease.
type Host struct {
	Identity
	// Interval is the time between its runs.
	Interval time.Duration
	// Bucket is nil if it has none.
	Bucket Bucket
	Memory Memory
	// Save returns once a memory is on disk.
	Save func(Memory) error

	// answer is the one that the run got when it first asked for a lease.
	answer *Wait
}

// The things that a change can wait for.
const (
	ForWindow = "window"
	ForLease  = "lease"
)

// A Wait is why a change is not made now. The zero Wait lets it through.
type Wait struct {
	// For is ForWindow or ForLease.
	For string `json:"waits_for,omitempty"`
	// Opens is when the window does.
	Opens time.Time `json:"opens,omitzero"`
	// Holders are the hosts that have the leases of the group which is full.
	Holders []string `json:"holders,omitempty"`
	// Reason stays the same from run to run, and from host to host.
	Reason string `json:"-"`
	// Err is what kept the host from asking.
	Err error `json:"-"`

	// group is the one that has refused.
	group string
}

// AwaitWindow is the Wait for the window alone. wall is in the host's zone.
func (p Policy) AwaitWindow(wall time.Time) Wait {
	opens := p.Windows.Opens(wall)
	if opens.IsZero() {
		return Wait{}
	}
	return Wait{For: ForWindow, Opens: opens, Reason: fmt.Sprintf("it waits for the window %s, which opens on %s", p.Windows, opens.Format("Mon 2006-01-02 at 15:04 MST"))}
}

// Join notes the group that the policy puts the host in.
func (h *Host) Join(p Policy) error {
	claims := slices.Clone(h.Memory.Claims)
	if p.Max == 0 {
		return h.save(slices.DeleteFunc(claims, func(c Claim) bool { return !c.Listed }))
	}
	own := Claim{Group: p.Group}
	if i := slices.IndexFunc(claims, func(c Claim) bool { return c.Group == p.Group }); i >= 0 {
		own = claims[i]
		claims = slices.Delete(claims, i, i+1)
	}
	own.Max = p.Max
	return h.save(append(claims, own))
}

func (h *Host) save(claims []Claim) error {
	if slices.Equal(claims, h.Memory.Claims) {
		return nil
	}
	next := Memory{Claims: claims, Reboot: h.Memory.Reboot}
	if err := h.Save(next); err != nil {
		return err
	}
	h.Memory = next
	return nil
}

// Admit is asked before each disruptive change. It takes a lease if it can.
func (h *Host) Admit(ctx context.Context, p Policy, wall time.Time, now Instant) Wait {
	if p.Max > 0 && h.Bucket == nil {
		return cannotAsk(p.Group, ErrNoBucket)
	}
	if wait := p.AwaitWindow(wall); wait.For != "" || p.Max == 0 {
		return wait
	}
	if h.answer == nil {
		h.answer = new(h.take(ctx, p, now))
	}
	return *h.answer
}

func cannotAsk(group string, err error) Wait {
	return Wait{For: ForLease, Err: err, Reason: fmt.Sprintf("it waits for a lease of group %q, and cannot ask for one: %v", group, err)}
}

func (h *Host) take(ctx context.Context, p Policy, now Instant) Wait {
	if err := h.Join(p); err != nil {
		return cannotAsk(p.Group, err)
	}
	grants := make([]int, len(h.Memory.Claims))
	for i, c := range h.Memory.Claims {
		made, err := h.edit(ctx, i, now, func(m move) move { return m.ask(h.Interval, now) })
		if err != nil {
			return cannotAsk(c.Group, err)
		}
		if !made.ledger.has(made.claim.As) {
			return refusal(made, p)
		}
		grants[i] = made.ledger.Grants
	}
	claims := slices.Clone(h.Memory.Claims)
	for i := range claims {
		claims[i].InUse, claims[i].LastGrant, claims[i].Ticket = true, grants[i], 0
	}
	if err := h.save(claims); err != nil {
		return cannotAsk(p.Group, err)
	}
	return Wait{}
}

func refusal(m move, p Policy) Wait {
	wait := Wait{For: ForLease, group: m.claim.Group, Reason: fmt.Sprintf("it waits for a lease of group %q, whose max is %d", m.claim.Group, m.claim.Max)}
	if m.claim.Group != p.Group {
		wait.Reason += ", and which this host was in before"
	}
	wait.Holders = make([]string, 0, len(m.ledger.Holders))
	for _, holder := range m.ledger.Holders {
		wait.Holders = append(wait.Holders, holder.Host)
	}
	return wait
}

// edit makes a move for one claim.
func (h *Host) edit(ctx context.Context, i int, now Instant, decide func(move) move) (made move, err error) {
	saveClaim := func(c Claim) error { return h.save(slices.Replace(slices.Clone(h.Memory.Claims), i, i+1, c)) }
	claim := h.Memory.Claims[i]
	if !claim.Listed {
		claim.As = h.Identity
	}
	err = h.Bucket.Edit(ctx, claim.Group, func(l Ledger) (Ledger, bool, error) {
		if made = decide(meet(l, claim, now)); !made.write {
			return l, false, nil
		}
		// Only a host that knows it may be in the ledger would ever take itself out.
		if !claim.Listed {
			claim.Listed, made.claim.Listed = true, true
		}
		return made.ledger, true, saveClaim(claim)
	})
	if err != nil {
		return made, err
	}
	return made, saveClaim(made.claim)
}

// An Ending is how a run has left the host.
type Ending struct {
	At Instant
	// Well says that the checks, the services and the disruptive steps have all passed.
	Well bool
	// Rebooting says that a reboot follows.
	Rebooting bool
}

// Settle ends a run. It gives back a lease if the host is well or has made no change under
// it, and leaves the queue if the host no longer waits. What fails is left to the next run.
func (h *Host) Settle(ctx context.Context, end Ending) error {
	if !slices.ContainsFunc(h.Memory.Claims, func(c Claim) bool { return c.Listed }) || h.Bucket == nil {
		return nil
	}
	if end.Rebooting {
		h.Memory.Reboot = end.At
		return h.Save(h.Memory)
	}
	asked := h.Memory.Reboot
	rebooting := asked.Boot != "" && asked.Boot == end.At.Boot && end.At.Uptime-asked.Uptime < rebootPatience
	for i := len(h.Memory.Claims) - 1; i >= 0; i-- {
		c, decide := h.Memory.Claims[i], move.leave
		switch {
		case !c.Listed, h.answer != nil && h.answer.group == c.Group:
			continue
		case c.InUse && (rebooting || !end.Well):
			decide = move.keep
		}
		made, err := h.edit(ctx, i, end.At, decide)
		if isFormer := i < len(h.Memory.Claims)-1; err == nil && isFormer && c.InUse && !made.claim.Listed && len(made.ledger.Holders) == 0 {
			err = h.save(slices.Delete(slices.Clone(h.Memory.Claims), i, i+1))
		}
		if err != nil {
			return fmt.Errorf("cannot bring the leases of group %q up to date: %w", c.Group, err)
		}
	}
	return nil
}

// Leases returns the groups of which the host has a lease.
func (m Memory) Leases() (groups []string) {
	for _, c := range m.Claims {
		if c.InUse {
			groups = append(groups, c.Group)
		}
	}
	return groups
}

// A Status is where a run has left a host that has, or waits for, a turn to be disrupted.
type Status struct {
	// Leases names the groups of which it has a lease.
	Leases []string `json:"leases,omitempty"`
	Wait
	// Rebooting says that a reboot follows the run.
	Rebooting bool `json:"rebooting,omitempty"`
}
