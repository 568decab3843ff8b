package disruption

import (
	"fmt"
	"slices"
	"time"
)

// An Instant is a reading of the monotonic clock, which no change of the date moves.
type Instant struct {
	Boot   string        `json:"boot"`
	Uptime time.Duration `json:"uptime"`
}

// A Claim is what a host remembers of one group.
type Claim struct {
	Group string `json:"group"`
	Max   int    `json:"max"`
	// Listed says that the ledger may name the host, as As. It is stored before the write that may make it so.
	Listed bool     `json:"listed,omitempty"`
	As     Identity `json:"as,omitzero"`
	// InUse says that a change has been let through under the lease.
	InUse bool `json:"in_use,omitempty"`

	// The rest counts only for the ledger that has this Origin.
	Origin string `json:"origin,omitempty"`
	// LastGrant is the number of the host's last lease, and Ticket is as in Waiter.
	LastGrant int `json:"last_grant,omitempty"`
	Ticket    int `json:"ticket,omitempty"`
	// Yield is set while the host leaves a free lease to another.
	Yield Yield `json:"yield,omitzero"`
}

// A Yield says since when a lease has been free for a waiter, with no grant in between.
type Yield struct {
	To     Identity `json:"to"`
	Grants int      `json:"grants"`
	Since  Instant  `json:"since"`
}

// A move is what a host makes of a ledger. It counts only once the ledger is written, if that is to be.
type move struct {
	claim  Claim
	ledger Ledger
	write  bool
}

// meet starts a move. A ledger that was deleted and made anew learns of the lease that is in use.
func meet(l Ledger, c Claim, now Instant) move {
	if l.Origin == "" {
		l.Origin = fmt.Sprintf("%s/%s/%d", c.As.ID, now.Boot, now.Uptime)
	}
	if c.Origin == l.Origin {
		return move{claim: c, ledger: l}
	}
	c.Origin, c.LastGrant, c.Ticket, c.Yield = l.Origin, 0, 0, Yield{}
	if c.InUse && !l.has(c.As) {
		return move{claim: c, ledger: l.with(c.As), write: true}
	}
	return move{claim: c, ledger: l}
}

// ask takes a lease, or else the place of Next if the host has waited longest. A host that
// has a lease writes all the same, in case an earlier try to give it back has yet to arrive.
func (m move) ask(interval time.Duration, now Instant) move {
	l, c := m.ledger, m.claim
	if l.has(c.As) {
		return move{claim: c, ledger: l, write: true}
	}
	c.InUse = false // someone has released it
	if len(l.Holders) < c.Max {
		if c.Yield = c.yield(l, now); c.Yield == (Yield{}) {
			return move{claim: c, ledger: l.with(c.As), write: true}
		}
		if now.Uptime-c.Yield.Since.Uptime > l.Next.patience() {
			l.Next, c.Yield = Waiter{}, Yield{}
			return move{claim: c, ledger: l.with(c.As), write: true}
		}
	}
	if c.Ticket == 0 {
		c.Ticket = l.Grants + 1
	}
	if l.Next != (Waiter{}) && l.Next.Ticket <= c.Ticket {
		return move{claim: c, ledger: l}
	}
	l.Next = Waiter{Identity: c.As, Ticket: c.Ticket, Interval: interval}
	return move{claim: c, ledger: l, write: true}
}

// yield returns the zero Yield unless the host has already had a lease while Next was waiting.
// So each host passes the longest waiter at most once, and a free lease is seldom left idle.
func (c Claim) yield(l Ledger, now Instant) Yield {
	switch y := c.Yield; {
	case l.Next == Waiter{} || l.Next.Identity == c.As || c.LastGrant < l.Next.Ticket:
		return Yield{}
	case y.To == l.Next.Identity && y.Grants == l.Grants && y.Since.Boot == now.Boot && y.Since.Uptime <= now.Uptime:
		return y
	}
	return Yield{To: l.Next.Identity, Grants: l.Grants, Since: now}
}

// patience is how long a lease is left free for a waiter, which may be dead.
func (w Waiter) patience() time.Duration { return min(2*w.Interval, 2*time.Hour) + time.Minute }

// keep is for a host that is not well. It learns whether someone has released its lease.
func (m move) keep() move {
	if !m.ledger.has(m.claim.As) {
		m.claim.InUse = false
	}
	return m
}

// leave takes the host out of the ledger. It writes even if the host is not in it, in case
// an earlier try to get in has yet to arrive.
func (m move) leave() move {
	l, c := m.ledger, m.claim
	l.Holders = slices.DeleteFunc(slices.Clone(l.Holders), func(h Holder) bool { return h.Identity == c.As })
	if l.Next.Identity == c.As {
		l.Next = Waiter{}
	}
	c.Listed, c.InUse = false, false
	return move{claim: c, ledger: l, write: true}
}
